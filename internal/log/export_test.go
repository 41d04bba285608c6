package log

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

// StillRounds is how long a sparse segment is watched.
const StillRounds = stillRounds

// EmptyCache makes the next reads go to the store.
func (l *Log) EmptyCache() { l.cache.evictOlder(time.Now()) }

// LentBuffers returns how many of the budget's buffers are in use.
func (l *Log) LentBuffers() int { return l.memory.pool.Lent() }

// ExpireProducers runs the chore that upkeep seldom does.
func (l *Log) ExpireProducers(ctx context.Context, now time.Time) error {
	return l.expireProducers(ctx, now)
}

// Audit checks each head's sums against its spans, and the files' live bytes against the whole index.
func (l *Log) Audit(ctx context.Context) error {
	return l.config.Catalog.View(ctx, func(r catalog.Reader) error {
		indexed, recorded := map[files.ID]int64{}, map[files.ID]int64{}
		for e, err := range catalog.Walk(ctx, r, catalog.Prefix(headPrefix)) {
			if err == nil {
				err = auditPartition(ctx, r, e, indexed)
			}
			if err != nil {
				return err
			}
		}
		for u, err := range files.Live(ctx, r) {
			if err != nil {
				return err
			}
			if u.Live > 0 {
				recorded[u.ID] = u.Live
			}
		}
		if !maps.Equal(indexed, recorded) {
			return fmt.Errorf("the index uses %v, and the records have %v", indexed, recorded)
		}
		return nil
	})
}

func auditPartition(ctx context.Context, r catalog.Reader, e catalog.Entry, indexed map[files.ID]int64) error {
	h, err := decodeHead(e)
	if err != nil {
		return err
	}
	next, bytes, unfolded := h.floor, int64(0), -len(h.extents)
	for s, err := range allSpans(ctx, r, partitionOf(e.Key), h, 0) {
		if err != nil {
			return err
		}
		if s.base != next || !s.folded() && s.version != catalog.Absent && s.base < h.foldFrom {
			return fmt.Errorf("span %+v follows offset %d in %+v", s.summary, next, h)
		}
		next, bytes, unfolded = s.end, bytes+s.bytes, unfolded+len(s.extents)
		for _, u := range s.segments() {
			indexed[u.file] += u.bytes
		}
		if s.folded() {
			indexed[s.block.file] += s.block.bytes
		}
	}
	if next != h.end || bytes != h.bytes || unfolded != h.unfolded {
		return fmt.Errorf("the spans end at %d with %d bytes and %d unfolded extents, under %+v", next, bytes, unfolded, h)
	}
	return nil
}
