package scalar

import (
	"bytes"
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Bounds is the least and the greatest of some values, leaving out NULL and NaN. Both are nil if there are none.
type Bounds struct{ Low, High Value }

// Include widens the bounds to hold the values of an array of scalars.
func (b *Bounds) Include(a arrow.Array) {
	if a.NullN() == a.Len() {
		return
	}
	low, high := extremes(a)
	if low < 0 {
		return
	}
	if v := At(a, low); b.Low == nil || Compare(a.DataType(), v, b.Low) < 0 {
		b.Low = bytes.Clone(v)
	}
	if v := At(a, high); b.High == nil || Compare(a.DataType(), v, b.High) > 0 {
		b.High = bytes.Clone(v)
	}
}

// extremes returns the indexes of an array's least and greatest values, or -1.
func extremes(a arrow.Array) (low, high int) {
	switch a.DataType().ID() {
	case arrow.INT32, arrow.DATE32:
		return extremeNumbers[int32](a)
	case arrow.INT64, arrow.TIME64, arrow.TIMESTAMP:
		return extremeNumbers[int64](a)
	case arrow.FLOAT32:
		return extremeNumbers[float32](a)
	case arrow.FLOAT64:
		return extremeNumbers[float64](a)
	}
	switch a := a.(type) {
	case *array.String:
		return extremeOf(a, a.Value)
	case *array.Binary:
		return extremeOf(a, a.ValueString)
	case *array.Boolean:
		return extremeOf(a, a.ValueStr)
	case *array.Decimal128:
		return extremeBy(a, func(i, j int) bool { return a.Value(i).Less(a.Value(j)) })
	default:
		return extremeBy(a, func(i, j int) bool { return bytes.Compare(At(a, i), At(a, j)) < 0 })
	}
}

func extremeNumbers[T int32 | int64 | float32 | float64](a arrow.Array) (low, high int) {
	values := arrow.GetValues[T](a.Data(), 1)
	return extremeOf(a, func(i int) T { return values[i] })
}

func extremeOf[T cmp.Ordered](a arrow.Array, value func(int) T) (low, high int) {
	var least, most T
	low, high = -1, -1
	for i, dense := 0, a.NullN() == 0; i < a.Len(); i++ {
		if !dense && a.IsNull(i) {
			continue
		}
		switch v := value(i); {
		case low < 0 && v >= v: //nolint:gocritic // false only for NaN
			low, high, least, most = i, i, v, v
		case v > most:
			high, most = i, v
		case v < least:
			low, least = i, v
		}
	}
	return low, high
}

func extremeBy(a arrow.Array, less func(i, j int) bool) (low, high int) {
	low, high = -1, -1
	for i := range a.Len() {
		switch {
		case a.IsNull(i):
		case low < 0:
			low, high = i, i
		case less(high, i):
			high = i
		case less(i, low):
			low = i
		}
	}
	return low, high
}
