package expand

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// convert appends a value that is not null to a vector of a scalar type, if it
// plainly means one of that type.
func (f *filler) convert(v *column.Vector, to *column.Type, t token, raw []byte) bool {
	if to.Kind == column.Varchar || to.Kind == column.JSON {
		return f.store(v, to.Kind, t, raw).only(takes[to.Kind])
	}
	if t >= tokenEmptyArray {
		return false
	}
	text, isString := f.text(t, raw), t >= tokenString
	switch to.Kind {
	case column.Boolean:
		if string(text) != "true" && string(text) != "false" {
			return false
		}
		v.AppendBool(text[0] == 't')
		return true
	case column.Float, column.Double:
		return f.convertFloat(v, to.Kind, text)
	case column.Blob:
		return isString && f.convertBlob(v, text)
	case column.UUID:
		return isString && convertUUID(v, text)
	case column.Date, column.Time, column.LocalTimestamp, column.Timestamp, column.NanoTimestamp:
		return f.convertTime(v, to, text, isString)
	default:
		return isNumber(text) && convertExact(v, to, text)
	}
}

func isNumber(text []byte) bool {
	_, end := scanNumber(text, 0)
	return end == len(text)
}

// convertExact serves decimals and whole numbers, which are never rounded.
func convertExact(v *column.Vector, to *column.Type, number []byte) bool {
	n, exact, ok := readScaled(number, to.Scale)
	if !ok || !exact {
		return false
	}
	whole, isInt64 := asInt64(n)
	switch kind := to.Kind; {
	case kind == column.Decimal && n.FitsInPrecision(int32(to.Precision)), kind == column.UBigInt && n.HighBits() == 0:
		v.AppendDecimal(n)
	case !isInt64:
		return false
	case kind == column.BigInt:
		v.AppendInt64(whole)
	case kind == column.Integer && whole == int64(int32(whole)),
		kind == column.SmallInt && whole == int64(int16(whole)),
		kind == column.TinyInt && whole == int64(int8(whole)):
		v.AppendInt32(int32(whole))
	default:
		return false
	}
	return true
}

func asInt64(n decimal128.Num) (int64, bool) {
	return int64(n.LowBits()), n.HighBits() == int64(n.LowBits())>>63
}

func (f *filler) convertFloat(v *column.Vector, kind column.Kind, text []byte) bool {
	switch special := string(text); {
	case special == "NaN" || special == "Infinity" || special == "-Infinity":
		f.readFraction(text)
	case !isNumber(text):
		return false
	case kind == column.Float:
		// Going by way of a double would round twice.
		if f.double, _ = strconv.ParseFloat(string(text), 32); math.IsInf(f.double, 0) {
			return false
		}
	case f.readFraction(text) != isDouble:
		return false
	}
	if kind == column.Float {
		v.AppendFloat(float32(f.double))
	} else {
		v.AppendDouble(f.double)
	}
	return true
}

func (f *filler) convertBlob(v *column.Vector, text []byte) bool {
	for _, encoding := range [...]*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
		var err error
		if f.key, err = encoding.AppendDecode(f.key[:0], text); err == nil {
			v.AppendBytes(f.key)
			return true
		}
	}
	return false
}

func convertUUID(v *column.Vector, text []byte) bool {
	var id [16]byte
	var digits [2 * len(id)]byte
	if len(text) == len(digits)+4 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		joined := digits[:0]
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			joined = append(joined, group...)
		}
		text = joined
	}
	if len(text) != len(digits) {
		return false
	}
	if _, err := hex.Decode(id[:], text); err != nil {
		return false
	}
	v.AppendUUID(id)
	return true
}
