package parquetfile

import (
	"context"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const readBatchRows = 2048

// Read passes all of the file at path to visit, in batches that are valid only during the call.
func Read(ctx context.Context, path string, visit func(arrow.RecordBatch) error) error {
	for rows, err := range read(ctx, path, nil) {
		if err == nil {
			err = visit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Batches yields some columns of the file at path, in batches that are valid
// until the next. A column whose field id the file lacks has Arrow's null type.
func Batches(ctx context.Context, path string, columns []column.Column) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		held := map[string]bool{}
		wanted := make(map[column.FieldID]bool, len(columns))
		for _, c := range columns {
			wanted[c.ID] = true
		}
		choose := func(name string, id column.FieldID) bool {
			held[name] = wanted[id]
			return wanted[id]
		}
		for rows, err := range read(ctx, path, choose) {
			if err == nil {
				rows = arrange(rows, columns, held)
			}
			if !yield(rows, err) {
				return
			}
		}
	}
}

func arrange(rows arrow.RecordBatch, columns []column.Column, held map[string]bool) arrow.RecordBatch {
	fields, arrays := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
	for i, c := range columns {
		if held[c.Name] {
			arrays[i] = rows.Column(rows.Schema().FieldIndices(c.Name)[0])
		} else {
			arrays[i] = array.NewNull(int(rows.NumRows()))
		}
		fields[i] = arrow.Field{Name: c.Name, Type: arrays[i].DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, rows.NumRows())
}

// read yields the columns that choose accepts, or all if it is nil.
func read(ctx context.Context, path string, choose func(string, column.FieldID) bool) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		stored, err := file.OpenParquetFile(path, false)
		if err != nil {
			yield(nil, fmt.Errorf("open %s: %w", path, err))
			return
		}
		defer stored.Close()
		var leaves []int
		for leaf := range stored.MetaData().Schema.NumColumns() {
			if root := stored.MetaData().Schema.ColumnRoot(leaf); choose == nil || choose(root.Name(), column.FieldID(root.FieldID())) {
				leaves = append(leaves, leaf)
			}
		}
		reader, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: readBatchRows}, memory.DefaultAllocator)
		// No batch spans row groups, so their bound on bytes is its bound too.
		for group, more := 0, true; more && err == nil && group < stored.NumRowGroups(); group++ {
			more, err = readGroup(ctx, reader, leaves, group, yield)
		}
		if err != nil {
			yield(nil, fmt.Errorf("read rows from %s: %w", path, err))
		}
	}
}

func readGroup(ctx context.Context, reader *pqarrow.FileReader, leaves []int, group int, yield func(arrow.RecordBatch, error) bool) (more bool, _ error) {
	batches, err := reader.GetRecordReader(ctx, leaves, []int{group})
	if err != nil {
		return false, err
	}
	defer batches.Release()
	for batches.Next() {
		if err := ctx.Err(); err != nil || !yield(batches.RecordBatch(), nil) {
			return false, err
		}
	}
	return true, batches.Err()
}
