package parquetfile

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const readBatchRows = 2048

// Read passes the rows of the file at path to visit, in batches that are valid
// only during the call.
func Read(ctx context.Context, path string, visit func(arrow.RecordBatch) error) error {
	stored, err := file.OpenParquetFile(path, false)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	defer stored.Close()
	reader, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: readBatchRows}, memory.DefaultAllocator)
	// No batch spans row groups, so their bound on bytes is its bound too.
	for group := 0; err == nil && group < stored.NumRowGroups(); group++ {
		err = readGroup(ctx, reader, group, visit)
	}
	if err != nil {
		return fmt.Errorf("copy rows from %s: %w", path, err)
	}
	return nil
}

func readGroup(ctx context.Context, reader *pqarrow.FileReader, group int, visit func(arrow.RecordBatch) error) error {
	batches, err := reader.GetRecordReader(ctx, nil, []int{group})
	if err != nil {
		return err
	}
	defer batches.Release()
	for batches.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(batches.RecordBatch()); err != nil {
			return err
		}
	}
	return batches.Err()
}
