package log

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

// relocate copies extents to a new segment, partition by partition, and points the index to the copies.
func (l *Log) relocate(ctx context.Context, from source, moving map[Partition][]extent) error {
	if len(moving) == 0 {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(moving), Partition.Compare)
	var out copier
	file, err := l.config.Files.Write(ctx, files.Segment, func(w io.Writer) error {
		out = copier{log: l, from: from, to: w, positions: map[location]int64{}}
		for _, p := range names {
			if err := out.copy(ctx, moving[p]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("rewrite segments: %w", err)
	}
	// The copy stays open until the last commit, or it could die between two of them.
	defer l.sink.sealLater(&segment{id: file.ID, size: file.Size})
	for some := range slices.Chunk(l.partitions.named(names), partitionsPerCommit) {
		err := l.edit(ctx, some, func(e *edit) error { return l.repoint(ctx, e, moving[e.Partition], file, out.positions) })
		if err != nil {
			return fmt.Errorf("rewrite segments: %w", err)
		}
	}
	return out.unreadable
}

// copier writes extents one after another, and notes where each went.
type copier struct {
	log        *Log
	from       source
	to         io.Writer
	written    int64
	positions  map[location]int64
	unreadable error // of an extent that stays where it is
}

func (c *copier) copy(ctx context.Context, extents []extent) error {
	var lent loan
	defer c.log.cache.takeBack(&lent)
	for len(extents) > 0 {
		var loads []*load
		for bytes := int64(0); len(extents) > 0 && bytes < maxStepBytes; extents = extents[1:] {
			loads, bytes = append(loads, &load{extent: extents[0]}), bytes+extents[0].bytes
		}
		c.log.cache.takeBack(&lent)
		c.log.readAll(ctx, c.from, &lent, planReads(c.from, loads))
		for _, each := range loads {
			if each.err != nil {
				c.unreadable = each.err
				continue
			}
			if err := batch.WriteInPieces(c.to, each.data); err != nil {
				return err
			}
			c.positions[each.location], c.written = c.written, c.written+each.bytes
		}
	}
	return ctx.Err()
}

// repoint moves to the copy whichever of the extents the partition still has.
func (l *Log) repoint(ctx context.Context, e *edit, moved []extent, to files.File, positions map[location]int64) error {
	if e.head.version == catalog.Absent {
		return nil // its topic is being purged
	}
	for s, err := range allSpans(ctx, e.reader, e.Partition, e.head, moved[0].base) {
		if err != nil {
			return err
		}
		for len(moved) > 0 && moved[0].end <= s.base {
			moved = moved[1:]
		}
		if len(moved) == 0 {
			break
		}
		if moved[0].base >= s.end {
			continue
		}
		extents, err := l.extentsFrom(ctx, s, s.base)
		if err != nil {
			return err
		}
		extents = slices.Clone(extents)
		for i, old := range extents {
			if position, copied := positions[old.location]; copied {
				e.change.Release(old.file, old.bytes)
				e.change.Extend(to.ID, to.Size, old.bytes)
				extents[i].location = location{to.ID, position}
			}
		}
		e.replace(s, newSpan(extents))
	}
	return nil
}
