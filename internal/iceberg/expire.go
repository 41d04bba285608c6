package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table"
)

// Expire ends the snapshots that were superseded a life before now, and frees the files
// that only they named. It runs by itself; calling it only saves waiting.
func (p *Publisher) Expire(ctx context.Context, now time.Time) error {
	heads, err := catalog.ReadAll[head](ctx, p.Catalog, catalog.Prefix(headPrefix), format)
	for _, h := range heads {
		err = errors.Join(err, p.expireTable(ctx, h.ID, now))
	}
	return err
}

// review is a table's publication as one catalog snapshot has it.
type review struct {
	head      head
	snapshots []snapshot
	shares    []share
	dropped   bool
	movedOn   bool // since the newest snapshot, and nobody has yet noted that
}

func (p *Publisher) review(ctx context.Context, r catalog.Reader, id string) (v review, err error) {
	if v.head, err = readHead(ctx, r, id); err != nil {
		return v, err
	}
	contents, err := table.ReadContents(ctx, r, v.head.Name)
	if v.dropped = errors.Is(err, table.ErrUnknown) || err == nil && contents.ID() != id; err != nil && !v.dropped {
		return v, err
	}
	v.movedOn = v.head.Digest != "" && (v.dropped || v.head.Digest != p.digest(contents))
	err = v.readRecords(ctx, r)
	return v, err
}

func (v *review) readRecords(ctx context.Context, r catalog.Reader) (err error) {
	if v.snapshots, err = catalog.ReadAll[snapshot](ctx, r, catalog.Prefix(v.head.snapshotPrefix()), format); err == nil {
		v.shares, err = catalog.ReadAll[share](ctx, r, catalog.Prefix(v.head.sharePrefix()), format)
	}
	return err
}

func (p *Publisher) expireTable(ctx context.Context, id string, now time.Time) error {
	var v review
	err := p.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		v, err = p.review(ctx, r, id)
		return err
	})
	expired := 0
	for _, s := range v.snapshots {
		if s.Superseded.IsZero() || now.Sub(s.Superseded) < p.SnapshotLife {
			break
		}
		expired++
	}
	if err != nil || expired == 0 && !v.movedOn && (!v.dropped || len(v.snapshots) > 0) {
		return err
	}
	_, err = p.Files.Update(ctx, []string{v.head.key()}, func(r catalog.Reader, c *files.Change) error {
		current, err := catalog.GetOne(ctx, r, v.head.key())
		if err == nil && current.Version == v.head.version { // or else the next round looks again
			v.decide(c, expired, now)
		}
		return err
	})
	return err
}

// decide ends the first few snapshots. The head stays while its table does, so that sequence numbers only rise.
func (v review) decide(c *files.Change, expired int, now time.Time) {
	h, live := v.head, v.snapshots[expired:]
	if v.movedOn {
		newest := live[len(live)-1]
		h.Digest, newest.Superseded = "", now
		c.Put(h.snapshotKey(newest.Sequence), codec.Marshal(format, newest))
	}
	for _, s := range v.snapshots[:expired] {
		c.Delete(h.snapshotKey(s.Sequence))
		for _, f := range s.own() {
			c.Remove(f)
		}
	}
	for _, s := range v.shares {
		if len(live) == 0 || s.Last != 0 && s.Last < live[0].Sequence {
			c.Delete(h.shareKey(s.File))
			c.Unshare(s.File)
		}
	}
	maps.DeleteFunc(h.Schemas, func(id int, _ json.RawMessage) bool {
		return !slices.ContainsFunc(live, func(s snapshot) bool { return s.SchemaID == id })
	})
	if h.save(&c.Batch); v.dropped && len(live) == 0 {
		c.Delete(h.key())
	}
}

// Files passes each file that a live snapshot names to found.
func Files(ctx context.Context, r catalog.Reader, found func(table string, f files.File)) error {
	heads, err := catalog.ReadAll[head](ctx, r, catalog.Prefix(headPrefix), format)
	for i := 0; err == nil && i < len(heads); i++ {
		v := review{head: heads[i]}
		err = v.readRecords(ctx, r)
		for _, s := range v.shares {
			found(v.head.Name, s.File)
		}
		for _, s := range v.snapshots {
			for _, f := range s.own() {
				found(v.head.Name, f)
			}
		}
	}
	return err
}
