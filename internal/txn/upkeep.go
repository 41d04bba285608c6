package txn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// unusedLife is Kafka's transactional.id.expiration.ms.
const unusedLife = 7 * 24 * time.Hour

// timer is when this broker first saw each open transaction. Timing them
// from there keeps another broker's clock from cutting one short.
type timer struct {
	mu   sync.Mutex
	seen map[ongoing]time.Time
}

// AbortOverdue ends the transactions that have outlasted their timeouts. It runs by itself.
func (c *Coordinator) AbortOverdue(ctx context.Context, now time.Time) (failure error) {
	c.timer.mu.Lock()
	defer c.timer.mu.Unlock()
	seen := map[ongoing]time.Time{}
	for open, err := range walk(ctx, c.config.Catalog, ongoingPrefix, func(*ongoing, catalog.Version) {}) {
		if err != nil {
			return err
		}
		since, known := c.timer.seen[open]
		if !known {
			since = now
		}
		if seen[open] = since; now.Sub(since).Milliseconds() < int64(open.TimeoutMs) || !c.config.Leads(RouteKey(open.ID)) {
			continue
		}
		_, err := c.advance(ctx, open.ID, func(s State, spareID int64) (step, error) {
			if s.ongoing() != open {
				return step{State: s}, nil
			}
			return s.timeOut(spareID), nil
		})
		if err != nil {
			failure = fmt.Errorf("transactional id %q: %w", open.ID, err)
		}
	}
	c.timer.seen = seen
	return failure
}

// ForgetUnused deletes the ids that have long had no transaction. It runs by itself.
func (c *Coordinator) ForgetUnused(ctx context.Context, now time.Time) error {
	for found, err := range records(ctx, c.config.Catalog) {
		if err != nil {
			return err
		}
		if found.Phase == Ongoing || now.Sub(time.UnixMilli(found.UpdatedMs)) < unusedLife || !c.config.Leads(RouteKey(found.ID)) {
			continue
		}
		var b catalog.Batch
		b.Check(keyOf(statePrefix, found.ID), found.version)
		b.Delete(keyOf(statePrefix, found.ID))
		if _, err := c.config.Catalog.Commit(ctx, &b); err != nil && !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return nil
}
