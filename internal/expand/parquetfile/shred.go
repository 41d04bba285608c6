package parquetfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// Parquet's definition levels, for a plain column and for a list.
const (
	levelNull        = 0
	levelValue       = 1
	levelEmptyList   = 1
	levelNullElement = 2
	levelElement     = 3
)

// shredder turns an Arrow array into what Parquet stores: levels, and the
// values that are not null. Its buffers serve one column after another.
type shredder struct {
	definitions, repetitions []int16
	present                  []int32 // the indexes of the values that are not null
	bytes                    int     // about how large the last array was

	bools    []bool
	int32s   []int32
	int64s   []int64
	doubles  []float64
	strings  []parquet.ByteArray
	decimals []parquet.FixedLenByteArray
}

// write adds values, or that many nulls if it is nil, to a column chunk.
func (s *shredder) write(chunk file.ColumnChunkWriter, values arrow.Array, rows int) error {
	s.definitions, s.repetitions, s.present = zeroes(s.definitions, rows), s.repetitions[:0], s.present[:0]
	list, isList := values.(*array.List)
	switch {
	case values == nil || values.NullN() == rows:
		values, s.repetitions = nil, zeroes(s.repetitions, rows)
	case isList:
		s.levelList(list)
		values = list.ListValues()
	default:
		s.levelValues(values)
	}
	s.bytes = 8 * len(s.present)
	if isList {
		// Null elements cost the file nothing, but a reader must hold them.
		s.bytes = 8 * len(s.definitions)
	}
	return s.writeValues(chunk, values)
}

func zeroes(levels []int16, count int) []int16 { return append(levels[:0], make([]int16, count)...) }

func (s *shredder) levelValues(values arrow.Array) {
	define(s.definitions, values)
	present := s.present
	for i, definition := range s.definitions {
		if definition == levelValue {
			present = append(present, int32(i))
		}
	}
	s.present = present
}

// define sets the levels, all null so far, of the values that are present.
func define(definitions []int16, values arrow.Array) {
	if values.NullN() == 0 {
		for i := range definitions {
			definitions[i] = levelValue
		}
		return
	}
	valid, offset := values.NullBitmapBytes(), uint(values.Data().Offset())
	for i := range definitions {
		bit := offset + uint(i)
		definitions[i] = int16(valid[bit/8] >> (bit % 8) & 1)
	}
}

func (s *shredder) levelList(list *array.List) {
	s.definitions = s.definitions[:0]
	add := func(definition, repetition int16) {
		s.definitions, s.repetitions = append(s.definitions, definition), append(s.repetitions, repetition)
	}
	elements := list.ListValues()
	for row := range list.Len() {
		start, end := list.ValueOffsets(row)
		if list.IsNull(row) {
			add(levelNull, 0)
			continue
		}
		if start == end {
			add(levelEmptyList, 0)
		}
		for i := start; i < end; i++ {
			if repetition := int16(min(i-start, 1)); elements.IsNull(int(i)) {
				add(levelNullElement, repetition)
			} else {
				add(levelElement, repetition)
				s.present = append(s.present, int32(i))
			}
		}
	}
}

func (s *shredder) writeValues(chunk file.ColumnChunkWriter, values arrow.Array) (err error) {
	repetitions := s.repetitions
	if chunk.Descr().MaxRepetitionLevel() == 0 {
		repetitions = nil
	}
	switch chunk := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherBools(values), s.definitions, repetitions)
	case *file.Int32ColumnChunkWriter:
		_, err = chunk.WriteBatch(gather(&s.int32s, values, s.present), s.definitions, repetitions)
	case *file.Int64ColumnChunkWriter:
		_, err = chunk.WriteBatch(gather(&s.int64s, values, s.present), s.definitions, repetitions)
	case *file.Float64ColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherDoubles(values), s.definitions, repetitions)
	case *file.ByteArrayColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherStrings(values), s.definitions, repetitions)
	case *file.FixedLenByteArrayColumnChunkWriter:
		_, err = chunk.WriteBatch(s.gatherDecimals(values), s.definitions, repetitions)
	default:
		panic(fmt.Sprintf("no column is stored as %s", chunk.Type()))
	}
	return err
}

// gather returns the present values of a fixed-width array, in buffer if it must copy them.
func gather[T int32 | int64 | float64](buffer *[]T, values arrow.Array, present []int32) []T {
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

func (s *shredder) gatherDoubles(values arrow.Array) []float64 {
	narrow, widening := values.(*array.Int64)
	if !widening {
		return gather(&s.doubles, values, s.present)
	}
	s.doubles = s.doubles[:0]
	for _, i := range s.present {
		s.doubles = append(s.doubles, float64(narrow.Value(int(i))))
	}
	return s.doubles
}

func (s *shredder) gatherStrings(values arrow.Array) []parquet.ByteArray {
	if len(s.present) == 0 {
		return nil
	}
	buffers := values.Data().Buffers()
	offsets := arrow.GetOffsets[int32](values.Data(), 1)
	// An empty string is not nil, which the Parquet library takes for no value.
	data := []byte{}
	if buffers[2] != nil && buffers[2].Len() > 0 {
		data = buffers[2].Bytes()
	}
	dense := s.strings[:0]
	for _, i := range s.present {
		dense = append(dense, data[offsets[i]:offsets[i+1]])
	}
	s.strings = dense
	s.bytes += int(offsets[len(offsets)-1] - offsets[0])
	return dense
}

func (s *shredder) gatherDecimals(values arrow.Array) []parquet.FixedLenByteArray {
	s.decimals = s.decimals[:0]
	data := make([]byte, 0, decimalBytes*len(s.present))
	for _, i := range s.present {
		var n decimal128.Num
		switch a := values.(type) {
		case *array.Int64:
			n = decimal128.FromI64(a.Value(int(i)))
		case *array.Decimal128:
			n = a.Value(int(i))
		}
		data = binary.BigEndian.AppendUint64(data, uint64(n.HighBits()))
		data = binary.BigEndian.AppendUint64(data, n.LowBits())
		s.decimals = append(s.decimals, data[len(data)-decimalBytes:])
	}
	return s.decimals
}
