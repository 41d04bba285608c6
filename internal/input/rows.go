package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// shapeRows is how many rows decide a file's delimiter and width.
const shapeRows = 50

// rowReader splits CSV into cells. Unlike encoding/csv it bounds a row's size,
// ends rows at a lone carriage return, and keeps a quoted cell's line endings.
type rowReader struct {
	r         *bufio.Reader
	delimiter byte
	spaced    bool // a space after a delimiter is part of it
	line      int
	previous  byte
	budget    int // bytes that the current row may still take
	cell      []byte
}

// next returns a row and the line on which it starts.
func (r *rowReader) next(maxBytes int) (row []string, line int, err error) {
	if r.previous == '\r' {
		if ahead, _ := r.r.Peek(1); string(ahead) == "\n" {
			r.previous, _ = r.r.ReadByte()
		}
	}
	line, r.budget = r.line, maxBytes
	if _, err := r.r.Peek(1); err != nil {
		return nil, line, err
	}
	for more := true; more; {
		if more, err = r.readCell(); err != nil {
			return nil, line, err
		}
		row = append(row, string(r.cell))
		if more && r.spaced {
			if ahead, _ := r.r.Peek(1); string(ahead) == " " {
				_, _ = r.r.Discard(1) // cannot fail: the byte is buffered
			}
		}
	}
	return row, line, nil
}

// readCell fills r.cell, and reports whether the row goes on.
func (r *rowReader) readCell() (more bool, err error) {
	r.cell = r.cell[:0]
	for quoted := false; ; {
		c, err := r.readByte()
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		case c == r.delimiter, c == '\n', c == '\r':
			return c == r.delimiter, nil
		case quoted && c == ' ':
		case quoted:
			return false, fmt.Errorf(`found %q after a closing quote on line %d: inside quotes, a quote is written ""`, c, r.line)
		case c == '"' && len(bytes.TrimLeft(r.cell, " ")) == 0:
			quoted = true
			if err := r.readQuoted(); err != nil {
				return false, err
			}
		default:
			r.cell = append(r.cell, c)
		}
	}
}

// readQuoted fills r.cell with all that comes before the closing quote.
func (r *rowReader) readQuoted() error {
	r.cell = r.cell[:0]
	for {
		c, err := r.readByte()
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("a quote is never closed")
		case errors.Is(err, ErrTooLarge):
			return fmt.Errorf("a quote is never closed, or %w", err)
		case err != nil:
			return err
		case c == '"':
			if ahead, _ := r.r.Peek(1); string(ahead) != `"` {
				return nil
			}
			_, _ = r.r.Discard(1) // cannot fail: the byte is buffered
		}
		r.cell = append(r.cell, c)
	}
}

func (r *rowReader) readByte() (byte, error) {
	if r.budget--; r.budget < 0 {
		return 0, ErrTooLarge
	}
	c, err := r.r.ReadByte()
	if c == '\r' || c == '\n' && r.previous != '\r' {
		r.line++
	}
	r.previous = c
	return c, err
}

// spell makes CSV of a row again.
func (r *rowReader) spell(row []string) (text []byte) {
	for _, cell := range row {
		if strings.ContainsAny(cell, "\"\r\n") || strings.IndexByte(cell, r.delimiter) >= 0 {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		text = append(append(text, cell...), r.delimiter)
	}
	return text[:len(text)-1]
}

// sampleRows returns up to limit rows that are not blank, stopping at any fault.
func sampleRows(text []byte, delimiter byte, limit int) [][]string {
	r := rowReader{r: bufio.NewReader(bytes.NewReader(text)), delimiter: delimiter}
	var rows [][]string
	for len(rows) < limit {
		row, _, err := r.next(len(text) + 1)
		if err != nil {
			break
		}
		if !blank(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// guessDelimiter picks the delimiter that gives the most rows the same width, and then the widest.
func guessDelimiter(text []byte) byte {
	best, bestWidth, bestCount := byte(','), 1, 0
	for _, delimiter := range []byte("\t;,|") {
		rows := sampleRows(text, delimiter, shapeRows)
		width, count := usualWidth(rows)
		if width > 1 && 2*count >= len(rows) && (count > bestCount || count == bestCount && width > bestWidth) {
			best, bestWidth, bestCount = delimiter, width, count
		}
	}
	return best
}

// usualWidth returns the commonest number of cells in a row, and how many rows have it.
func usualWidth(rows [][]string) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		if counts[len(row)]++; counts[len(row)] > count {
			width, count = len(row), counts[len(row)]
		}
	}
	return width, count
}

func countFilled(cells []string) (count int) {
	for _, cell := range cells {
		if filled(cell) {
			count++
		}
	}
	return count
}

func blank(cells []string) bool { return !slices.ContainsFunc(cells, filled) }

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }
