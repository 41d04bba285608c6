package log

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// maxBlockExtents keeps a block quick to read for the sake of one extent.
	maxBlockExtents = 4096
	maxFoldedSpans  = 128 // of one partition in one commit
)

// folding is the plan to fold some of a partition's spans.
type folding struct {
	from   Offset // the head's foldFrom when the plan was made
	seen   []span // every span from there on that the plan rests on
	groups []spanGroup
}

// spanGroup is consecutive spans that become one.
type spanGroup struct {
	spans   []span
	extents []extent
	block   block
}

// fold moves the partitions' extents from the catalog to one new index file. It moves no data.
func (l *Log) fold(ctx context.Context, ps []*partition) error {
	heads, err := headsOf(ctx, l.config.Catalog, ps, true)
	if err != nil {
		return err
	}
	plans := map[*partition]*folding{}
	var blocks []byte
	for i, p := range ps {
		if plans[p], err = l.planFolding(ctx, p.Partition, heads[i].foldFrom); err != nil {
			return err
		}
		for j := range plans[p].groups {
			g := &plans[p].groups[j]
			data := encodeBlock(g.extents)
			g.block = block{location{position: int64(len(blocks))}, int64(len(data)), crc32.Checksum(data, castagnoli)}
			blocks = append(blocks, data...)
		}
	}
	file, err := l.config.Files.Write(ctx, files.Index, func(w io.Writer) error {
		_, err := w.Write(blocks)
		return err
	})
	if err != nil {
		return fmt.Errorf("fold the index: %w", err)
	}
	used := false
	err = l.edit(ctx, ps, func(e *edit) error {
		err := plans[e.partition].apply(ctx, e, file)
		used = used && e.partition != ps[0] || e.changed && len(plans[e.partition].groups) > 0
		return err
	})
	if err != nil || !used {
		l.config.Files.Discard(file)
	}
	return err
}

func (l *Log) planFolding(ctx context.Context, p Partition, from Offset) (*folding, error) {
	f := &folding{from: from}
	joinable := false
	for s, err := range storedSpans(ctx, l.config.Catalog, p, from) {
		if err != nil {
			return nil, err
		}
		if f.seen = append(f.seen, s); !s.folded() {
			if !joinable {
				f.groups = append(f.groups, spanGroup{})
			}
			g := &f.groups[len(f.groups)-1]
			g.spans, g.extents = append(g.spans, s), append(g.extents, s.extents...)
		}
		joinable = !s.folded() && len(f.groups[len(f.groups)-1].extents) < maxBlockExtents
		if len(f.seen) == maxFoldedSpans {
			break
		}
	}
	return f, nil
}

// apply carries out the plan, unless the spans have changed since it was made.
func (f *folding) apply(ctx context.Context, e *edit, file files.File) error {
	if len(f.seen) == 0 || e.head.foldFrom != f.from {
		return nil
	}
	keys := e.spansFrom(f.from)
	keys.Limit = len(f.seen)
	entries, err := e.reader.Scan(ctx, keys)
	if err != nil || !slices.EqualFunc(entries, f.seen, sameSpan) {
		return err
	}
	for _, g := range f.groups {
		g.block.file = file.ID
		last := len(g.spans) - 1
		for _, s := range g.spans[:last] {
			e.replace(s, span{})
		}
		e.replace(g.spans[last], newSpan(g.extents).foldedInto(g.block))
		e.change.AddPart(file, g.block.bytes)
	}
	e.head.foldFrom, e.changed = f.seen[len(f.seen)-1].end, true
	return nil
}

func sameSpan(stored catalog.Entry, s span) bool {
	return stored.Version == s.version && stored.Key == partitionOf(stored.Key).spanKey(s.end)
}
