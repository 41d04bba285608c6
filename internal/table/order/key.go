// Package order sorts batches of rows, and merges sorted streams of them.
// Values ascend as in SQL: NaN after every number, and NULL last.
package order

import (
	"encoding/binary"
	"iter"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/table/scalar"
)

// batchRows is the most rows in a batch that this package yields.
const batchRows = 2048

// Rows is a stream of batches, each valid until the next.
type Rows = iter.Seq2[arrow.RecordBatch, error]

// Key is the indexes of the scalar columns that rows are ordered by.
type Key []int

// append adds bytes that compare as the row does.
func (k Key) append(to []byte, columns []arrow.Array, row int) []byte {
	const present, null = 0, 1
	for _, c := range k {
		if scalar.IsNull(columns[c], row) {
			to = append(to, null)
		} else {
			to = appendValue(append(to, present), columns[c], row)
		}
	}
	return to
}

func appendValue(to []byte, values arrow.Array, row int) []byte {
	switch a := values.(type) {
	case *array.String:
		return appendText(to, a.Value(row))
	case *array.Binary:
		return appendText(to, a.ValueString(row))
	case *array.Int64:
		return appendInt(to, a.Value(row))
	case *array.Int32:
		return appendInt(to, int64(a.Value(row)))
	case *array.Timestamp, *array.Date32, *array.Time64:
		return appendInt(to, scalar.At(a, row).Int())
	case *array.Float32, *array.Float64:
		return appendFloat(to, scalar.At(a, row).Float())
	case *array.Decimal128:
		return binary.BigEndian.AppendUint64(appendInt(to, a.Value(row).HighBits()), a.Value(row).LowBits())
	default:
		return append(to, scalar.At(a, row)...)
	}
}

func appendInt(to []byte, n int64) []byte { return binary.BigEndian.AppendUint64(to, uint64(n)^1<<63) }

func appendFloat(to []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return appendInt(to, math.MaxInt64)
	case f < 0:
		return appendInt(to, -int64(math.Float64bits(-f)))
	default:
		return appendInt(to, int64(math.Float64bits(math.Abs(f))))
	}
}

// appendText ends text with 0 0, having written each 0 in it as 0 1.
func appendText(to []byte, text string) []byte {
	return append(append(to, strings.ReplaceAll(text, "\x00", "\x00\x01")...), 0, 0)
}
