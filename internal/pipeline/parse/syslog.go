package parse

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const maxPriority = 191

var space = []byte(" ")

// NewSyslog returns a parser for RFC 5424 and for the older form of RFC 3164,
// also without its priority, as log files have it. The older times are taken to
// be in zone, and in the year that puts them nearest before now.
func NewSyslog(zone *time.Location, now func() time.Time) Parser {
	return func(b *record.Batch, r *record.Record, line []byte) error {
		if line = bytes.TrimRight(line, "\r\n\x00"); !utf8.Valid(line) {
			return errNotUTF8
		}
		rest, hasPriority := bytes.CutPrefix(line, []byte("<"))
		if hasPriority {
			var digits []byte
			digits, rest, _ = bytes.Cut(rest, []byte(">"))
			priority, err := strconv.ParseUint(string(digits[:min(len(digits), 4)]), 10, 8)
			if err != nil || priority > maxPriority {
				return errors.New("not syslog: the priority is not a number from 0 to 191")
			}
			r.Set("facility", record.Int(uint8(priority>>3)))
			r.Set("severity", record.Int(uint8(priority&7)))
			if after, isNew := bytes.CutPrefix(rest, []byte("1 ")); isNew {
				return parse5424(b, r, after)
			}
		}
		at, rest, hasTime := cutTime(rest, zone, now())
		switch {
		case hasTime:
			r.Set("time", b.Time(at))
			parse3164(r, rest)
		case hasPriority:
			r.Set("message", record.Text(rest))
		default:
			return errors.New("not syslog: it begins with neither a priority such as <13> nor a time")
		}
		return nil
	}
}

func cutTime(line []byte, zone *time.Location, now time.Time) (at time.Time, rest []byte, ok bool) {
	if len(line) >= len(time.Stamp) && line[0] >= 'A' {
		size := len(time.Stamp)
		if line[size-1] == ' ' { // the day has one digit, and no padding
			size--
		}
		at, err := time.Parse(time.Stamp, string(line[:size]))
		if err != nil {
			return at, line, false
		}
		for year := now.Year() + 1; ; year-- {
			dated := time.Date(year, at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), 0, zone)
			if dated.Month() == at.Month() && dated.Sub(now) < 7*24*time.Hour { // a sender's clock may be ahead
				return dated, bytes.TrimLeft(line[size:], " "), true
			}
		}
	}
	word, rest, _ := bytes.Cut(line, space)
	if at.UnmarshalText(word) != nil {
		return at, line, false
	}
	return at, rest, true
}

// parse3164 reads "host app[pid]: message", of which only the message is always there.
func parse3164(r *record.Record, rest []byte) {
	word, after, _ := bytes.Cut(rest, space)
	if !bytes.HasSuffix(word, []byte(":")) {
		r.Set("host", record.Text(word))
		rest = after
		word, after, _ = bytes.Cut(rest, space)
	}
	if tag, isTag := bytes.CutSuffix(word, []byte(":")); isTag {
		app, pid, hasPID := bytes.Cut(tag, []byte("["))
		r.Set("app", record.Text(app))
		if hasPID {
			r.Set("pid", record.Text(bytes.TrimSuffix(pid, []byte("]"))))
		}
		rest = after
	}
	r.Set("message", record.Text(rest))
}

func parse5424(b *record.Batch, r *record.Record, rest []byte) error {
	for _, name := range [...]string{"time", "host", "app", "pid", "message_id"} {
		word, after, found := bytes.Cut(rest, space)
		if rest = after; !found {
			return errors.New("the syslog header ends at its " + name)
		}
		if string(word) == "-" {
			continue
		}
		value := record.Text(word)
		if name == "time" {
			var at time.Time
			if at.UnmarshalText(word) != nil {
				return errors.New("the syslog time is not as RFC 3339 spells one")
			}
			value = b.Time(at)
		}
		r.Set(name, value)
	}
	rest, empty := bytes.CutPrefix(rest, []byte("-"))
	if !empty {
		var elements []record.Field
		for len(elements) == 0 || bytes.HasPrefix(rest, []byte("[")) {
			element, after, ok := cutElement(b, rest)
			if !ok {
				return errors.New(`the syslog structured data is neither - nor like [id name="value"]`)
			}
			elements, rest = append(elements, element), after
		}
		r.Set("data", record.JSON(b.Keep(record.AppendObject(b.Spare(256), elements))))
	}
	r.Set("message", record.Text(bytes.TrimPrefix(bytes.TrimPrefix(rest, space), []byte(byteOrderMark))))
	return nil
}

// cutElement reads [id name="value" ...] as a field that holds an object.
func cutElement(b *record.Batch, text []byte) (element record.Field, rest []byte, ok bool) {
	end := bytes.IndexAny(text, " ]")
	if end < 2 || text[0] != '[' {
		return element, nil, false
	}
	element.Name, rest = string(text[1:end]), text[end:]
	var parameters []record.Field
	for bytes.HasPrefix(rest, space) {
		name, quoted, _ := bytes.Cut(rest[1:], []byte(`="`))
		value, i := b.Spare(len(quoted)), 0
		for ; i < len(quoted) && quoted[i] != '"'; i++ {
			if quoted[i] == '\\' && i+1 < len(quoted) && slices.Contains([]byte(`"\]`), quoted[i+1]) {
				i++
			}
			value = append(value, quoted[i])
		}
		if i == len(quoted) {
			return element, nil, false
		}
		parameters, rest = append(parameters, record.Field{Name: string(name), Value: record.Text(b.Keep(value))}), quoted[i+1:]
	}
	element.Value = record.JSON(b.Keep(record.AppendObject(b.Spare(256), parameters)))
	rest, ok = bytes.CutPrefix(rest, []byte("]"))
	return element, rest, ok
}
