package scalar

import (
	"bytes"
	"encoding/binary"
	"math"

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
		return extremeBytes(a, a.ValueOffsets(), a.ValueBytes())
	case *array.Binary:
		return extremeBytes(a, a.ValueOffsets(), a.ValueBytes())
	case *array.Boolean:
		return extremeBy(a, func(i, j int) bool { return a.Value(j) && !a.Value(i) })
	case *array.Decimal128:
		return extremeBy(a, func(i, j int) bool { return a.Value(i).Less(a.Value(j)) })
	default:
		return extremeBy(a, func(i, j int) bool { return bytes.Compare(At(a, i), At(a, j)) < 0 })
	}
}

func extremeNumbers[T int32 | int64 | float32 | float64](a arrow.Array) (low, high int) {
	var least, most T
	low, high = -1, -1
	sparse := a.NullN() > 0
	for i, v := range arrow.GetValues[T](a.Data(), 1) {
		switch {
		case low >= 0 && least <= v && v <= most, sparse && a.IsNull(i):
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

// extremeBytes passes over most values by eight of their bytes: those after what the least and the greatest have in common.
func extremeBytes(a arrow.Array, offsets []int32, data []byte) (low, high int) {
	var least, most, common []byte
	var leastWord, mostWord uint64
	low, high = -1, -1
	sparse := a.NullN() > 0
	for i := range a.Len() {
		v := data[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]]
		if rest, has := bytes.CutPrefix(v, common); has {
			if word := firstWord(rest); leastWord < word && word < mostWord {
				continue
			}
		}
		switch {
		case sparse && a.IsNull(i):
			continue
		case low < 0:
			low, high, least, most = i, i, v, v
		case string(v) > string(most):
			high, most = i, v
		case string(v) < string(least):
			low, least = i, v
		default:
			continue
		}
		n := 0
		for n < min(len(least), len(most)) && least[n] == most[n] {
			n++
		}
		common, leastWord, mostWord = least[:n], firstWord(least[n:]), firstWord(most[n:])
	}
	return low, high
}

// firstWord returns up to eight bytes as a number that sorts as they do.
func firstWord(v []byte) uint64 {
	if cap(v) < 8 {
		v = append(make([]byte, 0, 8), v...)
	}
	return binary.BigEndian.Uint64(v[:8]) &^ (math.MaxUint64 >> (8 * min(len(v), 8)))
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
