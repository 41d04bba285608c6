package duck

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

const secondsPerDay = 24 * 60 * 60

func appendDate(dst []byte, r *reader, row int) []byte {
	switch days := *at[int32](r, row); days {
	case math.MaxInt32:
		return append(dst, "infinity"...)
	case -math.MaxInt32:
		return append(dst, "-infinity"...)
	default:
		return time.Unix(int64(days)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	}
}

// appendTimestamp gives RFC 3339. A timestamp without a zone is in the session's, which is UTC.
func appendTimestamp(unit time.Duration) appendFunc {
	perSecond := int64(time.Second / unit)
	return func(dst []byte, r *reader, row int) []byte {
		switch v := *at[int64](r, row); v {
		case math.MaxInt64:
			return append(dst, "infinity"...)
		case -math.MaxInt64:
			return append(dst, "-infinity"...)
		default:
			return time.Unix(v/perSecond, v%perSecond*int64(unit)).UTC().AppendFormat(dst, time.RFC3339Nano)
		}
	}
}

func appendTime(unit time.Duration) appendFunc {
	return func(dst []byte, r *reader, row int) []byte {
		return appendClock(dst, *at[uint64](r, row), unit)
	}
}

// appendTimeTZ reads 40 bits of microseconds and 24 of zone offset, which is
// stored in seconds below the largest that DuckDB allows.
func appendTimeTZ(dst []byte, r *reader, row int) []byte {
	const largestOffset = 16*60*60 - 1
	v := *at[uint64](r, row)
	dst = appendClock(dst, v>>24, time.Microsecond)
	offset, sign := largestOffset-int64(v&(1<<24-1)), byte('+')
	if offset < 0 {
		offset, sign = -offset, '-'
	}
	return bytes.TrimSuffix(appendClock(append(dst, sign), uint64(offset), time.Second), []byte(":00"))
}

// appendClock appends HH:MM:SS and any fraction. The hours may pass 24.
func appendClock(dst []byte, count uint64, unit time.Duration) []byte {
	perSecond := uint64(time.Second / unit)
	seconds := count / perSecond
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if nanos := count % perSecond * uint64(unit); nanos != 0 {
		dst = bytes.TrimRight(fmt.Appendf(dst, ".%09d", nanos), "0")
	}
	return dst
}

// appendInterval spells an interval as DuckDB and PostgreSQL read it: 1 year 2 days 03:00:00.
func appendInterval(dst []byte, r *reader, row int) []byte {
	v, start := at[interval](r, row), len(dst)
	dst = appendCount(dst, v.months/12, "year")
	dst = appendCount(dst, v.months%12, "month")
	dst = appendCount(dst, v.days, "day")
	switch {
	case v.micros < 0:
		return appendClock(append(dst, '-'), uint64(-v.micros), time.Microsecond)
	case v.micros > 0 || len(dst) == start:
		return appendClock(dst, uint64(v.micros), time.Microsecond)
	default:
		return dst[:len(dst)-1]
	}
}

func appendCount(dst []byte, count int32, unit string) []byte {
	switch count {
	case 0:
		return dst
	case 1, -1:
		return fmt.Appendf(dst, "%d %s ", count, unit)
	default:
		return fmt.Appendf(dst, "%d %ss ", count, unit)
	}
}
