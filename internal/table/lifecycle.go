package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

// purgeFiles is how many files of a dropped table one commit releases.
const purgeFiles = 256

// Create makes a table.
func (t *Tables) Create(ctx context.Context, spec Spec) error {
	if err := topic.CheckName(spec.Name); err != nil {
		return refuse(ErrInvalid, "a table is named as a topic is: %v", err)
	}
	listed, err := t.Topics.Get(ctx, spec.Topic)
	if err != nil {
		return err
	}
	d, err := spec.define(listed)
	if err == nil {
		err = t.check(d)
	}
	if err != nil {
		return invalid(err)
	}
	return t.define(ctx, spec.Name, func(s stage) error {
		source, err := s.topic(ctx, listed.ID)
		if err != nil {
			return err
		}
		return s.create(ctx, state{Name: spec.Name}, source, d, spec.FromNow)
	})
}

// Drop ends a table. For one that its topic's table.format made, it unsets that.
func (t *Tables) Drop(ctx context.Context, name string) error {
	found, err := readState(ctx, t.Catalog, name)
	if err != nil {
		return err
	}
	if found.OfConfig {
		if _, err := t.Topics.Alter(ctx, found.Topic, topic.Alteration{Edits: []topic.Edit{{Name: topic.TableFormatConfig}}}); err != nil {
			return err
		}
		return t.roster.refresh(ctx, t.Catalog)
	}
	return t.define(ctx, name, func(s stage) error { return s.drop(ctx, name) })
}

// Rebuild replaces a table's rows with those of the messages that its topic
// still has. Columns that were not declared are found afresh, with new ids.
func (t *Tables) Rebuild(ctx context.Context, name string) error {
	return t.define(ctx, name, func(s stage) error {
		old, d, err := readTable(ctx, s, name)
		if err != nil {
			return err
		}
		source, err := s.topic(ctx, old.Topic)
		if err == nil {
			err = s.drop(ctx, name)
		}
		if err != nil {
			return err
		}
		d.Schema = d.Schema.Next(slices.DeleteFunc(d.Schema.Fields, func(c column.Column) bool { return c.Origin != column.Declared }))
		return s.create(ctx, state{Name: name, OfConfig: old.OfConfig}, source, d, false)
	})
}

// define commits a change to what tables there are, or to the one of that name.
func (t *Tables) define(ctx context.Context, name string, change func(stage) error) error {
	_, err := t.Files.Update(ctx, []string{stateKey(name), rosterKey}, func(r catalog.Reader, c *files.Change) error {
		return change(stage{r, &c.Batch})
	})
	if err != nil {
		return err
	}
	t.keeper(name).wake()
	return t.roster.refresh(ctx, t.Catalog)
}

// followTopic is the topic.Observer that keeps a table for each table.format, and none for a deleted topic.
func (t *Tables) followTopic(ctx context.Context, r catalog.Reader, before, after *topic.Topic, b *catalog.Batch) error {
	s := stage{r, b}
	if after == nil {
		return s.dropAll(ctx, before.ID)
	}
	if err := s.followCopy(ctx, before, after); err != nil {
		return err
	}
	if formatOf(before) == formatOf(after) {
		return nil
	}
	if formatOf(before) != "" {
		if err := s.drop(ctx, before.Name); err != nil || formatOf(after) == "" {
			return err
		}
	}
	d, err := Spec{}.define(after)
	if err == nil {
		err = invalid(t.check(d))
	}
	if err == nil {
		err = s.create(ctx, state{Name: after.Name, OfConfig: true}, after, d, false)
	}
	if errors.Is(err, ErrExists) || errors.Is(err, ErrInvalid) {
		return fmt.Errorf("%w: %s cannot make a table: %w", topic.ErrInvalidConfig, topic.TableFormatConfig, err)
	}
	return err
}

func formatOf(t *topic.Topic) string {
	if t == nil {
		return ""
	}
	return t.Settings.TableFormat
}

// purge releases the files of dropped tables.
func (t *Tables) purge(ctx context.Context) error {
	for e, err := range catalog.Walk(ctx, t.Catalog, catalog.Prefix(droppedPrefix)) {
		var id tableID
		if err == nil {
			err = unmarshal(e, &id)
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
		if more = len(some) == purgeFiles; !more {
			c.Delete(id.droppedKey())
		}
		if err != nil {
			return err
		}
		if err = removeFiles(ctx, r, c, id, some); errors.Is(err, errOvertaken) {
			return catalog.ErrConflict
		}
		return err
	})
	return more, err
}
