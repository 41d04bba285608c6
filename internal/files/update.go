package files

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Decide fills in a change. It may be called more than once, reads only
// through its Reader, and must be quick: appends wait for it.
type Decide func(catalog.Reader, *Change) error

// Update commits what decide decides and returns its version, or Absent for
// an empty change. After a conflict it decides again with the lock keys held.
// Any error but ErrOutcomeUnknown means that nothing was applied.
func (m *Manager) Update(ctx context.Context, lock []string, decide Decide) (catalog.Version, error) {
	select {
	case m.committing <- struct{}{}:
		defer func() { <-m.committing }()
	case <-ctx.Done():
		return catalog.Absent, ctx.Err()
	}
	a := attempt{manager: m, decide: decide}
	var err error
	for range catalog.MaxAttempts {
		if err := m.ready(ctx); err != nil {
			return catalog.Absent, err
		}
		var version catalog.Version
		version, err = a.commit(ctx, lock)
		switch {
		case err == nil && a.submitted:
			m.committed(&a, version)
			return version, nil
		case errors.Is(err, catalog.ErrConflict):
		case !a.submitted:
			return catalog.Absent, err
		default:
			m.inDoubt = true
			if version, err := m.settle(ctx); err != nil || version != catalog.Absent {
				return version, err
			}
		}
		a.locked = true
	}
	return catalog.Absent, fmt.Errorf("give up after %d attempts: %w", catalog.MaxAttempts, err)
}

// ready leaves this broker a registered writer with no commit in doubt.
func (m *Manager) ready(ctx context.Context) error {
	if m.inDoubt {
		// The doubt is about an earlier commit; the caller's own has not begun.
		if _, err := m.settle(ctx); m.inDoubt {
			return fmt.Errorf("%w: an earlier commit is unsettled: %s", catalog.ErrUnavailable, err.Error())
		}
	}
	if m.self.gone() {
		return m.register(ctx)
	}
	return nil
}

// renew commits nothing but the writer's own record.
func (m *Manager) renew(ctx context.Context) error {
	_, err := m.Update(ctx, nil, func(_ catalog.Reader, c *Change) error {
		c.Check(writerKey(m.self.id), m.self.version)
		return nil
	})
	return err
}

// attempt is one try at an update, and what the next try learns from it.
type attempt struct {
	manager *Manager
	decide  Decide
	locked  bool

	submitted bool // the batch went to the catalog
	checked   []catalog.Check
	writer    writerRecord
	usages    []Usage
}

func (a *attempt) commit(ctx context.Context, lock []string) (catalog.Version, error) {
	m := a.manager
	a.submitted = false
	if a.locked {
		lock = append(slices.Clone(lock), writerKey(m.self.id))
		for _, check := range a.checked {
			lock = append(lock, check.Key)
		}
		return m.catalog.CommitLocked(ctx, lock, func(r catalog.Reader, b *catalog.Batch) error { return a.prepare(ctx, r, b) })
	}
	var b catalog.Batch
	if err := a.prepare(ctx, m.catalog, &b); err != nil || !a.submitted {
		return catalog.Absent, err
	}
	return m.catalog.Commit(ctx, &b)
}

func (a *attempt) prepare(ctx context.Context, r catalog.Reader, b *catalog.Batch) (err error) {
	m := a.manager
	a.submitted = false // a catalog may ask twice within one commit
	if a.locked {
		found, err := readWriter(ctx, r, m.self.id)
		if err != nil {
			return err
		}
		if found.version != m.self.version {
			m.retire(found)
			return catalog.ErrConflict
		}
	}
	change := Change{Locked: a.locked}
	if err := a.decide(r, &change); err != nil {
		return err
	}
	if a.usages, err = change.record(ctx, r, m.self.id, m.openSegments); err != nil || change.Empty() {
		return err
	}
	a.writer = m.nextRecord()
	a.writer.replace(&change.Batch)
	*b, a.checked, a.submitted = change.Batch, change.Checks, true
	return nil
}

func (m *Manager) committed(a *attempt, version catalog.Version) {
	a.writer.version = version
	m.advance(a.writer)
	for _, u := range a.usages {
		if u.version = version; u.Open && u.ID.Writer == a.writer.id {
			m.openSegments[u.ID] = u
		} else {
			delete(m.openSegments, u.ID)
		}
	}
}
