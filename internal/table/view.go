package table

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/filter"
	"github.com/penstock-io/penstock/internal/table/latest"
)

// partBytes is about how much of a tail one thread of a query reads at a time.
const partBytes = 4 << 20

// view is one table as a catalog snapshot has it.
type view struct {
	keeper *keeper
	Contents
	shape  *data.Shape
	format expand.Format
	tail   tail

	tooLong   bool         // the tail is a backlog, and was not captured
	slices    []*log.Slice // the tail
	unchecked []*log.Slice // the part of it for which the schema may not be settled

	// A table of latest rows has these too.
	overtaking []*log.Slice
	changes    *latest.Changes // once the tail is known to be readable
}

func (t *Tables) view(ctx context.Context, r catalog.Reader, request Request) (*view, error) {
	c, err := ReadContents(ctx, r, request.Name)
	if err != nil {
		return nil, err
	}
	v := &view{keeper: t.keeper(request.Name), Contents: c, shape: c.Shape()}
	if request.FilesOnly {
		return v, nil
	}
	if v.format, err = v.keeper.format(c.Encoding); err != nil {
		return nil, err
	}
	if v.tail, err = c.state.tail(ctx, r); err != nil {
		return nil, err
	}
	// Backpressure keeps a tail near backlogBytes; its queries should not wait as well.
	if _, bytes := v.tail.size(); bytes > t.backlogBytes()+t.fileInputBytes() {
		v.tooLong = true
		return v, nil
	}
	return v, v.captureTail(ctx, r)
}

func (v *view) captureTail(ctx context.Context, r catalog.Reader) (err error) {
	t, s := v.keeper.tables, v.state
	if v.slices, err = t.Log.Slices(ctx, r, s.Topic, s.withPending(v.tail.split(partBytes))); err != nil {
		return err
	}
	v.unchecked = v.slices
	if settled := v.keeper.settled.get(v.Contents); settled != nil {
		v.unchecked, err = t.Log.Slices(ctx, r, s.Topic, s.withPending(v.tail.after(settled).split(partBytes)))
	}
	if err == nil && v.Latest {
		v.overtaking, err = t.overtaking(ctx, r, s, v.slices)
	}
	return err
}

// tailIsReadable reports whether a query can take the tail from the log.
func (v *view) tailIsReadable(ctx context.Context) (bool, error) {
	if settled, err := v.isSettled(ctx); err != nil || !settled || !v.Latest || len(v.slices) == 0 {
		return settled, err
	}
	v.changes = new(latest.Changes)
	rows := v.format.Batches(ctx, v.Schema, latest.With(v.shape.Columns[:data.LogColumns]), Messages(ctx, v.slices))
	err := gather(ctx, v.changes, rows, v.overtaking)
	// Only a write-out looks up the values that placeholders stand for.
	return !v.changes.HasPlaceholders(), err
}

// isSettled reports whether the tail was captured, and needs no new or wider column.
func (v *view) isSettled(ctx context.Context) (bool, error) {
	if v.tooLong || len(v.unchecked) == 0 {
		return !v.tooLong, nil
	}
	inferrer := v.format.NewInferrer(v.Schema)
	for m, err := range Messages(ctx, v.unchecked) {
		if err == nil {
			err = inferrer.ObserveMessage(ctx, m)
		}
		if err != nil || inferrer.Changed() {
			return false, err
		}
	}
	if !inferrer.Provisional() {
		v.keeper.settled.advance(v.Contents, v.stable())
	}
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
	err := k.reach(ctx, demand{id: v.state.ID, target: v.tail.ends(), inputBytes: k.tables.fileInputBytes()})
	if err != nil {
		rows, _ := v.tail.size()
		source := "its topic"
		if t, err := k.tables.Topics.GetByID(ctx, v.state.Topic); err == nil {
			source = "topics." + t.Name
		}
		return fmt.Errorf("table %s must write out %d messages before it can be queried (%s has them all): %w", k.name, rows, source, err)
	}
	return nil
}

// prune leaves only the files that may have a row that is wanted.
func (v *view) prune(filterFor func([]column.Column) filter.Filter) {
	if filterFor != nil && len(v.Files) > 0 {
		wants := filterFor(v.shape.Columns)
		v.Files = slices.DeleteFunc(v.Files, func(f data.File) bool { return !wants(v.shape.Describe(f)) })
	}
}

// source returns the view's files, which lie at paths, and its tail.
func (v *view) source(paths map[files.ID]string) *Source {
	rows := duck.View{Columns: column.ArrowSchema(v.shape.Columns), Files: v.fileGroups(paths)}
	for slices := v.slices; len(slices) > 0; {
		count := 0
		for bytes := int64(0); count < len(slices) && bytes < partBytes/2; count++ {
			bytes += slices[count].Bytes()
		}
		rows.Parts = append(rows.Parts, v.part(slices[:count]))
		slices = slices[count:]
	}
	rows.PartRows, _ = v.tail.size()
	if v.changes != nil {
		keys := column.ArrowSchema(v.shape.Columns[data.KeyBytesColumn:][:1])
		rows.Hidden = &duck.View{Columns: keys, PartRows: rows.PartRows, Parts: []duck.Part{
			func(context.Context, []int) iter.Seq2[arrow.RecordBatch, error] { return v.changes.Keys(keys) },
		}}
	}
	return &Source{View: rows, Columns: v.shape.Columns, Topic: v.state.Topic, Inserted: v.state.Inserted, contents: v.Contents}
}

func (v *view) fileGroups(paths map[files.ID]string) []duck.FileGroup {
	var groups []duck.FileGroup
	byVersion := map[int]int{}
	for _, f := range v.Files {
		if _, found := byVersion[f.SchemaVersion]; !found {
			byVersion[f.SchemaVersion] = len(groups)
			groups = append(groups, v.shape.Group(f.SchemaVersion))
		}
		group := &groups[byVersion[f.SchemaVersion]]
		group.Paths = append(group.Paths, paths[f.Stored.ID])
	}
	return groups
}

func (v *view) part(slices []*log.Slice) duck.Part {
	return func(ctx context.Context, indexes []int) iter.Seq2[arrow.RecordBatch, error] {
		columns := make([]column.Column, len(indexes))
		for i, index := range indexes {
			columns[i] = v.shape.Columns[index]
		}
		return v.format.Batches(ctx, v.Schema, columns, v.shown(Messages(ctx, slices)))
	}
}

// shown leaves out the messages that are no longer, or never were, the rows of their keys.
func (v *view) shown(all iter.Seq2[*column.Message, error]) iter.Seq2[*column.Message, error] {
	if v.changes == nil {
		return all
	}
	return func(yield func(*column.Message, error) bool) {
		for m, err := range all {
			if (err != nil || v.changes.Shows(m)) && !yield(m, err) {
				return
			}
		}
	}
}
