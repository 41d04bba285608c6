package duck

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	api "github.com/duckdb/duckdb-go-bindings"
)

// fill copies batch into chunk, having checked that it fits: a mismatch here
// would write outside DuckDB's buffers.
func (sc *scan) fill(chunk api.DataChunk, batch arrow.RecordBatch) error {
	if batch.NumRows() > BatchRows || int(batch.NumCols()) != len(sc.columns) {
		return fmt.Errorf("a batch has %d rows and %d columns; want at most %d and exactly %d",
			batch.NumRows(), batch.NumCols(), BatchRows, len(sc.columns))
	}
	for i, values := range batch.Columns() {
		if field := sc.view.Columns.Field(sc.columns[i]); !arrow.TypeEqual(values.DataType(), field.Type) {
			return fmt.Errorf("column %s of a batch is %s; want %s", field.Name, values.DataType(), field.Type)
		}
		if err := fillVector(api.DataChunkGetVector(chunk, api.IdxT(i)), values, 0, int(batch.NumRows())); err != nil {
			return err
		}
	}
	api.DataChunkSetSize(chunk, api.IdxT(batch.NumRows()))
	return nil
}

// fillVector copies values[from:to] to the start of vector.
func fillVector(vector api.Vector, values arrow.Array, from, to int) error {
	if from == to {
		return nil
	}
	switch values := values.(type) {
	case *array.Boolean:
		out := vectorData[bool](vector, to-from)
		for i := range out {
			out[i] = values.Value(from + i)
		}
	case *array.Int32:
		fillFixed(vector, values.Values()[from:to])
	case *array.Int64:
		fillFixed(vector, values.Values()[from:to])
	case *array.Float32:
		fillFixed(vector, values.Values()[from:to])
	case *array.Date32:
		fillFixed(vector, values.Values()[from:to])
	case *array.Time64:
		fillFixed(vector, values.Values()[from:to])
	case *array.FixedSizeBinary:
		out := vectorData[int128](vector, to-from)
		for i := range out {
			out[i] = uuidOf(values.Value(from + i))
		}
	case *array.Float64:
		fillFixed(vector, values.Values()[from:to])
	case *array.Timestamp:
		fillFixed(vector, values.Values()[from:to])
	case *array.Decimal128:
		fillFixed(vector, values.Values()[from:to])
	case *array.String:
		fillStrings(vector, values.ValueBytes(), values.ValueOffsets(), from, to)
	case *array.Binary:
		fillStrings(vector, values.ValueBytes(), values.ValueOffsets(), from, to)
	case array.ListLike:
		if err := fillList(vector, values, from, to); err != nil {
			return err
		}
	case *array.Struct:
		for i := range values.NumField() {
			if err := fillVector(api.StructVectorGetChild(vector, api.IdxT(i)), values.Field(i), from, to); err != nil {
				return err
			}
		}
	}
	fillValidity(vector, values, from, to)
	return nil
}

func vectorData[T any](vector api.Vector, count int) []T {
	return unsafe.Slice((*T)(api.VectorGetData(vector)), count)
}

func fillFixed[T any](vector api.Vector, values []T) {
	copy(vectorData[T](vector, len(values)), values)
}

func fillValidity(vector api.Vector, values arrow.Array, from, to int) {
	if values.NullN() == 0 {
		return
	}
	api.VectorEnsureValidityWritable(vector)
	mask := unsafe.Slice((*uint64)(api.VectorGetValidity(vector)), (to-from+63)/64)
	for i := range to - from {
		if values.IsNull(from + i) {
			mask[i/64] &^= 1 << (i % 64)
		}
	}
}

// fillStrings hands DuckDB all the bytes as one string, in one cgo call, and
// then points each row at its own part of that copy. data begins at offsets[0].
func fillStrings(vector api.Vector, data []byte, offsets []int32, from, to int) {
	data, offsets = data[offsets[from]-offsets[0]:offsets[to]-offsets[0]], offsets[from:]
	out := vectorData[duckString](vector, to-from)
	var base uintptr
	if len(data) > inlineBytes {
		api.UnsafeVectorAssignStringElementLen(vector, 0, data)
		base = *out[0].address()
	}
	for i := range out {
		start, end := offsets[i]-offsets[0], offsets[i+1]-offsets[0]
		out[i] = duckString{length: uint32(end - start)}
		copy(out[i].inline[:], data[start:end])
		if end-start > inlineBytes {
			*out[i].address() = base + uintptr(start)
		}
	}
}

func fillList(vector api.Vector, values array.ListLike, from, to int) error {
	first, _ := values.ValueOffsets(from)
	_, last := values.ValueOffsets(to - 1)
	out := vectorData[listEntry](vector, to-from)
	for i := range out {
		start, end := values.ValueOffsets(from + i)
		out[i] = listEntry{uint64(start - first), uint64(end - start)}
	}
	size := api.IdxT(last - first)
	if api.ListVectorReserve(vector, size) != api.StateSuccess || api.ListVectorSetSize(vector, size) != api.StateSuccess {
		return errors.New("no memory for a list's elements")
	}
	return fillVector(api.ListVectorGetChild(vector), values.ListValues(), int(first), int(last))
}
