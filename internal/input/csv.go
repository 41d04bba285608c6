package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/render"
)

// declaredDelimiter is the first line by which Excel names a file's delimiter.
var declaredDelimiter = regexp.MustCompile(`^"?sep=([[:ascii:]])"?\r?\n`)

// csvSplitter makes a JSON object of each row.
type csvSplitter struct {
	rows    rowReader
	header  []string // as written; nil if there is none
	columns []column
	notes   []string // about the title and the columns
	skipped int
}

func newCSVSplitter(r *bufio.Reader, line int, head sample, opts Options) (*csvSplitter, error) {
	text, delimiter := head.lines(), opts.Delimiter
	if declared := declaredDelimiter.FindSubmatch(text); declared != nil {
		text, delimiter, line = text[len(declared[0]):], declared[1][0], line+1
		if _, err := r.Discard(len(declared[0])); err != nil {
			return nil, err
		}
	}
	if delimiter == 0 {
		delimiter = guessDelimiter(text)
	}
	s := &csvSplitter{rows: rowReader{r: r, delimiter: delimiter, line: line}}
	rows := sampleRows(text, delimiter, len(text))
	if opts.Header != HeaderYes && opts.Header != HeaderNo {
		titles := titleRows(text, delimiter)
		if err := s.skipTitle(titles); err != nil {
			return nil, err
		}
		rows = rows[titles:]
	}
	s.rows.spaced = len(rows) > 0 && isSpaced(rows[0])
	if opts.Header == HeaderNo {
		width, _ := usualWidth(rows)
		return s, s.learnColumns(make([]string, width), rows, opts.Decimal)
	}

	header, line, err := s.nextRow(sampleBytes)
	if errors.Is(err, io.EOF) {
		return s, nil
	}
	rows = rows[min(1, len(rows)):]
	if err == nil && opts.Header != HeaderYes {
		err = checkHeader(header, line, rows)
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	if len(s.notes) > 0 {
		s.skipped = 0 // blank lines are part of a title
	}
	s.header = header
	return s, s.learnColumns(header, slices.DeleteFunc(rows, s.repeatsHeader), opts.Decimal)
}

func (s *csvSplitter) skipTitle(rows int) error {
	for range rows {
		row, line, err := s.nextRow(sampleBytes)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		s.notes = append(s.notes, fmt.Sprintf("Skipped line %d, %.40q, as a title.", line, row[0]))
	}
	return nil
}

// isSpaced recognises a first row typed as "a, b, c".
func isSpaced(row []string) bool {
	return len(row) > 1 && !slices.ContainsFunc(row[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
}

func (s *csvSplitter) learnColumns(header []string, rows [][]string, decimal Decimal) error {
	s.columns = newColumns(header, decimal)
	for i := range s.columns {
		var cells []string
		for _, row := range rows {
			if i < len(row) && filled(row[i]) {
				cells = append(cells, row[i])
			}
		}
		note, err := s.columns[i].learn(cells)
		if err != nil {
			return err
		}
		if note != "" {
			s.notes = append(s.notes, note)
		}
	}
	return nil
}

// checkHeader refuses a first row that is more likely a title or data.
func checkHeader(header []string, line int, rows [][]string) error {
	if len(rows) > 0 {
		names, below := countFilled(header), countFilled(rows[min(1, len(rows)-1)]) // the next row may be a title too
		width, _ := usualWidth(rows[:min(len(rows), shapeRows)])
		if 2*names < below || width > 1 && filled(header[0]) && names == 1 {
			return fmt.Errorf("%.40q looks like a title, since the rows below have %d cells: "+
				"use --skip-lines with the number of lines above the header (at least %d), or --header yes",
				header[slices.IndexFunc(header, filled)], width, line)
		}
	}
	for _, name := range header {
		if k, _ := readCell(name, DecimalAuto); k == number {
			return fmt.Errorf("the first row holds the number %s, so it may not be a header: say which with --header yes or --header no", name)
		}
	}
	return nil
}

func (s *csvSplitter) next(maxBytes int) (Message, error) {
	row, line, err := s.nextRow(maxBytes)
	m := Message{Line: line}
	if err != nil {
		return m, err
	}
	if !s.fits(row) {
		m.Value = s.rows.spell(row)
		return m, fmt.Errorf("%w: it has %s and needs %d, with %q between them", ErrMisshapen, render.Count(len(row), "cell"), len(s.columns), s.rows.delimiter)
	}
	m.Value = append(make([]byte, 0, maxBytes-s.rows.budget+16*len(s.columns)), '{')
	for i, cell := range row[:min(len(row), len(s.columns))] {
		c := &s.columns[i]
		if c.unnamed && cell == "" {
			continue
		}
		if len(m.Value) > 1 {
			m.Value = append(m.Value, ',')
		}
		m.Value = c.appendField(m.Value, cell)
	}
	m.Value = append(m.Value, '}')
	return m, nil
}

// fits allows a row to differ from the header only by trailing delimiters.
func (s *csvSplitter) fits(row []string) bool {
	if len(row) >= len(s.columns) {
		return blank(row[len(s.columns):])
	}
	return s.header != nil && blank(s.header[len(row):])
}

// nextRow returns the next row that holds data.
func (s *csvSplitter) nextRow(maxBytes int) ([]string, int, error) {
	for {
		row, line, err := s.rows.next(maxBytes)
		switch {
		case err != nil:
			return nil, line, err
		case blank(row), s.repeatsHeader(row):
			s.skipped++
		case slices.ContainsFunc(row, func(cell string) bool { return !utf8.ValidString(cell) }):
			return nil, line, errNotUTF8
		default:
			return row, line, nil
		}
	}
}

// repeatsHeader recognises the header of a second file joined to the first.
func (s *csvSplitter) repeatsHeader(row []string) bool {
	return len(s.header) > 1 && strings.TrimPrefix(row[0], byteOrderMark) == s.header[0] &&
		slices.EqualFunc(row[1:], s.header[1:], func(cell, name string) bool { return strings.TrimSpace(cell) == strings.TrimSpace(name) })
}
