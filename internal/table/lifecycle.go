package table

import (
	"context"
	"crypto/rand"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// purgeFiles is how many files of a dropped table one commit releases.
const purgeFiles = 256

func hasTable(t *topic.Topic) bool { return t != nil && t.Settings.TableFormat != "" }

// followTopic is the topic.Observer that makes and drops a topic's table.
func followTopic(ctx context.Context, r catalog.Reader, before, after *topic.Topic, b *catalog.Batch) error {
	switch {
	case hasTable(after) && !hasTable(before):
		return create(ctx, r, after, b)
	case hasTable(before) && !hasTable(after):
		return drop(ctx, r, before.Name, b)
	}
	return nil
}

// create starts a table at the first message that its topic still has.
func create(ctx context.Context, r catalog.Reader, source *topic.Topic, b *catalog.Batch) error {
	bounds, err := log.ReadBounds(ctx, r, source)
	if err != nil {
		return err
	}
	s := state{ID: tableID(rand.Text()), Name: source.Name, Topic: source.ID}
	for _, partition := range bounds {
		start := position{partition.Start, partition.Appended}
		if partition.Start < partition.End {
			start.Appended -= partition.Bytes
		}
		s.Written = append(s.Written, start)
		s.Backfill = append(s.Backfill, partition.End)
	}
	b.Put(s.ID.schemaKey(), codec.Marshal(format, column.Schema{}))
	return s.save(ctx, r, b)
}

// save adds the state, and the hold that goes with it, to b.
func (s state) save(ctx context.Context, r catalog.Reader, b *catalog.Batch) error {
	if offsetsOf(s.Written).reach(s.Backfill) {
		s.Backfill = nil
	}
	b.Check(stateKey(s.Name), s.version)
	b.Put(stateKey(s.Name), codec.Marshal(format, s))
	return log.SetHold(ctx, r, b, s.Topic, s.ID.holdName(), s.held())
}

// drop ends a table, and leaves its files for purge.
func drop(ctx context.Context, r catalog.Reader, name string, b *catalog.Batch) error {
	s, err := readState(ctx, r, name)
	if err != nil {
		return err
	}
	b.Check(stateKey(name), s.version)
	b.Delete(stateKey(name))
	b.Delete(s.ID.schemaKey())
	b.Put(s.ID.droppedKey(), codec.Marshal(format, s.ID))
	return log.DropHold(ctx, r, b, s.Topic, s.ID.holdName())
}

// purge releases the files of dropped tables.
func (t *Tables) purge(ctx context.Context) error {
	for e, err := range catalog.Walk(ctx, t.Catalog, catalog.Prefix(droppedPrefix)) {
		var id tableID
		if err == nil {
			err = decode(e, &id)
		}
		for more := true; more && err == nil; {
			more, err = t.purgeSome(ctx, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tables) purgeSome(ctx context.Context, id tableID) (more bool, err error) {
	_, err = t.Files.Update(ctx, []string{id.droppedKey()}, func(r catalog.Reader, c *files.Change) error {
		some, err := readFiles(ctx, r, id, purgeFiles)
		for _, f := range some {
			f.remove(c)
		}
		if more = len(some) == purgeFiles; !more {
			c.Delete(id.droppedKey())
		}
		return err
	})
	return more, err
}
