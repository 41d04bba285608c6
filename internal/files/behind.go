package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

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

func (w writerRecord) markID() ID { return ID{w.id, uint64(w.Turn) * filesPerTurn} }

func (m *Manager) mark(ctx context.Context, w writerRecord) error {
	if err := putEmpty(ctx, m.store, markName(w.markID())); err != nil && !errors.Is(err, fs.ErrExist) {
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

// checkMarks compares the marks with the catalog, and returns both.
func (m *Manager) checkMarks(ctx context.Context) ([]ID, roll, error) {
	marks, err := m.listMarks(ctx)
	if err != nil {
		return nil, roll{}, err
	}
	now, err := m.callRoll(ctx)
	if err != nil {
		return nil, now, err
	}
	if i := slices.IndexFunc(marks, now.predates); i >= 0 {
		m.suspect("it lacks the commits before " + markName(marks[i]))
	}
	return marks, now, m.recordSuspicion(ctx)
}

func newestWriter(ids []ID) (newest WriterID) {
	for _, id := range ids {
		newest = max(newest, id.Writer)
	}
	return newest
}

// checkNotBehind comes after the reads that condemn a file and before its
// deletion, since the catalog may have gone back between any two reads.
func (m *Manager) checkNotBehind(ctx context.Context) error {
	if _, err := m.callRoll(ctx); err != nil {
		return err
	}
	if err := m.recordSuspicion(ctx); err != nil {
		return err
	}
	return CheckBehind(ctx, m.catalog)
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
		"switch to a newer copy of the catalog, or give up what it lacks with `penstock cluster accept-loss`, "+
		"and then restart every broker", ErrCatalogBehind, evidence)
}
