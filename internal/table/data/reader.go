package data

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/table/order"
)

// conversionLimits are for a session that streams one file. One thread keeps its rows in order.
var conversionLimits = duck.Limits{MemoryBytes: 1 << 30, Threads: 1}

// Read yields the rows of a file, which lies at path, with the shape's columns.
func (s *Shape) Read(ctx context.Context, f File, path string) order.Rows {
	group := s.Group(f.SchemaVersion)
	if len(group.Computed) == 0 {
		return parquetfile.Batches(ctx, path, s.Columns)
	}
	group.Paths = []string{path}
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := s.convert(ctx, group, yield); err != nil {
			yield(nil, fmt.Errorf("convert %s to the table's new types: %w", f.Stored.Name(), err))
		}
	}
}

// convert has DuckDB do it, so that rewriting a file changes nothing that a query sees.
func (s *Shape) convert(ctx context.Context, group duck.FileGroup, yield func(arrow.RecordBatch, error) bool) error {
	session, err := duck.Open(ctx, conversionLimits)
	if err != nil {
		return err
	}
	defer session.Close()
	view := duck.View{Schema: "old", Name: "file", Columns: column.ArrowSchema(s.Columns), Files: []duck.FileGroup{group}}
	if err := session.Confine(view.Schema, []duck.View{view}); err != nil {
		return err
	}
	rows, err := session.Query("FROM file")
	if err != nil {
		return err
	}
	defer rows.Close()
	for batch, err := range rows.Batches(view.Columns) {
		if err != nil || !yield(batch, nil) {
			return err
		}
	}
	return nil
}

// Group says how to read files that were written under a version of the schema. It has no paths.
func (s *Shape) Group(version int) (group duck.FileGroup) {
	var changed []conversion
	for _, c := range s.Columns {
		if then, held := c.At(version); held {
			if group.Columns = append(group.Columns, c.Name); then.ID != c.ID || !then.Type.Equal(c.Type) || retypedSince(c, version) {
				changed = append(changed, conversion{c.Name, then.Type, c.Type})
			}
		}
	}
	if len(changed) > 0 {
		group.Computed = convertAll(changed)
	}
	return group
}

// Only yields those of the rows that keep accepts.
func Only(rows order.Rows, keep func(batch arrow.RecordBatch, row int) bool) order.Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var refs []order.Ref
		for batch, err := range rows {
			if err != nil {
				yield(nil, err)
				return
			}
			refs = slices.Grow(refs[:0], int(batch.NumRows()))
			for row := range int(batch.NumRows()) {
				if keep(batch, row) {
					refs = append(refs, order.Ref{Row: int32(row)})
				}
			}
			if len(refs) == 0 {
				continue
			}
			if len(refs) < int(batch.NumRows()) {
				batch = order.Gather([]arrow.RecordBatch{batch}, refs)
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}
