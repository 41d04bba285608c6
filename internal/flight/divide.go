package flight

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// maxBatchBytes keeps a batch well within the 4 MiB that gRPC's clients accept by default.
const maxBatchBytes = 3 << 20

// divided yields the same rows in batches of at most maxBatchBytes, or of one row. The caller releases them.
func divided(batches iter.Seq[arrow.RecordBatch]) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		batches(func(rows arrow.RecordBatch) bool { return divide(rows, yield) })
	}
}

func divide(rows arrow.RecordBatch, yield func(arrow.RecordBatch) bool) bool {
	count := rows.NumRows()
	if count < 2 || !isTooLarge(rows) || hasUnion(rows.Schema().Fields()) {
		return yield(rows)
	}
	defer rows.Release()
	return divide(rows.NewSlice(0, count/2), yield) && divide(rows.NewSlice(count/2, count), yield)
}

// hasUnion finds the type whose slices make arrow-go 18.9's writer panic.
func hasUnion(fields []arrow.Field) bool {
	return slices.ContainsFunc(fields, func(f arrow.Field) bool {
		nested, isNested := f.Type.(arrow.NestedType)
		return arrow.IsUnion(f.Type.ID()) || isNested && hasUnion(nested.Fields())
	})
}

func isTooLarge(rows arrow.RecordBatch) bool {
	payload, err := ipc.GetRecordBatchPayload(rows)
	if err != nil {
		return false // the writer will say why it cannot be sent
	}
	defer payload.Release()
	var sent byteCount
	return payload.SerializeBody(&sent) == nil && sent > maxBatchBytes
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}
