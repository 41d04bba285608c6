package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// A catalog restored from an old copy, or failed over to a standby that
// lagged, would make acknowledged data look like garbage. So the store keeps
// evidence of how far each writer got: the turn in every file's id, and a mark,
// an empty file renewed every few seconds.
const (
	marksFolder = "writers"
	behindKey   = "f/behind"
)

// ErrCatalogBehind means that the catalog has lost commits. No file is
// deleted while it stands.
var ErrCatalogBehind = errors.New("THE CATALOG IS BEHIND THE STORE")

func markName(id ID) string { return marksFolder + "/" + id.String() }

func (m *Manager) mark(ctx context.Context, w writerRecord) error {
	name := markName(ID{w.id, uint64(w.Turn) * filesPerTurn})
	if err := putEmpty(ctx, m.store, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("write to %s: %w", m.store, err)
	}
	return nil
}

func (m *Manager) listMarks(ctx context.Context) ([]ID, error) {
	var marks []ID
	for file, err := range m.store.List(ctx, marksFolder) {
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", m.store, err)
		}
		var id ID
		if id.UnmarshalText([]byte(path.Base(file.Name))) == nil {
			marks = append(marks, id)
		}
	}
	return marks, nil
}

// checkMarks compares the marks with the catalog, and returns the newest writer that left one.
func (m *Manager) checkMarks(ctx context.Context) (newest WriterID, _ error) {
	marks, err := m.listMarks(ctx)
	if err != nil {
		return 0, err
	}
	roll, err := readRoll(ctx, m.catalog)
	if err != nil {
		return 0, err
	}
	for _, id := range marks {
		newest = max(newest, id.Writer)
		if roll.predates(id) {
			m.suspect("it lacks the commits before " + markName(id))
		}
	}
	return newest, m.recordSuspicion(ctx)
}

// roll is what the catalog knows of the writers.
type roll struct {
	last    WriterID
	writers map[WriterID]writerRecord
}

func readRoll(ctx context.Context, c catalog.Catalog) (roll, error) {
	all := roll{writers: map[WriterID]writerRecord{}}
	err := c.View(ctx, func(r catalog.Reader) (err error) {
		for e, err := range catalog.Walk(ctx, r, catalog.Prefix(writerPrefix)) {
			if err != nil {
				return err
			}
			w, err := decodeWriter(e)
			if err != nil {
				return err
			}
			all.writers[w.id] = w
		}
		all.last, _, err = readLastWriter(ctx, r)
		return err
	})
	return all, err
}

// predates reports whether the roll, read after the file was listed, lacks a commit that preceded the file.
func (r roll) predates(file ID) bool {
	w, known := r.writers[file.Writer]
	return file.Writer > r.last || known && file.turn() > w.Turn
}

func (m *Manager) suspect(evidence string) { m.behind.Store(&evidence) }

// recordSuspicion tells every broker, now and after a restart, to delete nothing.
func (m *Manager) recordSuspicion(ctx context.Context) error {
	evidence := m.behind.Load()
	if evidence == nil {
		return nil
	}
	m.logger.Error(behindError(*evidence).Error())
	var b catalog.Batch
	b.Put(behindKey, codec.Marshal(writerFormat, *evidence))
	if _, err := m.catalog.Commit(ctx, &b); err != nil {
		return err
	}
	m.behind.CompareAndSwap(evidence, nil)
	return nil
}

// CheckBehind returns an error that wraps ErrCatalogBehind if any broker has found it so.
func CheckBehind(ctx context.Context, r catalog.Reader) error {
	e, err := catalog.GetOne(ctx, r, behindKey)
	if err != nil || !e.Exists() {
		return err
	}
	var evidence string
	if err := codec.Unmarshal(e.Value, writerFormat, &evidence); err != nil {
		return err
	}
	return behindError(evidence)
}

func behindError(evidence string) error {
	return fmt.Errorf("%w: %s. Acknowledged messages may be missing from it, so no file is deleted; "+
		"switch to a newer copy of the catalog, or give up what it lacks with `penstock cluster accept-loss`", ErrCatalogBehind, evidence)
}
