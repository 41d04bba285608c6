package migrate

import (
	"context"
	"iter"
	"math"

	"github.com/penstock-io/penstock/internal/batch"
)

const pastAll = offset(math.MaxInt64)

// cursor steps through a partition's committed records.
type cursor struct {
	record *batch.Record // nil at the end; valid until the next step
	floor  offset        // the cursor knows nothing of the offsets before it
	err    error

	pull  func() (*batch.Record, bool)
	close func()
}

// newCursor returns a cursor at the first record from one offset up to another. The caller closes it.
func (c *cluster) newCursor(ctx context.Context, p partition, from, until offset) *cursor {
	cur := &cursor{floor: max(from, p.start)}
	cur.pull, cur.close = iter.Pull(func(yield func(*batch.Record) bool) {
		cur.err = cur.walk(ctx, reader{cluster: c, partition: p, next: cur.floor, until: until}, yield)
	})
	cur.step()
	return cur
}

func (c *cursor) walk(ctx context.Context, r reader, yield func(*batch.Record) bool) error {
	for !r.done() {
		found, err := r.read(ctx)
		if err != nil {
			return err
		}
		if found.expired {
			c.floor = found.end
		}
		for _, b := range found.batches {
			for record, err := range b.Records() {
				if err != nil {
					return r.wrap(err)
				}
				if record.Offset >= r.until || record.Offset >= found.from && !yield(record) {
					return nil
				}
			}
		}
	}
	return nil
}

func (c *cursor) step() { c.record, _ = c.pull() }

func (c *cursor) offset() offset {
	if c.record == nil {
		return pastAll
	}
	return c.record.Offset
}
