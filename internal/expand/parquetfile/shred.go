package parquetfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// levelValue is Parquet's definition level for a value, in a column that is not nested. NULL has 0.
const levelValue = 1

// shredder turns an Arrow array into what Parquet stores: levels, and the
// values that are not null. Its buffers serve one column after another.
type shredder struct {
	definitions, repetitions []int16
	present                  []int32 // the indexes of the values that are not null
	bytes                    int     // about how large the last array was

	// The present values are every one, or some. These hold either, and the levels that go with every one.
	every, some []int32
	defined     []int16

	bools   []bool
	int32s  []int32
	int64s  []int64
	floats  []float32
	doubles []float64
	strings []parquet.ByteArray
	fixed   []parquet.FixedLenByteArray
}

// levelRows finds the levels of a column of scalars, or of that many nulls if values is nil.
func (s *shredder) levelRows(values arrow.Array, rows int) {
	s.definitions, s.repetitions = slices.Grow(s.definitions[:0], rows)[:rows], s.repetitions[:0]
	switch {
	case values == nil || values.NullN() == rows:
		clear(s.definitions)
		s.present = nil
	case values.NullN() == 0:
		for len(s.every) < rows {
			s.every, s.defined = append(s.every, int32(len(s.every))), append(s.defined, levelValue)
		}
		copy(s.definitions, s.defined)
		s.present = s.every[:rows]
	default:
		some, count := slices.Grow(s.some[:0], rows)[:rows], 0
		valid, offset := values.NullBitmapBytes(), uint(values.Data().Offset())
		for i := range s.definitions {
			bit := offset + uint(i)
			level := valid[bit/8] >> (bit % 8) & levelValue
			s.definitions[i], some[count] = int16(level), int32(i)
			count += int(level) // with no branch to guess
		}
		s.some, s.present = some, some[:count]
	}
	s.bytes = 8 * len(s.present)
}

// levelSlots finds the levels of one leaf of a nested column.
func (s *shredder) levelSlots(slots []slot) {
	definitions, repetitions, some := s.definitions[:0], s.repetitions[:0], s.some[:0]
	for _, each := range slots {
		definitions, repetitions = append(definitions, each.definition), append(repetitions, each.repetition)
		if each.index != ended {
			some = append(some, each.index)
		}
	}
	s.definitions, s.repetitions, s.some, s.present = definitions, repetitions, some, some
	// Nulls cost the file nothing, but a reader must hold them.
	s.bytes = 8 * len(slots)
}

// write adds the values whose levels were found last to a column chunk.
func (s *shredder) write(chunk file.ColumnChunkWriter, values arrow.Array) (err error) {
	repetitions := s.repetitions
	if chunk.Descr().MaxRepetitionLevel() == 0 {
		repetitions = nil
	}
	switch chunk := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherBools(values), s.definitions, repetitions)
	case *file.Int32ColumnChunkWriter:
		_, err = chunk.WriteBatch(gatherWhole(&s.int32s, values, s.present), s.definitions, repetitions)
	case *file.Int64ColumnChunkWriter:
		_, err = chunk.WriteBatch(gatherWhole(&s.int64s, values, s.present), s.definitions, repetitions)
	case *file.Float32ColumnChunkWriter:
		_, err = chunk.WriteBatch(gather(&s.floats, values, s.present), s.definitions, repetitions)
	case *file.Float64ColumnChunkWriter:
		_, err = chunk.WriteBatch(gather(&s.doubles, values, s.present), s.definitions, repetitions)
	case *file.ByteArrayColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherStrings(values), s.definitions, repetitions)
	case *file.FixedLenByteArrayColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherFixed(values, chunk.Descr().TypeLength()), s.definitions, repetitions)
	default:
		panic(fmt.Sprintf("no column is stored as %s", chunk.Type()))
	}
	return err
}

// gather returns the present values of a fixed-width array, in buffer if it must copy them.
func gather[T int32 | int64 | float32 | float64](buffer *[]T, values arrow.Array, present []int32) []T {
	if len(present) == 0 {
		return nil
	}
	all := arrow.GetValues[T](values.Data(), 1)
	if len(all) == len(present) {
		return all
	}
	dense := slices.Grow((*buffer)[:0], len(present))
	for _, i := range present {
		dense = append(dense, all[i])
	}
	*buffer = dense
	return dense
}

func (s *shredder) gatherBools(values arrow.Array) []bool {
	s.bools = s.bools[:0]
	bools, _ := values.(*array.Boolean)
	for _, i := range s.present {
		s.bools = append(s.bools, bools.Value(int(i)))
	}
	return s.bools
}

// gatherWhole is gather for an array that may be of short decimals.
func gatherWhole[T int32 | int64](buffer *[]T, values arrow.Array, present []int32) []T {
	decimals, ok := values.(*array.Decimal128)
	if !ok {
		return gather(buffer, values, present)
	}
	*buffer = (*buffer)[:0]
	for _, i := range present {
		*buffer = append(*buffer, T(decimals.Value(int(i)).LowBits()))
	}
	return *buffer
}

func (s *shredder) gatherStrings(values arrow.Array) []parquet.ByteArray {
	if len(s.present) == 0 {
		return nil
	}
	offsets, data := stringsOf(values)
	dense := s.strings[:0]
	for _, i := range s.present {
		dense = append(dense, data[offsets[i]:offsets[i+1]])
	}
	s.strings = dense
	s.bytes += int(offsets[len(offsets)-1] - offsets[0])
	return dense
}

// stringsOf returns where an array's strings begin, and the bytes that they lie in.
func stringsOf(values arrow.Array) (offsets []int32, data []byte) {
	data = []byte{} // an empty string is not nil, which the Parquet library takes for no value
	if held := values.Data().Buffers()[2]; held != nil && held.Len() > 0 {
		data = held.Bytes()
	}
	return arrow.GetOffsets[int32](values.Data(), 1), data
}

// gatherFixed returns UUIDs or long decimals, of that many bytes each.
func (s *shredder) gatherFixed(values arrow.Array, bytes int) []parquet.FixedLenByteArray {
	s.fixed = s.fixed[:0]
	data := make([]byte, 0, arrow.Decimal128SizeBytes*len(s.present))
	for _, i := range s.present {
		if decimals, ok := values.(*array.Decimal128); ok {
			n := decimals.Value(int(i))
			data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(n.HighBits())), n.LowBits())
		} else {
			data = append(data, values.Data().Buffers()[1].Bytes()[(values.Data().Offset()+int(i))*bytes:][:bytes]...)
		}
		s.fixed = append(s.fixed, data[len(data)-bytes:])
	}
	return s.fixed
}
