package duck

import (
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	api "github.com/duckdb/duckdb-go-bindings"
)

// maxBatchBytes ends a batch of large rows early.
const maxBatchBytes = 16 << 20

// Batches yields the rest of a result in Arrow's layout. Its columns must have
// the types that a View with that schema would give them.
func (r *Rows) Batches(schema *arrow.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := r.expect(schema); err != nil {
			yield(nil, err)
			return
		}
		builder, bytes := array.NewRecordBuilder(memory.DefaultAllocator, schema), 0
		for r.Next() {
			for i, column := range r.readers {
				bytes += column.appendArrow(builder.Field(i), r.row)
			}
			if r.Buffered() && bytes < maxBatchBytes {
				continue
			}
			if bytes = 0; !yield(builder.NewRecordBatch(), nil) {
				return
			}
		}
		if err := r.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// expect checks the types, since a mismatch would read outside DuckDB's buffers.
func (r *Rows) expect(schema *arrow.Schema) error {
	wanted, err := describeFields(schema.Fields())
	if err == nil && len(wanted) != len(r.columns) {
		err = fmt.Errorf("%w: a result has %d columns; want %d", ErrInternal, len(r.columns), len(wanted))
	}
	for i := 0; err == nil && i < len(wanted); i++ {
		if r.columns[i].Type != wanted[i].Type {
			err = fmt.Errorf("%w: column %s of a result is %s; want %s", ErrInternal, wanted[i].Name, r.columns[i].Type, wanted[i].Type)
		}
	}
	return err
}

// appendArrow returns about how many bytes it has appended.
func (r *reader) appendArrow(to array.Builder, row int) int {
	if r.isNull(row) {
		to.AppendNull()
		return 0
	}
	switch to := to.(type) {
	case *array.BooleanBuilder:
		to.Append(*at[bool](r, row))
	case *array.Int32Builder:
		to.Append(int32(r.whole(r.id, row).LowBits()))
	case *array.Int64Builder:
		to.Append(*at[int64](r, row))
	case *array.Float32Builder:
		to.Append(*at[float32](r, row))
	case *array.Float64Builder:
		to.Append(*at[float64](r, row))
	case *array.Date32Builder:
		to.Append(*at[arrow.Date32](r, row))
	case *array.Time64Builder:
		to.Append(*at[arrow.Time64](r, row))
	case *array.TimestampBuilder:
		to.Append(*at[arrow.Timestamp](r, row))
	case *array.Decimal128Builder:
		if r.id == api.TypeDecimal {
			to.Append(r.whole(r.storage, row))
		} else {
			to.Append(r.whole(r.id, row))
		}
	case *array.FixedSizeBinaryBuilder:
		to.Append(at[int128](r, row).uuid())
	case *array.StringBuilder:
		return r.appendBytes(to.BinaryBuilder, row)
	case *array.BinaryBuilder:
		return r.appendBytes(to, row)
	case *array.StructBuilder:
		to.Append(true)
		return appendFields(r.children, to.FieldBuilder, row)
	case array.ListLikeBuilder:
		return r.appendList(to, row)
	}
	return 8
}

func (r *reader) appendBytes(to *array.BinaryBuilder, row int) int {
	bytes := at[duckString](r, row).bytes()
	to.Append(bytes)
	return len(bytes)
}

func appendFields(members []*reader, builder func(int) array.Builder, row int) (bytes int) {
	for i, member := range members {
		bytes += member.appendArrow(builder(i), row)
	}
	return bytes
}

func (r *reader) appendList(to array.ListLikeBuilder, row int) (bytes int) {
	entry := r.entry(row)
	to.Append(true)
	for i := range entry.length {
		bytes += r.children[0].appendArrow(to.ValueBuilder(), int(entry.offset+i))
	}
	return bytes
}

// whole reads an integer that is stored as the given type.
func (r *reader) whole(stored api.Type, row int) decimal128.Num {
	switch stored {
	case api.TypeTinyInt:
		return decimal128.FromI64(int64(*at[int8](r, row)))
	case api.TypeSmallInt:
		return decimal128.FromI64(int64(*at[int16](r, row)))
	case api.TypeInteger:
		return decimal128.FromI64(int64(*at[int32](r, row)))
	case api.TypeBigInt:
		return decimal128.FromI64(*at[int64](r, row))
	case api.TypeUBigInt:
		return decimal128.FromU64(*at[uint64](r, row))
	default:
		n := at[int128](r, row)
		return decimal128.New(int64(n.high), n.low)
	}
}
