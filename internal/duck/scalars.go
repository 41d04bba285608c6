package duck

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	api "github.com/duckdb/duckdb-go-bindings"
)

// scalar says how a type without children is named and rendered.
type scalar struct {
	name   string
	form   jsonForm
	append appendFunc
}

// appendFunc appends the text of a value that is not NULL.
type appendFunc func(dst []byte, r *reader, row int) []byte

// jsonForm says whether a scalar's text needs quotes in JSON.
type jsonForm int

const (
	quoted jsonForm = iota
	bare
	bareIfFinite // JSON has no NaN or Infinity
)

const hexDigits = "0123456789ABCDEF"

var scalars = map[api.Type]scalar{
	api.TypeSQLNull:     {"NULL", bare, appendInt[int32]},
	api.TypeBoolean:     {"BOOLEAN", bare, appendBool},
	api.TypeTinyInt:     {"TINYINT", bare, appendInt[int8]},
	api.TypeSmallInt:    {"SMALLINT", bare, appendInt[int16]},
	api.TypeInteger:     {"INTEGER", bare, appendInt[int32]},
	api.TypeBigInt:      {"BIGINT", bare, appendInt[int64]},
	api.TypeHugeInt:     {"HUGEINT", bare, appendHugeInt},
	api.TypeUTinyInt:    {"UTINYINT", bare, appendUint[uint8]},
	api.TypeUSmallInt:   {"USMALLINT", bare, appendUint[uint16]},
	api.TypeUInteger:    {"UINTEGER", bare, appendUint[uint32]},
	api.TypeUBigInt:     {"UBIGINT", bare, appendUint[uint64]},
	api.TypeUHugeInt:    {"UHUGEINT", bare, appendUHugeInt},
	api.TypeBigNum:      {"BIGNUM", bare, appendBigNum},
	api.TypeDecimal:     {"DECIMAL", bare, appendDecimal},
	api.TypeFloat:       {"FLOAT", bareIfFinite, appendFloat[float32](32)},
	api.TypeDouble:      {"DOUBLE", bareIfFinite, appendFloat[float64](64)},
	api.TypeVarchar:     {"VARCHAR", quoted, appendVarchar},
	api.TypeEnum:        {"ENUM", quoted, appendEnum},
	api.TypeBlob:        {"BLOB", quoted, appendBlob},
	api.TypeGeometry:    {"GEOMETRY", quoted, appendBlob},
	api.TypeBit:         {"BIT", quoted, appendBits},
	api.TypeUUID:        {"UUID", quoted, appendUUID},
	api.TypeDate:        {"DATE", quoted, appendDate},
	api.TypeTime:        {"TIME", quoted, appendTime(time.Microsecond)},
	api.TypeTimeNS:      {"TIME_NS", quoted, appendTime(time.Nanosecond)},
	api.TypeTimeTZ:      {"TIMETZ", quoted, appendTimeTZ},
	api.TypeTimestamp:   {"TIMESTAMP", quoted, appendTimestamp(time.Microsecond)},
	api.TypeTimestampTZ: {"TIMESTAMPTZ", quoted, appendTimestamp(time.Microsecond)},
	api.TypeTimestampS:  {"TIMESTAMP_S", quoted, appendTimestamp(time.Second)},
	api.TypeTimestampMS: {"TIMESTAMP_MS", quoted, appendTimestamp(time.Millisecond)},
	api.TypeTimestampNS: {"TIMESTAMP_NS", quoted, appendTimestamp(time.Nanosecond)},
	api.TypeInterval:    {"INTERVAL", quoted, appendInterval},
}

func appendBool(dst []byte, r *reader, row int) []byte {
	return strconv.AppendBool(dst, *at[bool](r, row))
}

func appendInt[T int8 | int16 | int32 | int64](dst []byte, r *reader, row int) []byte {
	return strconv.AppendInt(dst, int64(*at[T](r, row)), 10)
}

