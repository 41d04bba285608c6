package group

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/group/classic"
)

// List returns the groups that this broker coordinates, sorted by id. The
// lists of all brokers together hold each group once.
func (c *Coordinator) List(ctx context.Context) ([]Summary, error) {
	var groups []Summary
	for entry, err := range catalog.Walk(ctx, c.config.Catalog, catalog.Prefix(recordPrefix)) {
		if err != nil {
			return nil, retryable(err)
		}
		r, err := decodeRecord(entry)
		if err != nil {
			return nil, err
		}
		if c.coordinates(r.ID) {
			groups = append(groups, r.Summary)
		}
	}
	slices.SortFunc(groups, func(a, b Summary) int { return strings.Compare(a.ID, b.ID) })
	return groups, nil
}

// Describe returns a group's state and members. A group that does not exist is classic.Dead.
func (c *Coordinator) Describe(ctx context.Context, id string) (classic.Description, error) {
	if !c.coordinates(id) {
		return classic.Description{}, ErrNotCoordinator
	}
	stored, _, err := readGroup(ctx, c.config.Catalog, id)
	if err != nil {
		return classic.Description{}, err
	}
	if stored.State == classic.Empty { // there is no more to know, so spare it a claim
		return classic.Description{State: classic.Empty, ProtocolType: stored.ProtocolType}, nil
	}
	var described classic.Description
	err = c.with(id, refuse, func(g *liveGroup) error {
		g.turn.RLock() // so as not to show what is still being saved
		defer g.turn.RUnlock()
		return g.inMemory(func(_ time.Time, rules *classic.Group) error {
			described = rules.Describe()
			return nil
		})
	})
	if errors.Is(err, ErrNotFound) {
		return classic.Description{State: classic.Dead}, nil
	}
	return described, err
}

// Delete removes an empty group with all its offsets, pending ones too.
func (c *Coordinator) Delete(ctx context.Context, id string) error {
	return c.with(id, refuse, func(g *liveGroup) error {
		g.turn.Lock()
		defer g.turn.Unlock()
		err := g.inMemory(func(_ time.Time, rules *classic.Group) error {
			if rules.State() != classic.Empty {
				return classic.ErrNotEmpty
			}
			return nil
		})
		if err != nil {
			return err
		}
		pending, err := readPending(ctx, c.config.Catalog, g.keys)
		if err != nil {
			return err
		}
		offsets, err := c.config.Catalog.Scan(ctx, catalog.Prefix(g.keys.offsets()))
		if err != nil {
			return retryable(err)
		}
		var b catalog.Batch
		for _, e := range offsets {
			b.Delete(e.Key)
		}
		for s := range pending {
			pending.delete(&b, g.keys, s)
		}
		return g.erase(&b)
	})
}

// erase commits b, which deletes the group's last offsets, and removes the
// group with them. The caller has the turn to itself.
func (g *liveGroup) erase(b *catalog.Batch) error {
	b.Delete(g.keys.members())
	b.Delete(g.keys.record())
	if _, err := g.commit(b); err != nil {
		return err
	}
	g.unload(errUnloaded)
	return nil
}
