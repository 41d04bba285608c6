package decode

import (
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// These bound the work of spelling a decimal.
const (
	maxDecimalBytes = 512
	maxDecimalScale = 1024
)

// The spellings below keep a value that is out of range, which a table then marks.

func (o *output) timestamp(t time.Time) {
	o.text = append(t.UTC().AppendFormat(append(o.text, '"'), time.RFC3339Nano), '"')
}

func (o *output) localTimestamp(t time.Time) {
	o.timestamp(t)
	o.text = append(o.text[:len(o.text)-len(`Z"`)], '"')
}

func (o *output) date(days int32) {
	o.timestamp(time.Unix(int64(days)*24*60*60, 0))
	o.text = append(o.text[:len(o.text)-len(`T00:00:00Z"`)], '"')
}

func (o *output) timeOfDay(count int64, unit time.Duration) {
	if count < 0 || count >= int64(24*time.Hour/unit) {
		o.text = fmt.Appendf(o.text, `"%d x %v"`, count, unit)
		return
	}
	o.text = time.Unix(0, count*int64(unit)).UTC().AppendFormat(o.text, `"15:04:05.999999"`)
}

// decimalType is VARCHAR if SQL's decimals cannot hold every value.
func decimalType(precision, scale int) column.Type {
	if precision < 1 || precision > column.DecimalDigits || scale < 0 || scale > precision {
		return textType
	}
	return column.DecimalOf(precision, scale)
}

// decimal spells a big-endian two's complement number, divided by ten to the scale.
func (o *output) decimal(unscaled []byte, scale int, quoted bool) {
	if len(unscaled) > maxDecimalBytes || scale > maxDecimalScale || scale < -maxDecimalScale {
		o.fail(fmt.Errorf("a decimal has %d bytes and a scale of %d, and the limits are %d and %d", len(unscaled), scale, maxDecimalBytes, maxDecimalScale))
		return
	}
	var scratch [48]byte
	digits := appendTwosComplement(scratch[:0], unscaled)
	if quoted {
		o.raw(`"`)
	}
	if digits[0] == '-' {
		o.text, digits = append(o.text, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0:
		if o.text = append(o.text, digits...); digits[0] != '0' {
			o.zeros(-scale)
		}
	case whole > 0:
		o.text = append(append(append(o.text, digits[:whole]...), '.'), digits[whole:]...)
	default:
		o.raw("0.")
		o.zeros(-whole)
		o.text = append(o.text, digits...)
	}
	if quoted {
		o.raw(`"`)
	}
}

func (o *output) zeros(count int) {
	for range count {
		o.raw("0")
	}
}

func appendTwosComplement(dst, number []byte) []byte {
	negative := len(number) > 0 && number[0] >= 0x80
	if len(number) > 8 {
		v := new(big.Int).SetBytes(number)
		if negative {
			v.Sub(v, new(big.Int).Lsh(big.NewInt(1), uint(8*len(number))))
		}
		return v.Append(dst, 10)
	}
	var v int64
	if negative {
		v = -1
	}
	for _, b := range number {
		v = v<<8 | int64(b)
	}
	return strconv.AppendInt(dst, v, 10)
}
