package group

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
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

// Description is a group as an operator sees it. The part for its Type is set.
type Description struct {
	Type Type
	classic.Description
	Consumer consumer.Snapshot
}

// Describe returns a group's state and members. A group that does not exist is classic.Dead.
func (c *Coordinator) Describe(ctx context.Context, id string) (Description, error) {
	if !c.coordinates(id) {
		return Description{}, ErrNotCoordinator
	}
	stored, _, err := readGroup(ctx, c.config.Catalog, id)
	if err != nil {
		return Description{}, err
	}
	if stored.summary(id).State == classic.Empty { // there is no more to know, so spare it a claim
		return c.restore(time.Now(), stored).describe(), nil
	}
	var described Description
	err = c.with(id, refuse, func(g *liveGroup) error {
		return g.durably(func(_ time.Time, r *rules) { described = r.describe() })
	})
	if errors.Is(err, ErrNotFound) {
		return Description{Description: classic.Description{State: classic.Dead}}, nil
	}
	return described, err
}

func (r *rules) describe() Description {
	if r.kind == Consumer {
		return Description{Type: Consumer, Consumer: r.consumer.Snapshot()}
	}
	return Description{Type: Classic, Description: r.classic.Describe()}
}

// Delete removes an empty group with all its offsets, pending ones too.
func (c *Coordinator) Delete(ctx context.Context, id string) error {
	return c.with(id, refuse, func(g *liveGroup) error {
		g.turn.Lock()
		defer g.turn.Unlock()
		err := g.inMemory(func(_ time.Time, r *rules) error {
			if !r.empty() {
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
