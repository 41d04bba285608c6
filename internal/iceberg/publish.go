package iceberg

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// maxListed is how many snapshots a reader is told of. Older ones still keep their files.
	maxListed = 100
	// maxAttempts bounds the tries to publish a table that others keep changing or publishing.
	maxAttempts = 32
)

var errOvertaken = errors.New("the table or its snapshots kept changing")

// Table is what a reader needs of one.
type Table struct {
	MetadataLocation string          `json:"metadata-location"`
	Metadata         json.RawMessage `json:"metadata"`
}

// Load returns a table whose current snapshot has every row acknowledged before the call.
// It writes nothing if the newest one already does. The caller has authorized
// a table of one topic, so one of another that has taken the name is unknown.
func (p *Publisher) Load(ctx context.Context, name string, of topic.ID) (*Table, error) {
	if err := p.Available(); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		if err := p.Tables.Flush(ctx, name); err != nil {
			return nil, err
		}
		loaded, err := p.try(ctx, name, of)
		if !errors.Is(err, errOvertaken) || attempt == maxAttempts {
			return loaded, err
		}
	}
}

// draft is a snapshot on its way to a commit.
type draft struct {
	*Publisher
	contents table.Contents
	layout   *layout
	head     head
	listed   []snapshot
	shares   map[files.ID]share

	snapshot snapshot
	written  []files.File
}

func (p *Publisher) try(ctx context.Context, name string, of topic.ID) (*Table, error) {
	d := &draft{Publisher: p}
	if err := p.Catalog.View(ctx, func(r catalog.Reader) error { return d.read(ctx, r, name) }); err != nil {
		return nil, err
	}
	if d.contents.Topic() != of {
		return nil, table.ErrUnknown
	}
	if d.isStale() {
		defer d.discard()
		if err := d.publish(ctx, name); err != nil {
			return nil, err
		}
	}
	metadata, err := p.metadata(d.head, d.layout, d.listed)
	return &Table{p.url(d.listed[len(d.listed)-1].Metadata), metadata}, err
}

func (d *draft) isStale() bool { return d.head.Digest != d.digest(d.contents) }

