package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	// Extents this close are read together: the bytes between cost less than another read.
	maxGapBytes       = 16 << 10
	maxObjectGapBytes = 256 << 10
	maxReadBytes      = 4 << 20

	parallelReads       = 4
	parallelObjectReads = 16
	// A read this large is widened to whole blocks, which lets it bypass the page cache.
	minAlignedBytes = 256 << 10
	// That pays sooner in a store that takes many reads at once.
	minGatheredBytes = 12 << 10
)

// source is where segments are read from: the store, or a copy of some of it.
type source interface {
	ReadAt(ctx context.Context, name string, p []byte, position int64) (int, error)
}

// load is an extent to read from the store, and then its verified batches or an error.
type load struct {
	extent
	data []byte
	err  error
}

// storeRead is one read of a segment.
type storeRead struct {
	location
	bytes int64
	loads []*load
}

// planReads covers the loads with few reads.
func planReads(from source, loads []*load) (reads []storeRead) {
	var maxGap int64 = maxGapBytes
	if _, remote := from.(store.Objects); remote {
		maxGap = maxObjectGapBytes
	}
	loads = slices.SortedFunc(slices.Values(loads), func(a, b *load) int {
		return cmp.Or(a.file.Compare(b.file), cmp.Compare(a.position, b.position))
	})
	for _, next := range loads {
		if len(reads) > 0 {
			last := &reads[len(reads)-1]
			joined := next.position + next.bytes - last.position
			if next.file == last.file && joined-next.bytes-last.bytes <= maxGap && joined <= maxReadBytes {
				last.bytes, last.loads = max(last.bytes, joined), append(last.loads, next)
				continue
			}
		}
		reads = append(reads, storeRead{next.location, next.bytes, []*load{next}})
	}
	if sealed(from) {
		return reads // it has blocks of its own
	}
	var worthAligning int64 = minAlignedBytes
	if _, gathers := from.(store.Gatherer); gathers {
		worthAligning = minGatheredBytes
	}
	for i := range reads {
		if r := &reads[i]; r.bytes >= worthAligning {
			before := r.position % store.Alignment
			r.position, r.bytes = r.position-before, int64(buffer.RoundUp(int(before+r.bytes)))
		}
	}
	return reads
}

func sealed(from source) bool {
	s, is := from.(store.Store)
	return is && s.Sealed()
}

// readBytes returns the memory that reads take. One that is too large for memory is spooled.
func readBytes(reads []storeRead) (total int) {
	for _, r := range reads {
		if r.bytes <= buffer.MaxHeldBytes {
			total += buffer.RoundUp(int(r.bytes))
		}
	}
	return total
}

// readAll fills in the reads' loads, in memory that it adds to a loan.
func (l *Log) readAll(ctx context.Context, from source, to *loan, reads []storeRead) {
	var group errgroup.Group
	if _, remote := from.(store.Objects); remote {
		group.SetLimit(parallelObjectReads)
	} else {
		group.SetLimit(parallelReads)
	}
	start := func(r storeRead, through source, into []byte) {
		group.Go(func() error {
			r.run(ctx, through, into)
			return nil
		})
	}
	held, ranges := make([]storeRead, 0, len(reads)), make([]store.Read, 0, len(reads))
	var name string
	for _, r := range reads {
		if r.bytes <= buffer.MaxHeldBytes {
			if len(held) == 0 || held[len(held)-1].file != r.file {
				name = files.Segment.Name(r.file)
			}
			b := l.memory.pool.Take(int(r.bytes))
			to.buffers, held, ranges = append(to.buffers, b), append(held, r), append(ranges, store.Read{Name: name, Position: r.position, Into: b.Bytes})
		} else if b, err := l.spoolFor(ctx, to, int(r.bytes)); err == nil {
			to.buffers = append(to.buffers, b)
			start(r, piecewise{from, l.memory.pool}, b.Bytes)
		} else {
			r.loads[0].err = fmt.Errorf("%w: %w", ErrStorage, err) // a read this large is of one extent
		}
	}
	if quick, gathers := from.(store.Gatherer); gathers {
		quick.Gather(ranges)
	}
	for i, r := range held {
		if ranges[i].Done {
			r.deliver(ranges[i].Into, nil)
		} else {
			start(r, from, ranges[i].Into)
		}
	}
	_ = group.Wait() // each load has its own error
}

func (r storeRead) run(ctx context.Context, from source, into []byte) {
	n, err := from.ReadAt(ctx, files.Segment.Name(r.file), into, r.position)
	if errors.Is(err, codec.ErrDamaged) && len(r.loads) > 1 {
		// A sealed store refuses the whole read for one bad block, which may be only a failed flush between two extents.
		for _, each := range r.loads {
			storeRead{each.location, each.bytes, []*load{each}}.run(ctx, from, into[each.position-r.position:][:each.bytes])
		}
		return
	}
	r.deliver(into[:n], err)
}

// deliver verifies each load's part of what was read.
func (r storeRead) deliver(read []byte, err error) {
	for _, each := range r.loads {
		switch start := each.position - r.position; {
		case err != nil && !errors.Is(err, io.EOF):
			each.err = fmt.Errorf("%w: read %s: %w", ErrStorage, files.Segment.Name(r.file), err)
		case start+each.bytes > int64(len(read)):
			each.err = each.damaged("the file ends before them")
		default:
			each.data = read[start : start+each.bytes]
			each.err = each.restore(each.data)
		}
	}
}
