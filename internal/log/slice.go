package log

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/topic"
)

// A slice is read in growing steps, since many readers want only its first record.
const (
	firstStepBytes = 64 << 10
	maxStepBytes   = 4 << 20
)

// Range is a partition's offsets from From up to, but not including, To.
type Range struct {
	Partition int32
	From, To  Offset
	// Only narrows the range to the transactional records of Producer.
	Only     bool
	Producer int64
}

// Slice is the committed records of a range, as one catalog snapshot had it.
// It can be read any number of times, for as long as a pin taken before that snapshot is held.
type Slice struct {
	Partition Partition
	From, To  Offset

	log   *Log
	spans []span
	since int64

	only        *int64 // the one producer whose transactional records it has
	open        []openTransaction
	aborts      map[int64][]Abort // by producer, in order
	uncommitted bool              // it has aborted and undecided records too
	cachedFrom  Offset            // the cache has earlier batches as they were before compaction
}

// Slices looks up ranges of a topic in a snapshot. They may begin before
// their partitions' starts, in what a hold keeps.
func (l *Log) Slices(ctx context.Context, r catalog.Reader, id topic.ID, ranges []Range) ([]*Slice, error) {
	names := make([]Partition, len(ranges))
	for i, each := range ranges {
		names[i] = Partition{id, each.Partition}
	}
	heads, err := readHeads(ctx, r, names)
	if err != nil {
		return nil, err
	}
	found := make([]*Slice, len(ranges))
	for i, each := range ranges {
		if found[i], err = l.slice(ctx, r, names[i], heads[i], each); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (l *Log) slice(ctx context.Context, r catalog.Reader, p Partition, h *head, of Range) (*Slice, error) {
	from, to := of.From, of.To
	s := &Slice{Partition: p, From: from, To: to, log: l, since: math.MinInt64, open: h.open, cachedFrom: h.compaction.rewritten}
	if of.Only {
		s.only = &of.Producer
	}
	if from >= to || s.Waiting() {
		return s, nil
	}
	if from < h.floor || to > h.end {
		return nil, fmt.Errorf("%w: %d to %d are asked for, and %s stores %d to %d", ErrOffsetOutOfRange, from, to, p, h.floor, h.end)
	}
	for next, err := range allSpans(ctx, r, p, h, from) {
		if err != nil {
			return nil, err
		}
		if s.spans = append(s.spans, next); next.end >= to {
			break
		}
	}
	aborts, err := readAborts(ctx, r, p, h, from, to)
	if len(aborts) > 0 {
		s.aborts = map[int64][]Abort{}
	}
	for _, a := range aborts {
		s.aborts[a.Producer] = append(s.aborts[a.Producer], a)
	}
	return s, err
}

// Bytes estimates how many stored bytes the slice has.
func (s *Slice) Bytes() int64 {
	var bytes float64
	for _, each := range s.spans {
		inside := max(0, min(each.end, s.To)-max(each.base, s.From))
		bytes += float64(each.bytes) * float64(inside) / float64(each.end-each.base)
	}
	return int64(math.Ceil(bytes))
}

// Since returns a slice that need not yield records with timestamps before ms. It may still yield some.
func (s *Slice) Since(ms int64) *Slice {
	narrowed := *s
	narrowed.since = ms
	return &narrowed
}

// Records yields the slice's records in order, each valid until the next.
func (s *Slice) Records(ctx context.Context) iter.Seq2[*batch.Record, error] {
	return func(yield func(*batch.Record, error) bool) {
		for b, err := range s.batches(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !s.shows(b.Batch) {
				continue
			}
			for record, err := range b.Records() {
				if inside := err != nil || s.From <= record.Offset && record.Offset < s.To; inside && !yield(record, err) || err != nil {
					return
				}
			}
		}
	}
}

// storedBatch is a batch and when its extent was appended.
type storedBatch struct {
	batch.Batch
	appendedAt int64
}

// batches yields the batches of any kind that overlap the slice, each valid until the next.
func (s *Slice) batches(ctx context.Context) iter.Seq2[storedBatch, error] {
	return func(yield func(storedBatch, error) bool) {
		var lent loan
		defer s.log.cache.takeBack(&lent)
		for step, err := range s.steps(ctx) {
			var runs [][]byte
			if s.log.cache.takeBack(&lent); err == nil {
				runs, err = s.readExtents(ctx, &lent, step)
			}
			for i, data := range runs {
				for len(data) > 0 {
					b := storedBatch{appendedAt: step[i].appendedAt}
					b.Batch, data, _ = batch.Cut(data) // the framing has been checked
					if s.wants(summary{base: b.BaseOffset(), end: b.EndOffset(), maxTimestamp: b.MaxTimestamp()}) && !yield(b, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(storedBatch{}, fmt.Errorf("read partition %d: %w", s.Partition.Index, err))
				return
			}
		}
	}
}

func (s *Slice) wants(run summary) bool {
	return run.end > s.From && run.base < s.To && run.maxTimestamp >= s.since
}

// extents yields the slice's extents in order.
func (s *Slice) extents(ctx context.Context) iter.Seq2[extent, error] {
	return func(yield func(extent, error) bool) {
		for _, each := range s.spans {
			if !s.wants(each.summary) {
				continue
			}
			extents, err := s.log.extentsFrom(ctx, each, s.From)
			if err != nil {
				yield(extent{}, err)
				return
			}
			for _, e := range extents {
				if s.wants(e.summary) && !yield(e, nil) {
					return
				}
			}
		}
	}
}

// steps yields the slice's extents, as many at a time as are read together.
func (s *Slice) steps(ctx context.Context) iter.Seq2[[]extent, error] {
	return func(yield func([]extent, error) bool) {
		var step []extent
		var bytes, limit int64 = 0, firstStepBytes
		for e, err := range s.extents(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if step, bytes = append(step, e), bytes+e.bytes; bytes >= limit {
				if !yield(step, ctx.Err()) {
					return
				}
				step, bytes, limit = step[:0], 0, min(4*limit, maxStepBytes)
			}
		}
		yield(step, ctx.Err())
	}
}

// readExtents returns the extents' batches in order, from the cache or the
// store. With an error it returns those that come before it.
func (s *Slice) readExtents(ctx context.Context, to *loan, extents []extent) (runs [][]byte, _ error) {
	l := s.log
	p := l.partitions.get(s.Partition)
	loads := make([]load, len(extents))
	var missed []*load
	for i, e := range extents {
		each := &loads[i]
		each.extent = e
		l.cache.lend(to, p, e.base, func(run cachedRun) Offset {
			if each.data != nil {
				return e.end
			}
			if e.base < s.cachedFrom {
				return e.base
			}
			if each.data = run.cut(e); each.data == nil {
				return e.base
			}
			return e.end
		})
		if each.data == nil {
			missed = append(missed, each)
		}
	}
	l.readAll(ctx, l.config.Store, to, planReads(l.config.Store, missed))
	for _, each := range loads {
		if each.err != nil {
			return runs, each.err
		}
		runs = append(runs, each.data)
	}
	return runs, nil
}

// cut returns an extent's batches if the run has them all.
func (r cachedRun) cut(e extent) []byte {
	if r.end < e.end {
		return nil
	}
	data := r.data
	for batch.Batch(data).BaseOffset() < e.base {
		_, data, _ = batch.Cut(data)
	}
	return data[:e.bytes]
}
