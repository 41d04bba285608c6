package expand

import "time"

const (
	dateAndClockBytes = len("2006-01-02T15:04:05")
	microsPerSecond   = 1_000_000
)

// readTime reads an RFC 3339 time, which may have a space for its T and may
// lack its zone. Digits past the microsecond are dropped.
func (s *scalar) readTime(text []byte) traits {
	seconds, ok := readDateAndClock(text)
	if !ok {
		return isText
	}
	rest := text[dateAndClockBytes:]
	var micros int64
	if peek(rest, 0) == '.' {
		end := scanDigits(rest, 1)
		if end < 0 {
			return isText
		}
		for i := 1; i <= 6; i++ {
			if micros *= 10; i < end {
				micros += int64(rest[i] - '0')
			}
		}
		rest = rest[end:]
	}
	ahead, found := readZone(rest)
	s.micros = (seconds-ahead)*microsPerSecond + micros
	return found
}

func readDateAndClock(text []byte) (unixSeconds int64, ok bool) {
	if len(text) < dateAndClockBytes || text[4] != '-' || text[7] != '-' || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	century, year := twoDigits(text, 99), twoDigits(text[2:], 99)
	month, day := twoDigits(text[5:], 12), twoDigits(text[8:], 31)
	// A leap second reads as the second after it.
	hour, minute, second := twoDigits(text[11:], 23), twoDigits(text[14:], 59), twoDigits(text[17:], 60)
	if century|year|(month-1)|(day-1)|hour|minute|second < 0 || text[10]|lowerCase != 't' && text[10] != ' ' {
		return 0, false
	}
	date := time.Date(century*100+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() + int64(hour*3600+minute*60+second), day <= 28 || date.Day() == day
}

func readZone(zone []byte) (secondsAhead int64, found traits) {
	switch {
	case len(zone) == 0:
		return 0, isLocalTime
	case len(zone) == 1 && zone[0]|lowerCase == 'z':
		return 0, isZonedTime
	case len(zone) != len("+00:00") || zone[3] != ':' || zone[0] != '+' && zone[0] != '-':
		return 0, isText
	}
	hours, minutes := twoDigits(zone[1:], 23), twoDigits(zone[4:], 59)
	if hours|minutes < 0 {
		return 0, isText
	}
	if zone[0] == '-' {
		hours, minutes = -hours, -minutes
	}
	return int64(hours*3600 + minutes*60), isZonedTime
}

// twoDigits reads a number up to most, or returns -1.
func twoDigits(text []byte, most int) int {
	n := int(text[0]-'0')*10 + int(text[1]-'0')
	if !isDigit(text[0]) || !isDigit(text[1]) || n > most {
		return -1
	}
	return n
}
