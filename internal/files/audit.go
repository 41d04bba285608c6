package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/store"
)

// auditInterval paces the listings that no writer's end calls for. They find
// what a fenced broker wrote before it knew.
const auditInterval = 6 * time.Hour

// sighting is when a writer's record was first seen with a version. Only this
// machine's clock is involved.
type sighting struct {
	version catalog.Version
	at      time.Time
}

// auditIfDue fences the writers that have gone quiet, and clears up after them.
func (m *Manager) auditIfDue(ctx context.Context) error {
	roll, err := m.callRoll(ctx)
	if err != nil {
		return err
	}
	s, self, now := &m.sweeper, m.record(), time.Now()
	due := s.audited.IsZero() || now.Sub(s.audited) > auditInterval
	sightings := map[WriterID]sighting{}
	for id, w := range roll.writers {
		seen, found := s.sightings[id]
		if !found || seen.version != w.version {
			seen = sighting{w.version, now}
		}
		sightings[id] = seen
		switch {
		case w.gone():
			due = true
		case id != self.id && now.Sub(seen.at) >= m.deadAfter:
			if err := m.fence(ctx, w); err != nil {
				return err
			}
			due = true
		}
	}
	if s.sightings = sightings; !due {
		return nil
	}
	if err := m.audit(ctx); err != nil {
		return err
	}
	s.audited = now
	return nil
}

// fence ends a writer's commits, unless it has made one since w was read.
func (m *Manager) fence(ctx context.Context, w writerRecord) error {
	var b catalog.Batch
	w.FencedAt = w.version
	w.replace(&b)
	if _, err := m.catalog.Commit(ctx, &b); !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	return nil
}

// audit compares the store with the catalog. For each fenced writer it deletes
// the uncommitted files, seals the open segments and drops the record.
func (m *Manager) audit(ctx context.Context) error {
	// A writer that is gone by now can add none of the files listed below.
	before, err := m.callRoll(ctx)
	if err != nil {
		return err
	}
	stored, err := listFiles(ctx, m.store)
	if err != nil {
		return err
	}
	_, after, err := m.checkMarks(ctx)
	if err != nil {
		return err
	}
	var leftBehind []File
	sizes := map[ID]int64{}
	for _, f := range stored {
		if after.predates(f.ID) {
			m.suspect("it lacks the commits before " + f.Name())
			return m.checkNotBehind(ctx)
		}
		if f.ID.Writer <= before.last && before.writers[f.ID.Writer].gone() {
			leftBehind = append(leftBehind, f)
			sizes[f.ID] = f.Size
		}
	}
	// Forgetting a writer would erase the evidence against its record.
	if err := CheckBehind(ctx, m.catalog); err != nil {
		return err
	}
	if err := m.deleteUnrecorded(ctx, leftBehind); err != nil {
		return err
	}
	for _, w := range before.writers {
		if w.gone() {
			if err := m.forget(ctx, w, sizes); err != nil {
				return err
			}
		}
	}
	return nil
}

func listFiles(ctx context.Context, s store.Store) ([]File, error) {
	var stored []File
	for kind, place := range places {
		for info, err := range s.List(ctx, place.folder) {
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", s, err)
			}
			if id, ours := kind.parseName(info.Name); ours {
				stored = append(stored, File{ID: id, Kind: kind, Size: info.Size})
			}
		}
	}
	return stored, nil
}

// forget seals a fenced writer's segments at the sizes they have, and deletes its record.
func (m *Manager) forget(ctx context.Context, w writerRecord, sizes map[ID]int64) error {
	var open []ID
	for u, err := range walkUsage(ctx, m.catalog, fmt.Sprintf("%s%08x", livePrefix, uint32(w.id))) {
		if err != nil {
			return err
		}
		if u.Open {
			open = append(open, u.ID)
		}
	}
	_, err := m.Update(ctx, nil, func(_ catalog.Reader, c *Change) error {
		for _, id := range open {
			c.Seal(id, sizes[id])
		}
		c.Delete(writerKey(w.id))
		return nil
	})
	return err
}
