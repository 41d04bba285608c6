package pgtypes

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/duck"
)

// PostgreSQL counts from 2000, and DuckDB from 1970.
const (
	epochDays   = 10957
	epochMicros = epochDays * 24 * 60 * 60 * 1_000_000
)

// AppendText appends a value that is not NULL.
func (t Type) AppendText(dst []byte, cell duck.Cell) []byte { return t.text(dst, cell) }

// AppendField appends a value behind its length, which is -1 for NULL.
func (t Type) AppendField(dst []byte, cell duck.Cell, isBinary bool) []byte {
	dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
	start := len(dst)
	switch {
	case cell.IsNull():
		return dst
	case isBinary:
		dst = t.binary(dst, cell)
	default:
		dst = t.text(dst, cell)
	}
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func plainText(dst []byte, cell duck.Cell) []byte { return cell.AppendText(dst) }

func jsonText(dst []byte, cell duck.Cell) []byte { return cell.AppendJSON(dst) }

func boolText(dst []byte, cell duck.Cell) []byte { return append(dst, "ft"[cell.Int()]) }

func byteaText(dst []byte, cell duck.Cell) []byte {
	return hex.AppendEncode(append(dst, `\x`...), cell.Bytes())
}

func timestampText(zone string) encoder {
	return func(dst []byte, cell duck.Cell) []byte {
		if micros := cell.Int(); micros != duck.Infinity && micros != -duck.Infinity {
			return append(time.UnixMicro(micros).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999"), zone...)
		}
		return cell.AppendText(dst)
	}
}

func intervalText(dst []byte, cell duck.Cell) []byte {
	return append(dst, bytes.Replace(cell.AppendText(nil), []byte("month"), []byte("mon"), 1)...)
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayText(element Type) encoder {
	return func(dst []byte, cell duck.Cell) []byte {
		dst = append(dst, '{')
		for i := range cell.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if cell.Element(i).IsNull() {
				dst = append(dst, "NULL"...)
				continue
			}
			value := string(element.text(nil, cell.Element(i)))
			if value == "" || strings.EqualFold(value, "NULL") || strings.ContainsAny(value, "{},\"\\ \t\n\r\v\f") {
				value = `"` + elementEscapes.Replace(value) + `"`
			}
			dst = append(dst, value...)
		}
		return append(dst, '}')
	}
}

func wholeBinary(size int) encoder {
	return func(dst []byte, cell duck.Cell) []byte {
		var all [8]byte
		binary.BigEndian.PutUint64(all[:], uint64(cell.Int()))
		return append(dst, all[len(all)-size:]...)
	}
}

func float4Binary(dst []byte, cell duck.Cell) []byte {
	return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(cell.Float())))
}

func float8Binary(dst []byte, cell duck.Cell) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(cell.Float()))
}

func bytesBinary(dst []byte, cell duck.Cell) []byte { return append(dst, cell.Bytes()...) }

// numericBinary cannot fail: the text is digits, with perhaps a sign and a point.
func numericBinary(dst []byte, cell duck.Cell) []byte {
	var n pgtype.Numeric
	_ = n.Scan(string(cell.AppendText(nil)))
	dst, _ = pgtype.NumericCodec{}.PlanEncode(nil, pgtype.NumericOID, pgtype.BinaryFormatCode, n).Encode(n, dst)
	return dst
}

func dateBinary(dst []byte, cell duck.Cell) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(fromEpoch(cell.Int(), epochDays, math.MaxInt32)))
}

func timestampBinary(dst []byte, cell duck.Cell) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(fromEpoch(cell.Int(), epochMicros, duck.Infinity)))
}

func fromEpoch(v, epoch, infinity int64) int64 {
	switch v {
	case infinity:
		return v
	case -infinity:
		return v - 1
	}
	return v - epoch
}

func intervalBinary(dst []byte, cell duck.Cell) []byte {
	months, days, micros := cell.Interval()
	return appendInts(binary.BigEndian.AppendUint64(dst, uint64(micros)), int(days), int(months))
}

func arrayBinary(element Type) encoder {
	return func(dst []byte, cell duck.Cell) []byte {
		const mayHaveNulls, firstIndex = 1, 1
		if cell.Len() == 0 {
			return appendInts(dst, 0, 0, int(element.OID))
		}
		dst = appendInts(dst, 1, mayHaveNulls, int(element.OID), cell.Len(), firstIndex)
		for i := range cell.Len() {
			dst = element.AppendField(dst, cell.Element(i), true)
		}
		return dst
	}
}

func appendInts(dst []byte, all ...int) []byte {
	for _, n := range all {
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	return dst
}
