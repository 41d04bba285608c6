package cli

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A cursor follows a consumer towards the ends that its partitions had when it began.
type cursor struct {
	mu     sync.Mutex
	spans  []span         // by partition; Start is the next offset to read
	behind map[int32]bool // the consumer's own partitions that are short of their end; nil until it has been given any
	onEnd  func()
}

func newCursor(spans []span, ownsAll bool) *cursor {
	c := &cursor{spans: spans}
	if ownsAll {
		c.behind = map[int32]bool{}
		for _, s := range spans {
			c.seek(s.Partition, s.Start)
		}
	}
	return c
}

// span is empty for a partition added since the consumer began.
func (c *cursor) span(partition int32) *span {
	if int(partition) >= len(c.spans) {
		return &span{}
	}
	return &c.spans[partition]
}

func (c *cursor) seek(partition int32, offset int64) {
	s := c.span(partition)
	if s.Start = offset; offset < s.End {
		c.behind[partition] = true
	} else {
		delete(c.behind, partition)
	}
}

// advance moves past a record, and reports whether it lies beyond the end.
func (c *cursor) advance(r *kgo.Record) (beyondEnd bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seek(r.Partition, r.Offset+1)
	return r.Offset >= c.span(r.Partition).End
}

func (c *cursor) atEnd() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reachedEnd()
}

func (c *cursor) reachedEnd() bool { return c.behind != nil && len(c.behind) == 0 }

// callAtEnd has f called if the group leaves the consumer nothing to read. It replaces any earlier f.
func (c *cursor) callAtEnd(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onEnd = f
	c.notify()
}

func (c *cursor) notify() {
	if c.onEnd != nil && c.reachedEnd() {
		c.onEnd()
	}
}

// assigned takes the group's whole assignment. Each partition counts as behind until resume knows better.
func (c *cursor) assigned(_ context.Context, _ *kgo.Client, assignment map[string][]int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.behind = map[int32]bool{}
	for _, partitions := range assignment {
		for _, partition := range partitions {
			c.behind[partition] = true
		}
	}
	c.notify()
}

// resume takes the group's committed offsets, and fills in those that it lacks.
func (c *cursor) resume(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, partitions := range offsets {
		for partition, committed := range partitions {
			offset := committed.EpochOffset().Offset
			if offset < 0 {
				offset = c.span(partition).Start
				partitions[partition] = kgo.NewOffset().At(offset)
			}
			c.seek(partition, offset)
		}
	}
	c.notify()
	return offsets, nil
}
