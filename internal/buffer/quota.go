package buffer

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Quota is a share of the budget, granted in order of asking. A request for
// more than the whole share is granted when it can have all of it.
type Quota struct {
	limit int64
	share *semaphore.Weighted
}

// NewQuota returns a quota of limitBytes.
func NewQuota(limitBytes int) *Quota {
	return &Quota{limit: int64(limitBytes), share: semaphore.NewWeighted(int64(limitBytes))}
}

// Grant is a part of a quota. The zero Grant holds nothing.
type Grant struct {
	quota *Quota
	bytes int64
}

// Wait returns a grant once there is room. A caller that already holds a
// grant of the same quota must not wait for another.
func (q *Quota) Wait(ctx context.Context, bytes int) (Grant, error) {
	n := min(int64(bytes), q.limit)
	if err := q.share.Acquire(ctx, n); err != nil {
		return Grant{}, err
	}
	return Grant{q, n}, nil
}

// Release gives the grant back, once.
func (g *Grant) Release() {
	if g.quota != nil {
		g.quota.share.Release(g.bytes)
		*g = Grant{}
	}
}
