package log

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

// Verify reads all that a partition stores, past every cache. It passes to damaged each fault of its
// index or its batches, and to read the size of each extent that it has checked. Its own error ends it early.
func (l *Log) Verify(ctx context.Context, p Partition, read func(bytes int64), damaged func(error)) error {
	defer l.config.Files.Pin()()
	var spans []span
	var h *head
	err := l.config.Catalog.View(ctx, func(r catalog.Reader) error {
		heads, err := readHeads(ctx, r, []Partition{p})
		if err != nil {
			return err
		}
		h, spans = heads[0], nil
		for s, err := range allSpans(ctx, r, p, h, h.floor) {
			if err != nil {
				return err
			}
			spans = append(spans, s)
		}
		return checkUses(ctx, r, spans, damaged)
	})
	if err != nil {
		return err
	}
	next := h.floor
	for _, s := range spans {
		if s.base != next {
			damaged(indexFault("goes from offset %d to %d", next, s.base))
		}
		if next = s.end; s.folded() {
			if s.extents, err = s.block.read(ctx, l.config.Store); err != nil {
				damaged(err)
				continue
			}
		}
		l.verifySpan(ctx, s, read, damaged)
	}
	if next != h.end {
		damaged(indexFault("ends at offset %d, and the partition at %d", next, h.end))
	}
	return ctx.Err()
}

func indexFault(format string, args ...any) error {
	return fmt.Errorf("%w: the index "+format, append([]any{codec.ErrDamaged}, args...)...)
}

// checkUses finds the files that spans need, and that the catalog would let be deleted.
func checkUses(ctx context.Context, r catalog.Reader, spans []span, damaged func(error)) error {
	needed := map[files.ID]int64{}
	for _, s := range spans {
		for _, u := range s.segments() {
			needed[u.file] += u.bytes
		}
		if s.folded() {
			needed[s.block.file] += s.block.bytes
		}
	}
	for id, bytes := range needed {
		if u, err := files.ReadUsage(ctx, r, id); err != nil {
			return err
		} else if u.Live < bytes {
			damaged(indexFault("has %d bytes in file %s, whose record has %d live", bytes, id, u.Live))
		}
	}
	return nil
}

func (l *Log) verifySpan(ctx context.Context, s span, read func(int64), damaged func(error)) {
	next := s.base
	var step []*load
	var stepBytes int64
	for i, e := range s.extents {
		if e.end > s.base {
			if e.base != next {
				damaged(indexFault("goes from offset %d to %d", next, e.base))
			}
			next, step, stepBytes = e.end, append(step, &load{extent: e}), stepBytes+e.bytes
		}
		if stepBytes < maxStepBytes && i < len(s.extents)-1 || ctx.Err() != nil {
			continue
		}
		var lent loan
		l.readAll(ctx, l.config.Store, &lent, planReads(l.config.Store, step))
		l.cache.takeBack(&lent)
		for _, each := range step {
			if each.err != nil {
				damaged(each.err)
			}
		}
		read(stepBytes)
		step, stepBytes = nil, 0
	}
}
