// Package follow reads a topic as a consumer of committed records would, for
// the parts of a broker that hand events on: HTTP's readers, and triggers.
package follow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// readBytes bounds what one read fetches, and what it keeps of that once it is decompressed. One event may be larger.
const readBytes = 4 << 20

// Event is a record that has been copied out of the log.
type Event struct {
	Partition int32
	batch.Record
}

// Offsets has the next offset to read in some partitions.
type Offsets map[int32]log.Offset

// Cursor is a place in a topic. It is for one goroutine at a time.
type Cursor struct {
	Log   *log.Log
	Topic topic.ID
	Next  Offsets
	// Expired counts the offsets that were gone before they were read.
	Expired int64

	turn int // so that no busy partition starves the rest
}

// Read returns up to limit events, in order within each partition, and moves past them.
// It waits for the first until wait has passed or ctx ends.
func (c *Cursor) Read(ctx context.Context, limit int, wait time.Duration) ([]Event, error) {
	for deadline := time.Now().Add(wait); ; {
		events, moved, err := c.fetch(ctx, limit, time.Until(deadline))
		if len(events) > 0 {
			return events, nil // the next read meets any error again
		} else if err != nil || !moved || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (c *Cursor) fetch(ctx context.Context, limit int, wait time.Duration) (events []Event, moved bool, _ error) {
	partitions := slices.Sorted(maps.Keys(c.Next))
	reads := make([]log.Read, len(partitions))
	for i := range reads {
		index := partitions[(c.turn+i)%len(partitions)]
		reads[i] = log.Read{Partition: log.Partition{Topic: c.Topic, Index: index}, Offset: c.Next[index], MaxBytes: readBytes / 4}
	}
	defer c.Log.Fetch(ctx, reads, log.Limits{MinBytes: 1, MaxBytes: readBytes, MaxWait: wait, Committed: true})()
	room := &harvest{events: limit, bytes: readBytes}
	for _, r := range reads {
		from := c.Next[r.Index]
		switch {
		case room.isFull():
			continue
		case errors.Is(r.Err, log.ErrOffsetOutOfRange) && from < r.Bounds.Start:
			c.Expired, c.Next[r.Index], r.Err = c.Expired+int64(r.Bounds.Start-from), r.Bounds.Start, nil
		case r.Err == nil:
			c.Next[r.Index], r.Err = room.take(r, from)
		}
		if r.Err != nil {
			return room.taken, moved, fmt.Errorf("read partition %d at offset %d: %w", r.Index, from, r.Err)
		}
		c.turn, moved = c.turn+1, moved || c.Next[r.Index] != from
	}
	return room.taken, moved, nil
}

// harvest is the events of one fetch, and the room that is left for more.
type harvest struct {
	taken         []Event
	events, bytes int
}

func (h *harvest) isFull() bool { return h.events <= 0 || h.bytes <= 0 }

// take returns the offset that it has reached.
func (h *harvest) take(r log.Read, next log.Offset) (log.Offset, error) {
	for _, run := range r.Batches {
		for len(run) > 0 {
			b, rest, err := batch.Cut(run)
			if run = rest; err != nil {
				return next, err
			} else if b.Control() || isAborted(b, r.Aborted) {
				continue
			}
			for record, err := range b.Records() {
				if err != nil || h.isFull() {
					return next, err
				} else if record.Offset >= next {
					h.add(r.Index, record)
					next = record.Offset + 1
				}
			}
		}
	}
	return r.Offset, nil
}

func isAborted(b batch.Batch, aborts []log.Abort) bool {
	return b.Transactional() && slices.ContainsFunc(aborts, func(a log.Abort) bool {
		return a.Producer == b.Origin().ProducerID && a.First <= b.BaseOffset() && b.BaseOffset() < a.Marker
	})
}

func (h *harvest) add(partition int32, r *batch.Record) {
	e := Event{partition, batch.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}}
	for _, header := range r.Headers {
		e.Headers = append(e.Headers, batch.Header{Key: bytes.Clone(header.Key), Value: bytes.Clone(header.Value)})
		h.bytes -= len(header.Key) + len(header.Value)
	}
	h.taken, h.events, h.bytes = append(h.taken, e), h.events-1, h.bytes-len(r.Key)-len(r.Value)
}
