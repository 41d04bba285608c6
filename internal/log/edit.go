package log

import (
	"context"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

// Appends wait for every other commit, so upkeep keeps its own short.
const (
	partitionsPerCommit = 32
	keysPerCommit       = 512
)

// edit is a change to one partition's index other than an append.
type edit struct {
	*partition
	head    *head // a copy to change
	changed bool

	reader catalog.Reader
	change *files.Change
}

// edit commits what decide does to each of the partitions, all or none.
func (l *Log) edit(ctx context.Context, ps []*partition, decide func(*edit) error) error {
	return l.editWith(ctx, ps, nil, func(catalog.Reader, *files.Change) error { return nil }, decide)
}

// editWith is edit, in one commit with what also decides from the lock keys.
func (l *Log) editWith(ctx context.Context, ps []*partition, lock []string, also files.Decide, decide func(*edit) error) error {
	var edits []*edit
	version, err := l.config.Files.Update(ctx, append(headKeys(ps), lock...), func(r catalog.Reader, c *files.Change) error {
		if err := also(r, c); err != nil {
			return err
		}
		heads, err := headsOf(ctx, r, ps, true)
		if err != nil {
			return err
		}
		edits = edits[:0]
		for i, p := range ps {
			e := &edit{partition: p, head: heads[i].clone(), reader: r, change: c}
			if err := decide(e); err != nil {
				return err
			}
			if e.changed {
				c.Check(p.key, e.head.version)
				e.head.save(&c.Batch, p)
				edits = append(edits, e)
			}
		}
		return nil
	})
	for _, e := range edits {
		if e.head.version = version; err == nil {
			e.see(e.head)
		} else {
			e.forget()
		}
	}
	return err
}

func headKeys(ps []*partition) []string {
	keys := make([]string, len(ps))
	for i, p := range ps {
		keys[i] = p.key
	}
	return keys
}

// insert adds a span where there is none.
func (e *edit) insert(s span) {
	e.head.unfolded, e.head.foldFrom, e.changed = e.head.unfolded+len(s.extents), min(e.head.foldFrom, s.base), true
	e.change.Put(e.spanKey(s.end), s.encode())
}

// replace puts next in the place of a span from allSpans. The zero span leaves nothing there.
// It does not account for the segments' bytes.
func (e *edit) replace(old, next span) {
	e.changed = true
	if old.version == catalog.Absent {
		e.head.extents = next.extents
		return
	}
	if old.folded() && old.block != next.block {
		e.change.Release(old.block.file, old.block.bytes)
	}
	e.head.unfolded += len(next.extents) - len(old.extents)
	if len(next.extents) > 0 {
		e.head.foldFrom = min(e.head.foldFrom, next.base)
	}
	if next.end != old.end {
		e.change.Delete(e.spanKey(old.end))
	}
	if next.bytes > 0 {
		e.change.Put(e.spanKey(next.end), next.encode())
	}
}