func appendUint[T uint8 | uint16 | uint32 | uint64](dst []byte, r *reader, row int) []byte {
	return strconv.AppendUint(dst, uint64(*at[T](r, row)), 10)
}

func appendHugeInt(dst []byte, r *reader, row int) []byte {
	v := at[int128](r, row)
	if int64(v.high) == int64(v.low)>>63 {
		return strconv.AppendInt(dst, int64(v.low), 10)
	}
	return appendWide(dst, big.NewInt(int64(v.high)), v.low)
}

func appendUHugeInt(dst []byte, r *reader, row int) []byte {
	v := at[int128](r, row)
	return appendWide(dst, new(big.Int).SetUint64(v.high), v.low)
}

func appendWide(dst []byte, high *big.Int, low uint64) []byte {
	return high.Lsh(high, 64).Add(high, new(big.Int).SetUint64(low)).Append(dst, 10)
}

// appendBigNum reads a three-byte header, whose top bit is set unless the
// number is negative, and a big-endian magnitude, inverted if it is.
func appendBigNum(dst []byte, r *reader, row int) []byte {
	stored := at[duckString](r, row).bytes()
	magnitude := slices.Clone(stored[3:])
	if stored[0]&0x80 == 0 {
		dst = append(dst, '-')
		for i := range magnitude {
			magnitude[i] ^= 0xff
		}
	}
	return new(big.Int).SetBytes(magnitude).Append(dst, 10)
}

func appendDecimal(dst []byte, r *reader, row int) []byte {
	start := len(dst)
	switch r.storage {
	case api.TypeSmallInt:
		dst = appendInt[int16](dst, r, row)
	case api.TypeInteger:
		dst = appendInt[int32](dst, r, row)
	case api.TypeBigInt:
		dst = appendInt[int64](dst, r, row)
	default:
		dst = appendHugeInt(dst, r, row)
	}
	if r.scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	if missing := r.scale + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, missing)...)
	}
	return slices.Insert(dst, len(dst)-r.scale, '.')
}

// appendFloat gives the shortest text that reads back as the same value, with
// an exponent where JavaScript would use one.
func appendFloat[T float32 | float64](bits int) appendFunc {
	return func(dst []byte, r *reader, row int) []byte {
		v := float64(*at[T](r, row))
		switch size := math.Abs(v); {
		case math.IsInf(v, 1):
			return append(dst, "Infinity"...)
		case math.IsInf(v, -1):
			return append(dst, "-Infinity"...)
		case size != 0 && size < 1e-6, size >= 1e21:
			return strconv.AppendFloat(dst, v, 'e', -1, bits)
		default:
			return strconv.AppendFloat(dst, v, 'f', -1, bits)
		}
	}
}

func appendVarchar(dst []byte, r *reader, row int) []byte {
	return append(dst, at[duckString](r, row).bytes()...)
}

func appendEnum(dst []byte, r *reader, row int) []byte {
	switch r.storage {
	case api.TypeUTinyInt:
		return append(dst, r.names[*at[uint8](r, row)]...)
	case api.TypeUSmallInt:
		return append(dst, r.names[*at[uint16](r, row)]...)
	default:
		return append(dst, r.names[*at[uint32](r, row)]...)
	}
}

func appendBlob(dst []byte, r *reader, row int) []byte {
	return AppendBlob(dst, at[duckString](r, row).bytes())
}

// appendBits reads a byte that counts the padding bits, and then the bits.
func appendBits(dst []byte, r *reader, row int) []byte {
	stored := at[duckString](r, row).bytes()
	for i := 8 + int(stored[0]); i < 8*len(stored); i++ {
		dst = append(dst, '0'+stored[i/8]>>(7-i%8)&1)
	}
	return dst
}

func appendUUID(dst []byte, r *reader, row int) []byte {
	v := at[int128](r, row)
	high := v.high ^ 1<<63 // DuckDB flips it so that UUIDs sort as signed numbers
	return fmt.Appendf(dst, "%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), v.low>>48, v.low&(1<<48-1))
}
