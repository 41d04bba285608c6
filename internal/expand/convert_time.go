package expand

import (
	"bytes"
	"math"
	"time"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const (
	dateBytes    = len("2006-01-02")
	microsPerDay = 24 * 60 * 60 * microsPerSecond

	// The years 0 to 9999, in days from 1970.
	firstDay, lastDay = -719528, 2932896
	// A string of fewer digits is more likely a date such as 20310506.
	minEpochDigits = 10
)

// moment is a time since the epoch, or since midnight.
type moment struct{ micros, nanos int64 }

func (f *filler) convertTime(v *column.Vector, to *column.Type, text []byte, isString bool) bool {
	var m moment
	var ok bool
	switch {
	case isNumber(text):
		m, ok = f.readEpoch(to, text)
		ok = ok && (!isString || to.Unit != 0 || len(text) >= minEpochDigits)
	case to.Kind == column.Time:
		m, ok = f.readClock(text)
	default:
		m, ok = f.readMoment(text)
	}
	switch kind := to.Kind; {
	case !ok,
		kind == column.Date && m.micros%microsPerDay != 0,
		kind == column.Time && (m.micros < 0 || m.micros > microsPerDay),
		kind == column.NanoTimestamp && (m.micros <= math.MinInt64/1000 || m.micros >= math.MaxInt64/1000):
		return false
	case kind == column.Date:
		v.AppendInt32(int32(m.micros / microsPerDay))
	case kind == column.NanoTimestamp:
		v.AppendInt64(m.micros*1000 + m.nanos)
	default:
		v.AppendInt64(m.micros)
	}
	return true
}

// readEpoch reads a number in the type's unit, or else the one its size implies.
func (f *filler) readEpoch(to *column.Type, number []byte) (m moment, ok bool) {
	unit := to.Unit
	if unit == 0 {
		f.readFraction(number)
		switch size := math.Abs(f.double); {
		case to.Kind == column.Time:
			return m, false
		case to.Kind == column.Date && size <= lastDay:
			return moment{micros: int64(f.double) * microsPerDay}, f.double == math.Trunc(f.double) && f.double >= firstDay
		case size < 1e11:
			unit = time.Second
		case size < 1e14:
			unit = time.Millisecond
		case size < 1e17:
			unit = time.Microsecond
		default:
			unit = time.Nanosecond
		}
	}
	places := 0
	for ; unit > time.Nanosecond; unit /= 10 {
		places++
	}
	micros, _, ok := readScaled(number, places-3)
	nanos, _, _ := readScaled(number, places)
	whole, isInt64 := asInt64(micros)
	m = moment{whole, int64(nanos.LowBits()) - whole*1000}
	return m, ok && isInt64 && whole >= firstDay*microsPerDay && whole < (lastDay+1)*microsPerDay
}

// readMoment reads what readTime does, a date alone, and zones such as +0200 and +02.
func (f *filler) readMoment(text []byte) (m moment, ok bool) {
	sign := bytes.LastIndexAny(text, "+-")
	switch zone := text[max(sign, 0):]; {
	case len(text) == dateBytes:
		f.key = append(append(f.key[:0], text...), "T00:00:00"...)
		text = f.key
	case sign < dateAndClockBytes:
	case len(zone) == len("+02"):
		f.key = append(append(f.key[:0], text...), ":00"...)
		text = f.key
	case len(zone) == len("+0200"):
		f.key = append(append(append(f.key[:0], text[:sign+3]...), ':'), zone[3:]...)
		text = f.key
	}
	if f.readTime(text) == isText {
		return m, false
	}
	if fraction := text[dateAndClockBytes:]; peek(fraction, 0) == '.' {
		end := scanDigits(fraction, 1)
		for i := 7; i <= 9; i++ {
			if m.nanos *= 10; i < end {
				m.nanos += int64(fraction[i] - '0')
			}
		}
	}
	m.micros = f.micros
	return m, true
}

// readClock reads a time of day, whose seconds may be left out.
func (f *filler) readClock(text []byte) (m moment, ok bool) {
	if f.key = append(append(f.key[:0], "1970-01-01T"...), text...); len(text) == len("15:04") {
		f.key = append(f.key, ":00"...)
	}
	if bytes.HasPrefix(text, []byte("24")) { // the end of the day, as SQL has it
		copy(f.key, "1970-01-02T00")
	}
	ok = f.readTime(f.key) == isLocalTime
	return moment{micros: f.micros}, ok
}
