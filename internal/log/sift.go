package log

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

// maxSiftedExtents bounds one step's commit.
const maxSiftedExtents = 4096

// sift replaces about a segment's worth of extents, from an offset on, with
// what the sieve keeps of them. It returns where it stopped.
func (c *pass) sift(ctx context.Context, from Offset) (Offset, error) {
	l := c.log
	defer l.config.Files.Pin()()
	var h *head
	var step *Slice
	err := l.config.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		h, step, err = l.sliceToEnd(ctx, r, c.partition, func(h *head) Offset { return max(from, h.floor) })
		return err
	})
	if err != nil || step.From >= c.to {
		return c.to, err
	}
	count, bytes := 0, int64(0)
	input, err := step.front(ctx, func(e extent) bool {
		more := e.base < c.to && count < maxSiftedExtents && bytes < l.config.SegmentBytes
		count, bytes = count+1, bytes+e.bytes
		return more
	})
	if step.To = input.end; err != nil {
		return 0, err
	}

	var out sifted
	defer out.scratch.Release()
	file, err := l.config.Files.Write(ctx, files.Segment, func(w io.Writer) error {
		out = sifted{to: w, sieve: c.sieve, next: step.From, scratch: out.scratch}
		return out.fill(ctx, step)
	})
	if err != nil {
		return 0, err
	}
	for i := range out.extents {
		out.extents[i].file = file.ID
	}
	err = l.edit(ctx, []*partition{c.partition}, func(e *edit) error {
		if e.head.version == catalog.Absent || e.head.compaction.count != h.compaction.count || e.head.floor > step.From {
			return errOvertaken
		}
		for _, marker := range out.droppedMarkers {
			e.change.Delete(e.abortKey(marker))
		}
		e.change.Add(file)
		e.head.compaction.count++
		e.head.compaction.rewritten = max(e.head.compaction.rewritten, step.To)
		return l.splice(ctx, e, out.extents)
	})
	if err != nil {
		l.config.Files.Discard(file)
	}
	return step.To, err
}

// sifted is the batches that a sieve has kept, on their way into a file.
type sifted struct {
	to      io.Writer
	sieve   *sieve
	scratch buffer.Growing

	extents        []extent
	next           Offset
	written        int64
	droppedMarkers []Offset // of aborts
}

func (o *sifted) fill(ctx context.Context, from *Slice) error {
	var appendedAt int64
	for each, err := range from.batches(ctx) {
		var kept batch.Batch
		if err == nil {
			kept, err = o.keep(each.Batch, from)
		}
		if appendedAt = each.appendedAt; err == nil && kept != nil {
			err = errors.Join(o.skipTo(kept.BaseOffset(), appendedAt), o.put(kept, appendedAt))
		}
		if err != nil {
			return err
		}
	}
	return o.skipTo(from.To, appendedAt)
}

// keep returns what stays of a batch, which may be all of it or nil.
func (o *sifted) keep(b batch.Batch, in *Slice) (batch.Batch, error) {
	switch {
	case b.Count() == 0 || in.aborted(b):
		return nil, nil
	case b.Control() && o.sieve.keepsGrave(b.BaseOffset()):
		return b, nil
	case b.Control():
		if !b.Commits() {
			o.droppedMarkers = append(o.droppedMarkers, b.BaseOffset())
		}
		return nil, nil
	}
	var kept int32
	for record, err := range b.Records() {
		if err != nil {
			return nil, err
		}
		if o.sieve.keeps(record) {
			kept++
		}
	}
	switch kept {
	case 0:
		return nil, nil
	case b.Count():
		return b, nil
	}
	return b.Rebuild(&o.scratch, b.Codec(), math.MaxInt32, o.sieve.keeps)
}

func (o *sifted) skipTo(offset Offset, appendedAt int64) (err error) {
	for o.next < offset && err == nil {
		err = o.put(batch.Hole(o.next, min(int64(offset-o.next), batch.MaxHoleOffsets)), appendedAt)
	}
	return err
}

func (o *sifted) put(b batch.Batch, appendedAt int64) error {
	o.extents = appendBatch(o.extents, b, o.next, location{position: o.written}, appendedAt)
	o.next, o.written = b.EndOffset(), o.written+int64(len(b))
	return batch.WriteInPieces(o.to, b)
}

// splice puts extents in the place of those that cover the same offsets.
func (l *Log) splice(ctx context.Context, e *edit, with []extent) error {
	from, to := with[0].base, with[len(with)-1].end
	var before, after []extent
	for s, err := range allSpans(ctx, e.reader, e.Partition, e.head, from) {
		var extents []extent
		if err == nil {
			extents, err = l.extentsFrom(ctx, s, s.base)
		}
		if err != nil {
			return err
		}
		for _, old := range extents {
			switch {
			case old.end <= from:
				before = append(before, old)
			case old.base >= to:
				after = append(after, old)
			case old.base < from || old.end > to:
				return errOvertaken // it has grown since it was read
			default:
				e.change.Release(old.file, old.bytes)
				e.head.bytes -= old.bytes
			}
		}
		if e.replace(s, span{}); s.end >= to {
			break
		}
	}
	if e.head.bytes += newSpan(with).bytes; from == e.head.floor {
		e.head.oldest = with[0].summary
	}
	for extents := range slices.Chunk(slices.Concat(before, with, after), maxBlockExtents) {
		e.insert(newSpan(extents))
	}
	return nil
}
