package log

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

// spansPerScan is small because most walks want only their first few spans.
const spansPerScan = 32

// span is a run of a partition's extents. It either lists them or, once
// folded, points to a block that does.
type span struct {
	summary
	extents []extent

	block block // the zero block when not folded; it may list extents before base
	uses  []use // for a folded span, so that freeing it needs no read of the store

	version catalog.Version
}

// use is how many of a segment's bytes belong to a span.
type use struct {
	file  files.ID
	bytes int64
}

// newSpan lists one or more extents.
func newSpan(extents []extent) span {
	s := span{summary: extents[0].summary, extents: extents}
	for _, e := range extents[1:] {
		s.include(e.summary)
	}
	return s
}

func (s span) folded() bool { return s.block != block{} }

// foldedInto returns the span as it is once a block lists its extents.
func (s span) foldedInto(b block) span { return span{summary: s.summary, block: b, uses: s.segments()} }

// segments returns the segments that the span has bytes in.
func (s span) segments() []use {
	if s.folded() {
		return s.uses
	}
	bytes := map[files.ID]int64{}
	for _, e := range s.extents {
		bytes[e.file] += e.bytes
	}
	var uses []use
	for _, id := range slices.SortedFunc(maps.Keys(bytes), files.ID.Compare) {
		uses = append(uses, use{id, bytes[id]})
	}
	return uses
}

// release ends the span's use of every file.
func (s span) release(c *files.Change) {
	for _, u := range s.segments() {
		c.Release(u.file, u.bytes)
	}
	if s.folded() {
		c.Release(s.block.file, s.block.bytes)
	}
}

func (s span) encode() []byte {
	w := codec.NewWriter(format, 48+24*len(s.extents)+8*len(s.uses))
	w.Bool(s.folded())
	if !s.folded() {
		encodeExtents(&w, s.extents)
		return w
	}
	s.summary.encode(&w, summary{})
	s.block.encode(&w, location{})
	w.Uint(uint64(s.block.bytes))
	w.Fixed32(s.block.checksum)
	w.Count(len(s.uses))
	var previous files.ID
	for _, u := range s.uses {
		encodeFile(&w, u.file, previous)
		w.Uint(uint64(u.bytes))
		previous = u.file
	}
	return w
}

func decodeSpan(e catalog.Entry) (s span, _ error) {
	r := codec.NewReader(e.Value, format)
	if r.Bool() {
		s.summary = decodeSummary(r, summary{})
		s.block = block{decodeLocation(r, location{}), int64(r.Uint()), r.Fixed32()}
		s.uses = make([]use, r.Count())
		var previous files.ID
		for i := range s.uses {
			s.uses[i] = use{decodeFile(r, previous), int64(r.Uint())}
			previous = s.uses[i].file
		}
	} else if extents := decodeExtents(r); len(extents) > 0 {
		s = newSpan(extents)
	}
	if err := r.Close(); err != nil {
		return s, fmt.Errorf("the index of %s: %w", partitionOf(e.Key), err)
	}
	s.version = e.Version
	return s, nil
}

// storedSpans yields the spans in the catalog that end after an offset.
func storedSpans(ctx context.Context, r catalog.Reader, p Partition, from Offset) iter.Seq2[span, error] {
	keys := p.spansFrom(from)
	keys.Limit = spansPerScan
	return func(yield func(span, error) bool) {
		for e, err := range catalog.Walk(ctx, r, keys) {
			var s span
			if err == nil {
				s, err = decodeSpan(e)
			}
			if !yield(s, err) || err != nil {
				return
			}
		}
	}
}

// allSpans is storedSpans followed by the head's own extents, as a span with no version.
func allSpans(ctx context.Context, r catalog.Reader, p Partition, h *head, from Offset) iter.Seq2[span, error] {
	return func(yield func(span, error) bool) {
		if from < h.spilled() {
			for s, err := range storedSpans(ctx, r, p, from) {
				if !yield(s, err) || err != nil {
					return
				}
			}
		}
		if len(h.extents) > 0 && from < h.end {
			yield(newSpan(h.extents), nil)
		}
	}
}

// extentsFrom returns a span's extents that end after an offset. They are shared, and must not be changed.
func (l *Log) extentsFrom(ctx context.Context, s span, from Offset) (extents []extent, err error) {
	if extents = s.extents; s.folded() {
		extents, err = l.blocks.read(ctx, l.config.Store, s.block)
	}
	first, _ := slices.BinarySearchFunc(extents, max(from, s.base), func(e extent, offset Offset) int { return e.locate(offset) })
	return extents[first:], err
}

// locate says whether the run lies before an offset (-1), around it (0) or after it (1).
func (s summary) locate(offset Offset) int {
	switch {
	case s.end <= offset:
		return -1
	case s.base > offset:
		return 1
	}
	return 0
}

func (p Partition) String() string { return fmt.Sprintf("partition %d of topic %s", p.Index, p.Topic) }
