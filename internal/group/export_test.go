package group

import (
	"context"
	"time"
)

// Sweep runs the upkeep of offsets as if the time were now.
func (c *Coordinator) Sweep(ctx context.Context, now time.Time) error { return c.sweep(ctx, now) }

// InMemory counts the groups that are loaded.
func (c *Coordinator) InMemory() int { return len(c.inMemory()) }

// Unsaved reports whether a heartbeat has changed a group since its last write began.
func (c *Coordinator) Unsaved(id string) bool {
	g := c.entry(id)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rules.consumer.Unsaved()
}
