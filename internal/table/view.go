package table

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
)

// partBytes is about how much of a tail one thread of a query reads at a time.
const partBytes = 4 << 20

// view is one table as a catalog snapshot has it.
type view struct {
	keeper *keeper
	contents
	tail tail

	tooLong   bool         // the tail is a backlog, and was not captured
	slices    []*log.Slice // the tail
	unchecked []*log.Slice // the part of it for which the schema may not be settled
}

func (t *Tables) view(ctx context.Context, r catalog.Reader, name string) (*view, error) {
	s, tail, err := readTail(ctx, r, name)
	if err != nil {
		return nil, err
	}
	v := &view{keeper: t.keeper(name), tail: tail}
	if v.contents, err = readContents(ctx, r, s.ID); err != nil {
		return nil, err
	}
	// Backpressure keeps a tail near backlogBytes; its queries should not wait as well.
	if _, bytes := tail.size(); bytes > t.backlogBytes()+t.fileInputBytes() {
		v.tooLong = true
		return v, nil
	}
	if v.slices, err = t.Log.Slices(ctx, r, s.Topic, s.withPending(tail.split(partBytes))); err != nil {
		return nil, err
	}
	v.unchecked = v.slices
	if settled := v.keeper.settled.get(v.contents); settled != nil {
		v.unchecked, err = t.Log.Slices(ctx, r, s.Topic, s.withPending(tail.after(settled).split(partBytes)))
	}
	return v, err
}

// tailIsReadable reports whether a query can take the tail from the log.
func (v *view) tailIsReadable(ctx context.Context) (bool, error) {
	if v.tooLong || len(v.unchecked) == 0 {
		return !v.tooLong, nil
	}
	inferrer := expand.NewInferrer(v.schema)
	for m, err := range messages(ctx, v.unchecked) {
		if err != nil {
			return false, err
		}
		if inferrer.Observe(m.Value); inferrer.Changed() {
			return false, nil
		}
	}
	v.keeper.settled.advance(v.contents, v.stable())
	return true, nil
}

// stable returns how far the tail has no open transaction, whose rows may yet need new columns.
func (v *view) stable() offsets {
	ends := v.tail.ends()
	for _, s := range v.slices {
		for _, r := range s.Undecided(s.To) {
			ends[r.Partition] = min(ends[r.Partition], r.From)
		}
	}
	return ends
}

// writeOut returns once the view's whole tail is in files, or the table is gone.
func (v *view) writeOut(ctx context.Context) error {
	k := v.keeper
	for {
		done, err := k.writeOut(ctx, v.id, v.tail.ends(), k.tables.fileInputBytes())
		if done || errors.Is(err, errNoTable) {
			return nil
		}
		if err != nil {
			rows, _ := v.tail.size()
			return fmt.Errorf("table %s must write out %d messages before it can be queried (topics.%[1]s has them all): %[3]w", k.name, rows, err)
		}
	}
}

// source returns the view's files, which lie at paths, and its tail.
func (v *view) source(paths map[files.ID]string) *Source {
	source := &Source{Schema: column.ArrowSchema(v.schema.Columns()), Files: v.fileGroups(paths)}
	for slices := v.slices; len(slices) > 0; {
		count := 0
		for bytes := int64(0); count < len(slices) && bytes < partBytes/2; count++ {
			bytes += slices[count].Bytes()
		}
		source.Tail = append(source.Tail, newPart(v.schema, slices[:count]))
		slices = slices[count:]
	}
	return source
}

func (v *view) fileGroups(paths map[files.ID]string) []FileGroup {
	var groups []FileGroup
	byVersion := map[int]int{}
	for _, f := range v.files {
		if _, found := byVersion[f.SchemaVersion]; !found {
			byVersion[f.SchemaVersion] = len(groups)
			groups = append(groups, FileGroup{Columns: columnNames(v.schema.Fields[:f.Fields])})
		}
		group := &groups[byVersion[f.SchemaVersion]]
		group.Paths = append(group.Paths, paths[f.File.ID])
	}
	return groups
}

func columnNames(fields []column.Column) (names []string) {
	for _, c := range (column.Schema{Fields: fields}).Columns() {
		names = append(names, c.Name)
	}
	return names
}

func newPart(schema column.Schema, slices []*log.Slice) Part {
	return func(ctx context.Context, indexes []int) iter.Seq2[arrow.RecordBatch, error] {
		all, columns := schema.Columns(), make([]column.Column, len(indexes))
		for i, index := range indexes {
			columns[i] = all[index]
		}
		return expand.Batches(ctx, schema, columns, messages(ctx, slices))
	}
}
