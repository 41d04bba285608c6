// Package render writes tables and sizes for people to read. No value can move
// a terminal's cursor or break a table's rows.
package render

import (
	"bufio"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

const (
	// A table holds back this much to measure its columns, and then streams.
	maxHeldRows  = 1000
	maxHeldBytes = 4 << 20

	// maxPaddedWidth keeps one long value from stretching every row. The value is still shown whole.
	maxPaddedWidth = 80
)

// Column describes one column of a Table.
type Column struct {
	Name  string
	Right bool // aligned to the right, as numbers are
}

// Table writes aligned rows in bounded memory. A value wider than any of the
// first rows' widens its column from there on.
type Table struct {
	out       *bufio.Writer
	columns   []Column
	widths    []int
	held      [][]string // the header first; nil once streaming
	heldBytes int
}

// NewTable starts a table. The caller must Flush it.
func NewTable(w io.Writer, columns []Column) *Table {
	t := &Table{out: bufio.NewWriter(w), columns: columns, widths: make([]int, len(columns))}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	t.held = [][]string{t.measure(names)}
	return t
}

// Add appends a row, which has a cell for each column.
func (t *Table) Add(cells []string) error {
	row := t.measure(cells)
	if t.held == nil {
		return t.write(row)
	}
	t.held = append(t.held, row)
	for _, cell := range row {
		t.heldBytes += len(cell)
	}
	if len(t.held) > maxHeldRows || t.heldBytes > maxHeldBytes {
		return t.Flush()
	}
	return nil
}

// Flush writes all the rows so far.
func (t *Table) Flush() error {
	if t.held != nil {
		rule := make([]string, len(t.widths))
		for i, width := range t.widths {
			rule[i] = strings.Repeat("-", width)
		}
		for _, row := range append([][]string{t.held[0], rule}, t.held[1:]...) {
			if err := t.write(row); err != nil {
				return err
			}
		}
		t.held = nil
	}
	return t.out.Flush()
}

// measure returns the cells as they will be shown, and widens the columns to fit.
func (t *Table) measure(cells []string) []string {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
		t.widths[i] = max(t.widths[i], min(runewidth.StringWidth(row[i]), maxPaddedWidth))
	}
	return row
}

func (t *Table) write(row []string) error {
	owed := 0 // spaces, written only when something follows them
	for i, cell := range row {
		padding := max(t.widths[i]-runewidth.StringWidth(cell), 0)
		if t.columns[i].Right {
			owed, padding = owed+padding, 0
		}
		if cell != "" {
			// The writer keeps its first error, for WriteByte to return.
			_, _ = t.out.WriteString(strings.Repeat(" ", owed))
			_, _ = t.out.WriteString(cell)
			owed = 0
		}
		owed += padding + 2
	}
	return t.out.WriteByte('\n')
}

// Printable spells control characters and invalid bytes as Go escapes.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		piece := s[:size]
		if isControl(r) || r == utf8.RuneError && size == 1 {
			piece = strings.Trim(strconv.QuoteToASCII(piece), `"`)
		}
		b.WriteString(piece)
		s = s[size:]
	}
	return b.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
