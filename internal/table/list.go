package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/topic"
)

// Info describes a table.
type Info struct {
	Name string
	// Topic is the name of the topic that the table expands.
	Topic string
	Definition
	Paused bool

	// Rows counts the TailRows too, except in a table of latest rows, where each may replace another.
	Rows int64
	// Bytes and Files count what is written out. Outdated files await a rewrite.
	Bytes           int64
	Files, Outdated int
	// TailRows counts offsets, and so any transaction markers and aborted messages too.
	TailRows, TailBytes int64
	// Misfits counts the rows with an _error: from Describe all of them, and from List those in files.
	Misfits int64
	// Sortedness is nil for a table with no sort key.
	Sortedness *data.Sortedness
	// A table that is catching up has written out BackfillDone of BackfillRows messages.
	BackfillDone, BackfillRows int64
	// Failure is why the table cannot be written out, if Describe found that it cannot.
	Failure error
}

// Entry names a table and its topic.
type Entry struct {
	Name  string
	Topic topic.ID
}

// Entries returns every table, in order of name, but for the copies of topics.
func Entries(ctx context.Context, r catalog.Reader) ([]Entry, error) {
	records, err := r.Scan(ctx, catalog.Prefix(membersPrefix))
	var entries []Entry
	for _, e := range records {
		var record membersRecord
		if err := unmarshal(e, &record); err != nil {
			return nil, err
		}
		for name := range record.Tables {
			if !isCopy(name) {
				entries = append(entries, Entry{name, record.Topic})
			}
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// Files passes each file of every table, and of every topic's copy, to found.
func Files(ctx context.Context, r catalog.Reader, found func(table string, f files.File)) error {
	states, err := catalog.ReadAll[state](ctx, r, catalog.Prefix(statePrefix), format)
	for i := 0; err == nil && i < len(states); i++ {
		var all []data.File
		all, err = readFiles(ctx, r, states[i].ID, 0)
		for _, f := range all {
			found(states[i].Name, f.Stored)
		}
	}
	return err
}

// Failure returns why this broker's last write-out of a table failed, if it did.
func (t *Tables) Failure(name string) error {
	if last := t.keeper(name).failure.Load(); last != nil {
		return *last
	}
	return nil
}

// TopicOf returns the topic that a table expands.
func (t *Tables) TopicOf(ctx context.Context, name string) (*topic.Topic, error) {
	if isCopy(name) {
		return nil, unknown(name)
	}
	s, err := readState(ctx, t.Catalog, name)
	if err != nil {
		return nil, err
	}
	source, err := t.Topics.GetByID(ctx, s.Topic)
	if errors.Is(err, topic.ErrUnknown) {
		return nil, unknown(name)
	}
	return source, err
}

// List describes every table, in order of name. r should be a snapshot. A
// column that only the tail needs is listed once the tail is written out.
func List(ctx context.Context, r catalog.Reader) ([]Info, error) {
	entries, err := Entries(ctx, r)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(entries))
	for i, e := range entries {
		c, err := ReadContents(ctx, r, e.Name)
		if err == nil {
			infos[i], err = describe(ctx, r, c)
		}
		if err != nil {
			return nil, fmt.Errorf("describe table %s: %w", e.Name, err)
		}
	}
	return infos, nil
}

func describe(ctx context.Context, r catalog.Reader, c Contents) (Info, error) {
	s, shape := c.state, c.Shape()
	source, err := topic.Read(ctx, r, s.Topic)
	if err != nil {
		return Info{}, err
	}
	t, err := s.tail(ctx, r)
	info := Info{Name: s.Name, Topic: source.Name, Definition: c.Definition, Paused: s.Paused, Files: len(c.Files)}
	if info.TailRows, info.TailBytes = t.size(); !c.Latest {
		info.Rows = info.TailRows
	}
	for _, f := range c.Files {
		info.Rows, info.Bytes, info.Misfits = info.Rows+f.Rows, info.Bytes+f.Stored.Size, info.Misfits+f.Misfits()
		if shape.Outdated(f) {
			info.Outdated++
		}
	}
	if shape.Sorted() {
		info.Sortedness = new(shape.Sortedness(c.Files))
	}
	info.BackfillDone, info.BackfillRows = s.BackfillRows, s.BackfillRows
	for partition, end := range s.Backfill {
		info.BackfillDone -= int64(max(end-offsetsOf(s.Written).at(partition), 0))
	}
	return info, err
}

// Describe is List for one table, with the columns that a query would see now.
// It reads none of the table's files, and does not wait for a backlog.
func (t *Tables) Describe(ctx context.Context, name string) (Info, error) {
	defer t.Files.Pin()()
	v, info, err := t.look(ctx, name)
	if err != nil {
		return info, err
	}
	settled, failure := v.isSettled(ctx)
	if _, bytes := v.tail.size(); failure == nil && !settled && !info.Paused && bytes <= t.TailBytes {
		if failure = v.writeOut(ctx); failure == nil {
			if v, info, err = t.look(ctx, name); err != nil {
				return info, err
			}
			settled, failure = v.isSettled(ctx)
		}
	}
	if settled && !v.Latest {
		var inTail int64
		inTail, failure = v.tailMisfits(ctx)
		info.Misfits += inTail
	}
	info.Failure = cmp.Or(failure, t.Failure(name))
	return info, ctx.Err()
}

// Settle writes out a short tail that needs a new or wider column, so that List has it.
// A table that cannot be written out stays as it is.
func (t *Tables) Settle(ctx context.Context, name string) {
	defer t.Files.Pin()()
	v, err := t.viewOne(ctx, name)
	if err != nil || v.state.Paused {
		return
	}
	if _, bytes := v.tail.size(); bytes <= t.TailBytes {
		if settled, err := v.isSettled(ctx); err == nil && !settled {
			_ = v.writeOut(ctx) // its keeper reports a failure
		}
	}
}

func (t *Tables) look(ctx context.Context, name string) (v *view, info Info, err error) {
	err = t.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		if v, err = t.view(ctx, r, Request{Name: name}); err == nil {
			info, err = describe(ctx, r, v.Contents)
		}
		return err
	})
	return v, info, err
}

func (v *view) tailMisfits(ctx context.Context) (count int64, _ error) {
	reasons := v.shape.Columns[len(v.shape.Columns)-1:]
	for rows, err := range v.format.Batches(ctx, v.Schema, reasons, Messages(ctx, v.slices)) {
		if err != nil {
			return 0, err
		}
		count += column.Misfits(rows)
	}
	return count, nil
}
