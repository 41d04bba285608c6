package job

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const (
	day, week     = 24 * time.Hour, 7 * 24 * time.Hour
	monthsPerYear = 12
	// monday is where weeks are counted from.
	monday = 4 * day
)

var calendarSpan = regexp.MustCompile(`^([1-9]\d{0,2})(d|w|mo|y)$`)

// span is a fixed time, or else some calendar months.
type span struct {
	fixed  time.Duration
	months int
}

func parseSpan(text string) (span, error) {
	if parts := calendarSpan.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		unit := map[string]span{"d": {fixed: day}, "w": {fixed: week}, "mo": {months: 1}, "y": {months: monthsPerYear}}[parts[2]]
		return span{unit.fixed * time.Duration(count), unit.months * count}, nil
	}
	fixed, err := time.ParseDuration(text)
	if err != nil || fixed < time.Second || fixed%time.Second != 0 {
		return span{}, fmt.Errorf("%.40q is not a length of whole seconds such as 30s, 5m, 1h, 1d, 1w, 1mo or 1y", text)
	}
	return span{fixed: fixed}, nil
}

// times returns t moved by some spans.
func (s span) times(count int, t time.Time) time.Time {
	if s.months == 0 {
		return t.Add(time.Duration(count) * s.fixed)
	}
	// A month before March 31 is the end of February.
	first := t.AddDate(0, 0, 1-t.Day()).AddDate(0, count*s.months, 0)
	return first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1)
}

// after returns the first boundary after t. They are whole spans from 1970, in UTC, and weeks begin on Monday.
func (s span) after(t time.Time) time.Time {
	origin := time.Unix(0, 0).UTC()
	if t = t.UTC(); s.months > 0 {
		return s.times(((t.Year()-origin.Year())*monthsPerYear+int(t.Month()-time.January))/s.months+1, origin)
	}
	if s.fixed%week == 0 {
		origin = origin.Add(monday - week)
	}
	return s.times(int(t.Sub(origin)/s.fixed)+1, origin)
}

// schedule is when a job's windows end, and how long each is.
type schedule struct{ window, every span }

func (s schedule) start(end time.Time) time.Time { return s.window.times(-1, end) }
