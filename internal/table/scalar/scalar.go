// Package scalar holds single values as Iceberg serializes them (Appendix D of
// its specification), which is how a table keeps bounds and partition values.
package scalar

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one value of a type that is known from elsewhere. Nil is NULL.
type Value []byte

// Int32 returns an INTEGER or a DATE.
func Int32(n int32) Value { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }

// Int64 returns a BIGINT, or a time in microseconds.
func Int64(n int64) Value { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

// Int is the reverse of Int32 and Int64.
func (v Value) Int() int64 {
	if len(v) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(v)))
	}
	return int64(binary.LittleEndian.Uint64(v))
}

// Float returns a FLOAT or a DOUBLE.
func (v Value) Float() float64 {
	if len(v) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(v)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(v))
}

// Decimal128 returns the DECIMAL with those digits: the fewest bytes of big-endian two's complement.
func Decimal128(n decimal128.Num) Value {
	digits := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n.HighBits())), n.LowBits())
	for len(digits) > 1 && digits[0] == byte(int8(digits[1])>>7) {
		digits = digits[1:]
	}
	return digits
}

func (v Value) digits() *big.Int {
	n := new(big.Int).SetBytes(v)
	if v[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
	}
	return n
}

// Holds reports whether the values of a type are scalars.
func Holds(t arrow.DataType) bool {
	_, nested := t.(arrow.NestedType)
	return !nested
}

// IsFloat reports whether a type has NaN, which bounds leave out.
func IsFloat(t arrow.DataType) bool { return arrow.IsFloating(t.ID()) }

// IsNull is a.IsNull, which an array of the null type gets wrong.
func IsNull(a arrow.Array, i int) bool { return a.IsNull(i) || a.DataType().ID() == arrow.NULL }

// At returns an element of an array of scalars. It may share the array's memory.
func At(a arrow.Array, i int) Value {
	if IsNull(a, i) {
		return nil
	}
	switch a := a.(type) {
	case *array.Boolean:
		if a.Value(i) {
			return Value{1}
		}
		return Value{0}
	case *array.String:
		return append(Value{}, a.Value(i)...)
	case *array.Binary:
		return append(Value{}, a.Value(i)...)
	case *array.Decimal128:
		return Decimal128(a.Value(i))
	}
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	return a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+i)*width:][:width]
}

// Compare orders two values of a type, neither of them NULL or NaN, as SQL does.
func Compare(t arrow.DataType, a, b Value) int {
	switch t.ID() {
	case arrow.INT32, arrow.INT64, arrow.DATE32, arrow.TIME64, arrow.TIMESTAMP:
		return cmp.Compare(a.Int(), b.Int())
	case arrow.FLOAT32, arrow.FLOAT64:
		return cmp.Compare(a.Float(), b.Float())
	case arrow.DECIMAL128:
		return a.digits().Cmp(b.digits())
	default:
		return bytes.Compare(a, b)
	}
}

// maxBoundBytes is the length to which text and bytes are cut in a bound.
const maxBoundBytes = 64

// Floor returns a short value that is at most v.
func Floor(t arrow.DataType, v Value) Value {
	if len(v) <= maxBoundBytes {
		return v
	}
	end := maxBoundBytes
	for t.ID() == arrow.STRING && !utf8.RuneStart(v[end]) {
		end--
	}
	return v[:end]
}

// Ceiling returns a short value that is at least v, or nil if there is none.
func Ceiling(t arrow.DataType, v Value) Value {
	if len(v) <= maxBoundBytes {
		return v
	}
	for short := Floor(t, v); len(short) > 0; {
		last, size := rune(short[len(short)-1]), 1
		if t.ID() == arrow.STRING {
			last, size = utf8.DecodeLastRune(short)
		}
		short = short[: len(short)-size : len(short)-size]
		switch {
		case t.ID() == arrow.STRING && utf8.ValidRune(last+1):
			return utf8.AppendRune(short, last+1)
		case t.ID() != arrow.STRING && last < math.MaxUint8:
			return append(short, byte(last+1))
		}
	}
	return nil
}
