package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// lineSplitter makes a message of each line, empty ones included.
type lineSplitter struct {
	r        *bufio.Reader
	line     int
	verbatim bool // a carriage return before the newline belongs to the message
}

func (s *lineSplitter) next(maxBytes int) (Message, error) {
	m := Message{Value: []byte{}, Line: s.line}
	for {
		piece, err := s.r.ReadSlice('\n')
		m.Value = append(m.Value, piece...)
		switch {
		case err == nil:
			s.line++
			m.Value = m.Value[:len(m.Value)-1]
			if !s.verbatim {
				m.Value = bytes.TrimSuffix(m.Value, []byte("\r"))
			}
			return m, nil
		case errors.Is(err, io.EOF) && len(m.Value) > 0:
			return m, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return m, err
		case len(m.Value) > maxBytes:
			return m, ErrTooLarge
		}
	}
}

func skipLines(r *bufio.Reader, count int) error {
	for skipped := 0; skipped < count; {
		_, err := r.ReadSlice('\n')
		switch {
		case err == nil:
			skipped++
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the input ends within the %d lines to skip", count)
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}
