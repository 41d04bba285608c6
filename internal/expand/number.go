package expand

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const (
	// A double holds a whole number exactly if it has this many significant bits.
	doubleBits = 53
	// Any number of this many digits fits in an int64.
	int64Digits = 18
	// Any number of this many digits is exact in a double.
	doubleDigits = 15
)

var powersOfTen = [doubleDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

func cutSign(raw []byte) (digits []byte, negative bool) {
	if raw[0] == '-' {
		return raw[1:], true
	}
	return raw, false
}

// readWhole reads a number that has no point or exponent.
func (s *scalar) readWhole(raw []byte) traits {
	if digits, _ := cutSign(raw); len(digits) > int64Digits {
		return s.readLongWhole(raw)
	}
	n := shortWhole(raw)
	s.whole, s.double = decimal128.New(n>>63, uint64(n)), float64(n)
	if int64(s.double) != n {
		return isInt64 | isInexact
	}
	return isInt64
}

// shortWhole reads a whole number of up to int64Digits digits.
func shortWhole(raw []byte) (n int64) {
	digits, negative := cutSign(raw)
	for _, c := range digits {
		n = n*10 + int64(c-'0')
	}
	if negative {
		return -n
	}
	return n
}

func (s *scalar) readLongWhole(raw []byte) traits {
	digits, negative := cutSign(raw)
	found := s.readFraction(raw)
	if len(digits) > column.DecimalDigits {
		var spelled [320]byte
		if !bytes.Equal(strconv.AppendFloat(spelled[:0], s.double, 'f', 0, 64), raw) {
			found |= isInexact
		}
		return found
	}

	var high, low uint64
	for _, c := range digits {
		over, tens := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(tens, uint64(c-'0'), 0)
		high = high*10 + over + carry
	}
	if s.whole = decimal128.New(int64(high), low); negative {
		s.whole = s.whole.Negate()
	}
	found = isDecimal
	if s.whole.HighBits() == int64(s.whole.LowBits())>>63 {
		found = isInt64
	}
	if significantBits(high, low) > doubleBits {
		found |= isInexact
	}
	return found
}

// significantBits counts from the highest set bit of a 128-bit number to its lowest.
func significantBits(high, low uint64) int {
	switch {
	case high == 0:
		return bits.Len64(low) - bits.TrailingZeros64(low)
	case low == 0:
		return bits.Len64(high) - bits.TrailingZeros64(high)
	}
	return 64 + bits.Len64(high) - bits.TrailingZeros64(low)
}

// readFraction reads any number as the nearest double.
func (s *scalar) readFraction(raw []byte) traits {
	var short bool
	if s.double, short = shortFraction(raw); short {
		return isDouble
	}
	// The syntax is known to be good, and a number out of range reads as infinite.
	s.double, _ = strconv.ParseFloat(string(raw), 64)
	if math.IsInf(s.double, 0) {
		return isDouble | isInexact
	}
	return isDouble
}

// shortFraction reads a few digits and a point as the quotient of two exact
// doubles, which is correctly rounded.
func shortFraction(raw []byte) (float64, bool) {
	digits, negative := cutSign(raw)
	if len(digits) > doubleDigits {
		return 0, false
	}
	var mantissa int64
	var places int
	for i, c := range digits {
		switch {
		case isDigit(c):
			mantissa = mantissa*10 + int64(c-'0')
		case c == '.':
			places = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	quotient := float64(mantissa) / powersOfTen[places]
	if negative {
		return -quotient, true
	}
	return quotient, true
}

// readScaled reads any number times ten to the power of scale, cut to a whole
// number. It is not ok if that has more digits than a decimal holds.
func readScaled(raw []byte, scale int) (n decimal128.Num, exact, ok bool) {
	digits, negative := cutSign(raw)
	point := scanDigits(digits, 0)
	if point == len(digits) && point <= int64Digits && scale == 0 {
		return decimal128.FromI64(shortWhole(raw)), true, true
	}
	if e := bytes.IndexAny(digits, "eE"); e >= 0 {
		exponent, _ := strconv.ParseInt(string(digits[e+1:]), 10, 32) // which saturates
		digits, scale = digits[:e], scale+int(exponent)
	}
	var high, low uint64
	significant := 0
	push := func(digit byte) {
		over, tens := bits.Mul64(low, 10)
		var carry uint64
		low, carry = bits.Add64(tens, uint64(digit), 0)
		high = high*10 + over + carry
		if significant > 0 || digit != 0 {
			significant++
		}
	}
	wanted, exact := point+scale, true
	for _, c := range digits {
		switch {
		case c == '.':
		case wanted > 0:
			push(c - '0')
			wanted--
		case c != '0':
			exact = false
		}
	}
	for range min(wanted, column.DecimalDigits+1) {
		push(0)
	}
	if n = decimal128.New(int64(high), low); negative {
		n = n.Negate()
	}
	return n, exact, significant <= column.DecimalDigits
}
