package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table/data"
)

// Alteration is a change to a table, made whole or not at all. What is nil or empty stays as it is.
type Alteration struct {
	// Drop names columns. Add and Retype list them as for column.ParseColumns. They apply in that order.
	Drop        []string
	Add, Retype string
	// Require and Unrequire name the columns that a message must have, or no longer must.
	Require, Unrequire []string

	SortBy, PartitionBy *[]string
	Retention           *time.Duration
	Reject              *bool
	// Schema replaces the table's schema file, and Message the name that goes with it.
	Schema, Message *string
}

func (a Alteration) changesRows() bool {
	return len(a.Drop)+len(a.Add)+len(a.Retype)+len(a.Require)+len(a.Unrequire) > 0 || a.Schema != nil || a.Message != nil
}

// Alter changes a table while it runs. The messages acknowledged before the call
// become rows as they would have, unless the table is paused or backfilling.
func (t *Tables) Alter(ctx context.Context, name string, a Alteration) error {
	before, err := readState(ctx, t.Catalog, name)
	if err == nil && a.changesRows() && !before.Paused && before.Backfill == nil {
		err = t.keeper(name).flush(ctx, "")
	}
	if err != nil {
		return err
	}
	d, err := readDefinition(ctx, t.Catalog, before.ID)
	if err != nil {
		return err
	}
	// These checks are too slow to be made while a commit waits.
	if err := t.checkAlteration(ctx, d, a); err != nil {
		return invalid(err)
	}
	err = t.define(ctx, name, func(s stage) error {
		current, d, err := readTable(ctx, s, name)
		if err == nil {
			err = invalid(a.apply(&d))
		}
		if err != nil {
			return err
		}
		return s.save(ctx, current, d)
	})
	t.keeper(name).gate.reset()
	return err
}

func (t *Tables) checkAlteration(ctx context.Context, d Definition, a Alteration) error {
	before := d.Schema
	if err := a.apply(&d); err != nil {
		return err
	}
	for _, c := range d.Schema.Fields {
		if then, existed := c.At(before.Version); existed && !then.Type.Equal(c.Type) {
			if err := data.CheckRetype(ctx, then, c.Type); err != nil {
				return err
			}
		}
	}
	return t.check(d)
}

func (a Alteration) apply(d *Definition) error {
	if a.SortBy != nil {
		d.sortBy(*a.SortBy)
	}
	if a.PartitionBy != nil {
		if err := d.partitionBy(*a.PartitionBy); err != nil {
			return err
		}
	}
	set(&d.Retention, a.Retention)
	set(&d.Reject, a.Reject)
	set(&d.Encoding.Schema, a.Schema)
	set(&d.Encoding.Message, a.Message)
	if err := a.editColumns(d); err != nil {
		return err
	}
	return d.Check()
}

func set[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

func (a Alteration) editColumns(d *Definition) error {
	added, addErr := parseColumns(a.Add)
	retyped, retypeErr := parseColumns(a.Retype)
	err := errors.Join(addErr, retypeErr)
	edit := func(next column.Schema, failure error) {
		if err == nil {
			d.Schema, err = next, failure
		}
	}
	for _, name := range a.Drop {
		if d.Uses(name) {
			return fmt.Errorf("the table is sorted or partitioned by %s; change that too, or first", name)
		}
		edit(d.Schema.Drop(name))
	}
	if added != nil {
		edit(d.Schema.Add(added...))
	}
	for _, c := range retyped {
		if !c.ByName || c.Required {
			return fmt.Errorf("column %s: retyping takes only a name and a type", c.Name)
		}
		edit(d.Schema.Retype(c.Name, c.Type))
	}
	for _, name := range a.Require {
		edit(d.Schema.Require(name, true))
	}
	for _, name := range a.Unrequire {
		edit(d.Schema.Require(name, false))
	}
	return err
}

func parseColumns(text string) ([]column.Column, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	return column.ParseColumns(text)
}

// Pause stops a table's write-outs and merges. Its topic keeps the messages that it has yet to write out.
func (t *Tables) Pause(ctx context.Context, name string) error { return t.setPaused(ctx, name, true) }

// Resume undoes Pause. Producers are not slowed while the table catches up.
func (t *Tables) Resume(ctx context.Context, name string) error { return t.setPaused(ctx, name, false) }

func (t *Tables) setPaused(ctx context.Context, name string, paused bool) error {
	return t.define(ctx, name, func(s stage) error {
		next, behind, err := readTail(ctx, s, name)
		if err != nil || next.Paused == paused {
			return err
		}
		if next.Paused = paused; !paused {
			next.backfill(behind)
		}
		return next.save(ctx, s, s.batch)
	})
}