// digest differs if a snapshot of the contents would.
func (p *Publisher) digest(c table.Contents) string {
	sum := sha256.New()
	fmt.Fprintln(sum, p.location, c.ID(), c.Schema.Version, c.SortBy, c.PartitionBy)
	for _, f := range c.Files {
		fmt.Fprintln(sum, f.Stored.ID)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (d *draft) read(ctx context.Context, r catalog.Reader, name string) (err error) {
	if d.contents, err = table.ReadContents(ctx, r, name); err != nil {
		return err
	}
	if d.head, err = readHead(ctx, r, d.contents.ID()); err != nil {
		return err
	}
	d.layout = layoutOf(d.contents)
	keys := catalog.Prefix(d.head.snapshotPrefix())
	keys.Start = d.head.snapshotKey(max(d.head.ArrangedSince, d.head.Last+1-maxListed))
	if d.listed, err = catalog.ReadAll[snapshot](ctx, r, keys, format); err != nil || !d.isStale() {
		return err
	}
	all, err := catalog.ReadAll[share](ctx, r, catalog.Prefix(d.head.sharePrefix()), format)
	d.shares = map[files.ID]share{}
	for _, s := range all {
		d.shares[s.File.ID] = s
	}
	return err
}

func (d *draft) publish(ctx context.Context, name string) (err error) {
	if slices.ContainsFunc(d.contents.Files, d.layout.shape.Outdated) {
		if d.contents.Paused() {
			return fmt.Errorf("%w, and has files to rewrite first; `penstock table resume %s` lets it", table.ErrPaused, name)
		}
		return errOvertaken
	}
	var before catalog.Batch
	if err := d.advance(&before, name, time.Now()); err != nil {
		return err
	}
	if err := d.writeManifests(ctx); err != nil {
		return fmt.Errorf("write the manifests of table %s: %w", name, err)
	}
	d.snapshot.Metadata, err = d.write(ctx, files.Metadata, func(out io.Writer) error {
		metadata, err := d.metadata(d.head, d.layout, append(d.listed, d.snapshot))
		if err == nil {
			_, err = out.Write(metadata)
		}
		return err
	})
	if err != nil {
		return err
	}
	d.listed = append(d.listed, d.snapshot)
	return d.commit(ctx, &before)
}

// advance decides the snapshot and the head that follows it, and adds to b what becomes of the snapshot and the shares before it.
func (d *draft) advance(b *catalog.Batch, name string, now time.Time) (err error) {
	h, s := &d.head, &d.snapshot
	*s = snapshot{Sequence: h.Last + 1, ID: 1 + rand.Int64N(1<<62), Made: now, SchemaID: d.layout.schema.ID}
	if len(d.listed) > 0 {
		before := d.listed[len(d.listed)-1]
		if before.Superseded.IsZero() {
			before.Superseded = now
			b.Put(h.snapshotKey(before.Sequence), codec.Marshal(format, before))
		}
		if s.Parent = before.ID; !now.After(before.Made) { // another broker's clock may be ahead
			s.Made = before.Made.Add(time.Millisecond)
		}
	}
	if arrangement := d.location + d.layout.arrangement(); arrangement != h.Arrangement {
		h.Arrangement, h.ArrangementNumber, h.ArrangedSince = arrangement, h.ArrangementNumber+1, s.Sequence
		h.FirstPartitionID, h.LastPartitionID = h.LastPartitionID+1, h.LastPartitionID+len(d.layout.partitions)
		d.listed, s.Parent = nil, 0
	}
	s.Summary = d.summarize(d.endShares(b))
	h.Name, h.Last, h.Digest = name, s.Sequence, d.digest(d.contents)
	h.Schemas[s.SchemaID], err = json.Marshal(d.layout.schema)
	return err
}

// endShares notes the last snapshot of each file that has left the table, and reports whether any has.
func (d *draft) endShares(b *catalog.Batch) (ended bool) {
	kept := map[files.ID]bool{}
	for _, f := range d.contents.Files {
		kept[f.Stored.ID] = true
	}
	for id, s := range d.shares {
		if s.Last == 0 && !kept[id] {
			s.Last, ended = d.head.Last, true
			b.Put(d.head.shareKey(s.File), codec.Marshal(format, s))
		}
	}
	return ended
}

func (d *draft) summarize(replaces bool) map[string]string {
	var rows, bytes int64
	for _, f := range d.contents.Files {
		rows, bytes = rows+f.Rows, bytes+f.Stored.Size
	}
	summary := map[string]string{
		"operation": "append", "total-records": strconv.FormatInt(rows, 10), "total-files-size": strconv.FormatInt(bytes, 10),
		"total-data-files": strconv.Itoa(len(d.contents.Files)), "total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
	}
	if replaces {
		summary["operation"] = "overwrite"
	}
	return summary
}

func (d *draft) commit(ctx context.Context, before *catalog.Batch) error {
	h, s := d.head, d.snapshot
	_, err := d.Files.Update(ctx, []string{h.key()}, func(r catalog.Reader, c *files.Change) error {
		if current, err := catalog.GetOne(ctx, r, h.key()); err != nil {
			return err
		} else if current.Version != h.version {
			return errOvertaken
		}
		c.Include(before)
		h.save(&c.Batch)
		c.Put(h.snapshotKey(s.Sequence), codec.Marshal(format, s))
		for _, f := range s.own() {
			c.Add(f)
		}
		for _, f := range d.contents.Files {
			if _, shared := d.shares[f.Stored.ID]; !shared {
				c.Share(f.Stored)
				c.Put(h.shareKey(f.Stored), codec.Marshal(format, share{File: f.Stored, First: s.Sequence, AddedBy: s.ID}))
			}
		}
		return nil
	})
	if errors.Is(err, files.ErrRemoved) { // by a merge
		return errOvertaken
	} else if err == nil {
		d.written = nil
	}
	return err
}

func (d *draft) write(ctx context.Context, kind files.Kind, fill func(io.Writer) error) (files.File, error) {
	f, err := d.Files.Write(ctx, kind, fill)
	if err == nil {
		d.written = append(d.written, f)
	}
	return f, err
}

func (d *draft) discard() {
	for _, f := range d.written {
		d.Files.Discard(f)
	}
}
