package group

import (
	"context"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// StageOffsets is CommitOffsets for a transaction: the offsets stay pending
// until SettleOffsets. They are written in one batch with the checks and writes
// of with, unless none is valid. If one of those checks fails, the errors match
// catalog.ErrConflict.
func (c *Coordinator) StageOffsets(ctx context.Context, id string, producerID int64, req CommitRequest, with *catalog.Batch) []error {
	return c.writeOffsets(ctx, keysOf(id).pendingOf(producerID), req.Offsets, func(b *catalog.Batch) error {
		b.Include(with)
		return c.asCommitter(id, req.Generation, func(g *liveGroup) error {
			err := g.inMemory(func(_ time.Time, r *rules) error {
				return r.admitTransactional(req)
			})
			if err == nil {
				_, err = g.commit(b)
			}
			return err
		})
	})
}

// SettleOffsets adds to b the removal of a producer's pending offsets and, on
// commit, their move to the committed ones. It runs on any broker.
//
// b conflicts if one of them is deleted meanwhile, and should then be decided
// again. The caller's own checks must keep the producer from staging more.
func SettleOffsets(ctx context.Context, r catalog.Reader, b *catalog.Batch, id string, producerID int64, commit bool) error {
	k := keysOf(id)
	entries, err := r.Scan(ctx, catalog.Prefix(k.pendingOf(producerID)))
	if err != nil {
		return err
	}
	for _, e := range entries {
		b.Delete(e.Key)
		if commit {
			b.Check(e.Key, e.Version)
			b.Put(k.offset(slotIn(e.Key)), e.Value)
		}
	}
	return nil
}

// pendingOffsets has the keys of a group's pending offsets, by partition.
type pendingOffsets map[slot][]string

// readPending comes before the committed offsets are read, outside a snapshot:
// one that is settled in between is then seen twice, and not missed.
func readPending(ctx context.Context, r catalog.Reader, k keys) (pendingOffsets, error) {
	entries, err := r.Scan(ctx, catalog.Prefix(k.pending()))
	if err != nil {
		return nil, retryable(err)
	}
	pending := pendingOffsets{}
	for _, e := range entries {
		pending[slotIn(e.Key)] = append(pending[slotIn(e.Key)], e.Key)
	}
	return pending, nil
}

func (p pendingOffsets) has(s slot) bool { return len(p[s]) > 0 }

// delete adds to b the removal of a partition's offsets, committed and pending.
func (p pendingOffsets) delete(b *catalog.Batch, k keys, s slot) {
	b.Delete(k.offset(s))
	for _, key := range p[s] {
		b.Delete(key)
	}
}
