package signal

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

var labelColumns = []string{"label", "class", "target"}

// ReadRows reads a CSV file with a label and a frame's samples on each line.
// The label comes first, unless a header or the first row shows that it is last.
func ReadRows(path string) ([]Row, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := readRows(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

func readRows(from io.Reader) ([]Row, error) {
	plain, err := textfile.Decompress(from)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(textfile.Decode(plain))
	if err != nil {
		return nil, err
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = delimiterOf(text), -1, true
	reader.TrimLeadingSpace = reader.Comma != '\t'
	t := table{decimalComma: reader.Comma != ','}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		if err := t.add(line, cells); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf("it has no rows of a label and at least %d samples, with commas between", MinSize)
	}
	return t.rows, nil
}

// delimiterOf prefers any other to the comma, which may be a decimal mark.
func delimiterOf(text []byte) rune {
	lines := bytes.Count(text, []byte("\n"))
	for _, d := range ";\t|" {
		if bytes.Count(text, []byte{byte(d)}) >= max(lines, MinSize) {
			return d
		}
	}
	return ','
}

// A table is the rows so far, and what has been learned of their shape.
type table struct {
	rows         []Row
	header       []string
	labelLast    bool
	decimalComma bool
}

func (t *table) add(line int, cells []string) error {
	for i := range cells {
		cells[i] = strings.Trim(cells[i], " \t\u00a0\ufeff")
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == 0 || slices.Equal(cells, t.header) || len(t.rows) == 0 && t.precedesRows(cells) {
		return nil
	}
	row, firstColumn := Row{Line: line, Label: cells[0]}, 2
	samples := cells[1:]
	if t.labelLast {
		row.Label, samples, firstColumn = cells[len(cells)-1], cells[:len(cells)-1], 1
	}
	switch {
	case len(t.rows) > 0 && len(samples) != len(t.rows[0].Samples):
		return fmt.Errorf("it has %d samples, and line %d has %d", len(samples), t.rows[0].Line, len(t.rows[0].Samples))
	case len(samples) < MinSize || len(samples) > MaxSize:
		return fmt.Errorf("it has %d samples, and a frame has %d to %d", len(samples), MinSize, MaxSize)
	case row.Label == "" || !utf8.ValidString(row.Label):
		return errors.New("its label is empty, or not UTF-8")
	}
	row.Samples = make([]float64, len(samples))
	for i, cell := range samples {
		var ok bool
		if row.Samples[i], ok = t.number(cell); !ok {
			return fmt.Errorf("column %d holds %.30q, which is not a number", firstColumn+i, cell)
		}
	}
	t.rows = append(t.rows, row)
	return nil
}

// precedesRows recognises a title or a header, and finds which end the labels are at.
func (t *table) precedesRows(cells []string) bool {
	isLabel := func(cell string) bool { return slices.Contains(labelColumns, strings.ToLower(cell)) }
	numbers := 0
	for _, cell := range cells {
		if _, ok := t.number(cell); ok {
			numbers++
		}
	}
	first, last := cells[0], cells[len(cells)-1]
	if numbers < len(cells)/2 || len(cells) < 3 || isLabel(first) || isLabel(last) {
		t.header, t.labelLast = cells, isLabel(last) && !isLabel(first)
		return true
	}
	_, startsWithNumber := t.number(first)
	_, endsWithNumber := t.number(last)
	t.labelLast = t.labelLast || startsWithNumber && !endsWithNumber
	return false
}

func (t *table) number(cell string) (float64, bool) {
	if t.decimalComma {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	n, err := strconv.ParseFloat(strings.Replace(cell, "\u2212", "-", 1), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}
