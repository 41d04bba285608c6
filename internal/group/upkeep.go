package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/group/classic"
)

// Upkeep runs as often as Kafka's offsets.retention.check.interval.ms, or more
// often if the retention is shorter than that.
const (
	maxUpkeepInterval = 10 * time.Minute
	minUpkeepInterval = time.Second
)

func (c *Coordinator) keepUp() {
	interval := maxUpkeepInterval
	if retention := c.config.OffsetRetention; retention > 0 {
		interval = min(max(retention, minUpkeepInterval), maxUpkeepInterval)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for err := c.adopt(c.lifetime); c.lifetime.Err() == nil; {
		if err != nil {
			c.config.Logger.Warn("group upkeep failed and will be tried again", "in", interval, "error", err)
		}
		select {
		case <-ticker.C:
			err = errors.Join(c.adopt(c.lifetime), c.sweep(c.lifetime, time.Now()))
		case <-c.lifetime.Done():
		}
	}
}

// adopt loads the groups that have members, so that those whose members died
// with their last coordinator time out even though nobody asks for them.
func (c *Coordinator) adopt(ctx context.Context) error {
	return c.forEachGroup(ctx, func(s Summary) error {
		if s.State == classic.Empty {
			return nil
		}
		return c.with(s.ID, refuse, func(*liveGroup) error { return nil })
	})
}

// sweep removes expired offsets, those of deleted topics, and empty groups
// that have none left. Then it frees the memory of the idle groups.
func (c *Coordinator) sweep(ctx context.Context, now time.Time) error {
	err := c.forEachGroup(ctx, func(s Summary) error {
		// Most groups have nothing to remove, which can be seen without claiming them.
		stored, _, err := readGroup(ctx, c.config.Catalog, s.ID)
		if err != nil {
			return err
		}
		stale, kept, err := c.staleOffsets(ctx, now, keysOf(s.ID), c.restore(now, stored).usage())
		if err != nil || stale.Empty() && (kept > 0 || stored.summary(s.ID).State != classic.Empty) {
			return err
		}
		return c.with(s.ID, refuse, func(g *liveGroup) error { return g.sweep(ctx, now) })
	})
	for _, g := range c.inMemory() {
		g.unloadIfIdle()
	}
	return err
}

// forEachGroup visits this broker's groups. One's failure does not keep it
// from the rest, and the first is returned.
func (c *Coordinator) forEachGroup(ctx context.Context, visit func(Summary) error) error {
	groups, first := c.List(ctx)
	for _, s := range groups {
		err := visit(s)
		if err != nil && first == nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrNotCoordinator) {
			first = fmt.Errorf("group %q: %w", s.ID, err)
		}
	}
	return first
}

// staleOffsets returns a batch that deletes the offsets which are no longer
// needed, and the number of the others. A pending offset keeps its partition's.
func (c *Coordinator) staleOffsets(ctx context.Context, now time.Time, k keys, usage classic.Usage) (*catalog.Batch, int, error) {
	pending, err := readPending(ctx, c.config.Catalog, k)
	if err != nil {
		return nil, 0, err
	}
	offsets, err := readOffsets(ctx, c.config.Catalog, k)
	if err != nil {
		return nil, 0, err
	}
	names, err := c.topicNames(ctx, offsets)
	if err != nil {
		return nil, 0, err
	}
	var stale catalog.Batch
	for _, o := range offsets {
		if name, exists := names[o.topic]; !exists || !pending.has(slotIn(o.key)) && o.expired(now, usage, name, c.config.OffsetRetention) {
			stale.Delete(o.key)
		}
	}
	return &stale, len(pending) + len(offsets) - len(stale.Writes), nil
}

func (g *liveGroup) sweep(ctx context.Context, now time.Time) error {
	g.turn.Lock()
	defer g.turn.Unlock()
	var usage classic.Usage
	var idle bool
	err := g.inMemory(func(_ time.Time, r *rules) error {
		usage, idle = r.usage(), r.idle()
		return nil
	})
	if err != nil {
		return err
	}
	stale, kept, err := g.c.staleOffsets(ctx, now, g.keys, usage)
	switch {
	case err != nil:
		return err
	case idle && kept == 0:
		return g.erase(stale)
	case !stale.Empty():
		_, err = g.commit(stale)
	}
	return err
}

func (g *liveGroup) unloadIfIdle() {
	g.turn.Lock()
	defer g.turn.Unlock()
	g.mu.Lock()
	idle := g.rules != nil && g.rules.idle()
	g.mu.Unlock()
	if idle {
		g.unload(errUnloaded)
	}
}
