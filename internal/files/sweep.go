package files

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/catalog"
)

const (
	maxDoomedFiles  = 10_000
	parallelDeletes = 8
	markInterval    = 10 * time.Second
)

// sweeper is what one sweep remembers for the next.
type sweeper struct {
	mu        sync.Mutex
	sightings map[WriterID]sighting
	audited   time.Time
	marked    time.Time
	markedAt  Turn

	// doomed are dead files. They wait for the pins that were held when they
	// were found: ours below ticket, and other writers' up to turns.
	doomed []Usage
	ticket uint64
	turns  map[WriterID]Turn
}

func (s *sweeper) auditSoon() { s.audited = time.Time{} }

// Sweep fences dead writers and deletes the files that nothing needs. It runs
// by itself; calling it only saves waiting.
func (m *Manager) Sweep(ctx context.Context) error {
	m.sweeper.mu.Lock()
	defer m.sweeper.mu.Unlock()
	if err := m.checkNotBehind(ctx); err != nil {
		if errors.Is(err, ErrCatalogBehind) {
			m.sweeper.auditSoon() // another broker may accept the loss
		}
		return err
	}
	// One file that cannot be deleted must not keep the disk full of others.
	return errors.Join(m.auditIfDue(ctx), m.deleteDead(ctx), m.deleteDiscarded(ctx), m.renewMark(ctx))
}

func (m *Manager) deleteDead(ctx context.Context) error {
	s := &m.sweeper
	if len(s.doomed) == 0 {
		if err := m.findDead(ctx); err != nil || len(s.doomed) == 0 {
			return err
		}
	}
	if pinned, err := m.doomedArePinned(ctx); err != nil || pinned {
		return err
	}
	dead, err := m.stillDead(ctx, s.doomed)
	if err != nil {
		return err
	}
	var names []string
	var b catalog.Batch
	for _, u := range dead {
		names = append(names, u.Kind.Name(u.ID))
		b.Delete(deadKey(u.ID))
		m.cache.forget(u.ID)
	}
	s.doomed = nil
	if err := m.deleteAll(ctx, names); err != nil || b.Empty() {
		return err
	}
	_, err = m.catalog.Commit(ctx, &b)
	return errors.Join(err, m.measureSpace())
}

// stillDead leaves out the files that another broker has deleted, and those
// that a catalog which went back has in use again.
func (m *Manager) stillDead(ctx context.Context, doomed []Usage) ([]Usage, error) {
	keys := make([]string, len(doomed))
	for i, u := range doomed {
		keys[i] = deadKey(u.ID)
	}
	entries, err := m.catalog.Get(ctx, keys...)
	var dead []Usage
	for i, e := range entries {
		if e.Exists() {
			dead = append(dead, doomed[i])
		} else {
			m.cache.forget(doomed[i].ID)
		}
	}
	return dead, err
}

func (m *Manager) findDead(ctx context.Context) error {
	var dead []Usage
	for u, err := range walkUsage(ctx, m.catalog, deadPrefix) {
		if err != nil {
			return err
		}
		if dead = append(dead, u); len(dead) == maxDoomedFiles {
			break
		}
	}
	if len(dead) == 0 {
		return nil
	}
	roll, err := m.callRoll(ctx)
	if err != nil {
		return err
	}
	s := &m.sweeper
	s.doomed, s.turns = dead, map[WriterID]Turn{}
	for id, w := range roll.writers {
		s.turns[id] = w.Turn
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s.ticket = m.nextTicket
	delete(s.turns, m.self.id)
	return nil
}

func (m *Manager) doomedArePinned(ctx context.Context) (bool, error) {
	roll, err := m.callRoll(ctx)
	if err != nil {
		return true, err
	}
	for id, turn := range m.sweeper.turns {
		if w := roll.writers[id]; !w.gone() && w.OldestPin <= turn {
			return true, nil
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for ticket := range m.pins {
		if ticket < m.sweeper.ticket {
			return true, nil
		}
	}
	return false, nil
}

func (m *Manager) deleteDiscarded(ctx context.Context) error {
	m.mu.Lock()
	discarded := m.discarded
	m.mu.Unlock()
	if len(discarded) == 0 {
		return nil
	}
	// Once a later commit has gone through, none that names these files is in doubt.
	if err := m.renew(ctx); err != nil {
		return err
	}
	if err := m.deleteUnrecorded(ctx, discarded); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.discarded = m.discarded[len(discarded):]
	return nil
}

// deleteUnrecorded deletes those of the files that the catalog does not know.
// No commit may be able to add them any more.
func (m *Manager) deleteUnrecorded(ctx context.Context, candidates []File) error {
	var names []string
	for chunk := range slices.Chunk(candidates, 500) {
		keys := make([]string, 0, 2*len(chunk))
		for _, f := range chunk {
			keys = append(keys, liveKey(f.ID), deadKey(f.ID))
		}
		entries, err := m.catalog.Get(ctx, keys...)
		if err != nil {
			return err
		}
		for i, f := range chunk {
			if !entries[2*i].Exists() && !entries[2*i+1].Exists() {
				names = append(names, f.Name())
			}
		}
	}
	return m.deleteAll(ctx, names)
}

func (m *Manager) deleteAll(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if err := m.checkNotBehind(ctx); err != nil {
		return err
	}
	var deletes errgroup.Group
	deletes.SetLimit(parallelDeletes)
	for _, name := range names {
		deletes.Go(func() error { return m.store.Delete(ctx, name) })
	}
	return deletes.Wait()
}

// renewMark replaces this writer's mark, and removes those of writers that are
// forgotten. The newest writer's stays, so that no older catalog reuses its id.
func (m *Manager) renewMark(ctx context.Context) error {
	s, self := &m.sweeper, m.record()
	if self.gone() || self.Turn == s.markedAt || time.Since(s.marked) < markInterval {
		return nil
	}
	marks, roll, err := m.checkMarks(ctx)
	if err != nil {
		return err
	}
	if err := m.mark(ctx, self); err != nil {
		return err
	}
	s.marked, s.markedAt = time.Now(), self.Turn
	var spent []string
	newest := max(newestWriter(marks), self.id)
	for _, id := range marks {
		_, known := roll.writers[id.Writer]
		if !known && id.Writer < newest || id.Writer == self.id && id.turn() < self.Turn {
			spent = append(spent, markName(id))
		}
	}
	return m.deleteAll(ctx, spent)
}
