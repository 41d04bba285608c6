package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// jsonSplitter makes a message of each JSON value. A value on one line keeps
// every byte; one over several loses only the space between its tokens.
type jsonSplitter struct {
	r      *bufio.Reader
	line   int
	unwrap bool // the messages are the elements of top-level arrays
	place  arrayPlace
}

// arrayPlace is where the splitter stands in a top-level array.
type arrayPlace int

const (
	outsideArray arrayPlace = iota
	beforeElement
	afterElement
)

func (s *jsonSplitter) next(maxBytes int) (Message, error) {
	err := s.seekValue()
	m := Message{Line: s.line}
	if err != nil {
		return m, err
	}
	value, err := s.readValue(maxBytes)
	if err != nil && !errors.Is(err, ErrTooLarge) {
		return m, err
	}
	if !json.Valid(value) {
		// A value that never closes runs into the limit; its syntax is then the real fault.
		if syntax := syntaxError(value, m.Line); syntax != nil {
			return m, syntax
		}
		if err == nil {
			err = errors.New("invalid JSON: the input ends inside this value")
		}
	}
	if err != nil {
		return m, err
	}
	if !utf8.Valid(value) {
		return m, errNotUTF8
	}
	if s.place == beforeElement {
		s.place = afterElement
	}
	m.Value = value
	if newlines := bytes.Count(value, []byte("\n")); newlines > 0 {
		s.line += newlines
		var compact bytes.Buffer
		err = json.Compact(&compact, value)
		m.Value = compact.Bytes()
	}
	return m, err
}

// seekValue passes over what may stand between messages.
func (s *jsonSplitter) seekValue() error {
	for {
		c, _, err := s.r.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && s.place != outsideArray:
			return errors.New("invalid JSON: the input ends before its array does")
		case err != nil:
			return err
		case c == '\n':
			s.line++
		case c == ' ', c == '\t', c == '\r':
		case c == '\ufeff', c == '\x1e': // joined files; RFC 7464 sequences
		case c == '[' && s.unwrap && s.place == outsideArray, c == ',' && s.place == afterElement:
			s.place = beforeElement
		case c == ']' && s.place != outsideArray:
			s.place = outsideArray
		case s.place == afterElement:
			return fmt.Errorf("invalid JSON: found %q where the array needs a comma", c)
		default:
			return s.r.UnreadRune()
		}
	}
}

// readValue reads to the end of a value, without checking what lies inside.
func (s *jsonSplitter) readValue(maxBytes int) ([]byte, error) {
	var (
		value []byte
		scan  valueScan
	)
	for {
		if _, err := s.r.Peek(1); errors.Is(err, io.EOF) {
			return value, nil
		} else if err != nil {
			return nil, err
		}
		window, _ := s.r.Peek(s.r.Buffered())
		n, ended := scan.advance(window)
		value = append(value, window[:n]...)
		_, _ = s.r.Discard(n) // cannot fail: the bytes are buffered
		if ended {
			return value, nil
		}
		if len(value)-scan.spaces > maxBytes || scan.spaces/maxIndentRatio > maxBytes {
			return value, ErrTooLarge
		}
	}
}

// maxIndentRatio bounds a pretty-printed value's spaces, as a multiple of the size limit.
const maxIndentRatio = 8

// valueScan finds the end of one JSON value that arrives in pieces.
type valueScan struct {
	depth, spaces              int
	started, inString, escaped bool
}

// advance returns how much of piece belongs to the value, and whether the value ends there.
func (v *valueScan) advance(piece []byte) (n int, ended bool) {
	for i, c := range piece {
		if v.inString {
			switch {
			case c == '\n':
				return i + 1, true
			case v.escaped:
				v.escaped = false
			case c == '\\':
				v.escaped = true
			case c == '"':
				v.inString = false
				if v.depth == 0 {
					return i + 1, true
				}
			}
			continue
		}
		switch c {
		case ' ', '\t', '\r', '\n', ',', '"', '{', '[', '}', ']':
			if v.started && v.depth == 0 { // the end of a number or a literal
				return i, true
			}
		}
		v.started = true
		switch c {
		case ' ', '\t', '\r', '\n':
			v.spaces++
		case '"':
			v.inString = true
		case '{', '[':
			v.depth++
		case '}', ']':
			if v.depth--; v.depth <= 0 {
				return i + 1, true
			}
		}
	}
	return len(piece), false
}

// syntaxError describes the first fault in value, or is nil if value only stops short.
func syntaxError(value []byte, line int) error {
	var syntax *json.SyntaxError
	if err := json.NewDecoder(bytes.NewReader(value)).Decode(new(json.RawMessage)); !errors.As(err, &syntax) {
		return nil
	}
	before := value[:min(max(int(syntax.Offset)-1, 0), len(value))]
	near, _, _ := bytes.Cut(value[len(before):], []byte("\n"))
	place := fmt.Sprintf("at %.20q", near)
	if newlines := bytes.Count(before, []byte("\n")); newlines > 0 {
		place += fmt.Sprintf(" on line %d", line+newlines)
	}
	return fmt.Errorf("invalid JSON %s: %w (--input lines sends each line unchecked)", place, syntax)
}
