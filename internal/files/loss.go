package files

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// ErrNotBehind means that there is no loss to accept.
var ErrNotBehind = errors.New("the catalog is not behind the store, so there is no loss to accept")

// Loss is how a catalog that is behind differs from the store.
type Loss struct {
	// The catalog does not know these files. They are deleted once the loss is accepted.
	UnknownFiles int   `json:"unknownFiles"`
	UnknownBytes int64 `json:"unknownBytes"`
	// Missing names the files that the catalog needs, and that were deleted after the commits it lost.
	Missing []string `json:"missing,omitempty"`
}

// MeasureLoss says what AcceptLoss would give up.
func (m *Manager) MeasureLoss(ctx context.Context) (Loss, error) {
	loss, _, err := m.survey(ctx)
	return loss, err
}

// AcceptLoss takes a catalog that is behind as the truth, so that deletion
// goes on. What also decides joins the same commit.
func (m *Manager) AcceptLoss(ctx context.Context, also catalog.Decide) (Loss, error) {
	loss, evidence, err := m.survey(ctx)
	if err != nil {
		return loss, err
	}
	_, err = m.catalog.CommitLocked(ctx, []string{behindKey, lastWriterKey}, func(r catalog.Reader, b *catalog.Batch) error {
		b.Delete(behindKey)
		if err := catchUp(ctx, r, b, evidence); err != nil {
			return err
		}
		return also(r, b)
	})
	if err != nil {
		return loss, err
	}
	m.logger.Warn("the catalog's lost commits have been given up; restart every broker",
		"unknownFiles", loss.UnknownFiles, "unknownBytes", loss.UnknownBytes, "missingFiles", len(loss.Missing))
	m.sweeper.mu.Lock()
	defer m.sweeper.mu.Unlock()
	m.sweeper.auditSoon()
	return loss, nil
}

// survey returns the loss, and ids that show how far each writer got.
func (m *Manager) survey(ctx context.Context) (loss Loss, evidence []ID, err error) {
	if err := m.checkNotBehind(ctx); err == nil {
		return loss, nil, ErrNotBehind
	} else if !errors.Is(err, ErrCatalogBehind) {
		return loss, nil, err
	}
	// A file is stored before it is recorded, so the records come first.
	recorded, err := m.recordedFiles(ctx)
	if err != nil {
		return loss, nil, err
	}
	stored, err := listFiles(ctx, m.store)
	if err != nil {
		return loss, nil, err
	}
	if evidence, err = m.listMarks(ctx); err != nil {
		return loss, nil, err
	}
	if self := m.record(); !self.gone() {
		evidence = append(evidence, self.markID())
	}
	for _, f := range stored {
		if _, known := recorded[f.ID]; !known && !m.Owns(f.ID) {
			loss.UnknownFiles++
			loss.UnknownBytes += f.Size
		}
		delete(recorded, f.ID)
		evidence = append(evidence, f.ID)
	}
	for _, u := range recorded {
		if u.Live > 0 {
			loss.Missing = append(loss.Missing, u.Kind.Name(u.ID))
		}
	}
	slices.Sort(loss.Missing)
	return loss, evidence, nil
}

func (m *Manager) recordedFiles(ctx context.Context) (map[ID]Usage, error) {
	recorded := map[ID]Usage{}
	for _, prefix := range []string{livePrefix, deadPrefix} {
		for u, err := range walkUsage(ctx, m.catalog, prefix) {
			if err != nil {
				return nil, err
			}
			recorded[u.ID] = u
		}
	}
	return recorded, nil
}

// catchUp fences the writers that lost commits, at the turns that the store
// shows, and counts the writers that were lost whole as forgotten.
func catchUp(ctx context.Context, r catalog.Reader, b *catalog.Batch, evidence []ID) error {
	last, version, err := readLastWriter(ctx, r)
	if err != nil {
		return err
	}
	b.Check(lastWriterKey, version)
	b.Put(lastWriterKey, codec.Marshal(writerFormat, max(last, newestWriter(evidence))))
	now, err := readRoll(ctx, r)
	reached := map[WriterID]Turn{}
	for _, id := range evidence {
		reached[id.Writer] = max(reached[id.Writer], id.turn())
	}
	for id, w := range now.writers {
		if reached[id] > w.Turn {
			w.Turn, w.FencedAt = reached[id], cmp.Or(w.FencedAt, w.version)
			w.replace(b)
		}
	}
	return err
}
