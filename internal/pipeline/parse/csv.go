package parse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/render"
)

// NewCSV returns a parser for one row. A cell that is spelled as a JSON number
// and is not quoted is a number, an empty one is null, and any other is text.
// Spaces around a cell are left out. A row that is empty, or is the columns' own names, is dropped.
func NewCSV(columns []string, delimiter byte) Parser {
	var cells []record.Value
	return func(b *record.Batch, r *record.Record, data []byte) (err error) {
		data = bytes.TrimRight(bytes.TrimPrefix(data, []byte(byteOrderMark)), "\r\n")
		if !utf8.Valid(data) {
			return errNotUTF8
		}
		if cells, err = appendCells(cells[:0], b, data, delimiter); err != nil {
			return err
		}
		if !slices.ContainsFunc(cells, isFilled) || slices.EqualFunc(cells, columns, isName) {
			r.Dropped = true
			return nil
		}
		for len(cells) > len(columns) && !isFilled(cells[len(cells)-1]) {
			cells = cells[:len(cells)-1]
		}
		if len(cells) != len(columns) {
			return fmt.Errorf("the row has %s and needs %d, with %q between them", render.Count(len(cells), "cell"), len(columns), delimiter)
		}
		if namesEach(cells, columns) {
			return errors.New("this header has the columns in another order, so the rows after it are misread; correct columns")
		}
		for i, name := range columns {
			r.Set(name, cells[i])
		}
		return nil
	}
}

func isFilled(cell record.Value) bool { return cell.Kind() != record.KindNull }

func isName(cell record.Value, name string) bool { return bytes.EqualFold(cell.Data(), []byte(name)) }

func namesEach(cells []record.Value, columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool {
		return !slices.ContainsFunc(cells, func(cell record.Value) bool { return isName(cell, name) })
	})
}

func appendCells(cells []record.Value, b *record.Batch, row []byte, delimiter byte) ([]record.Value, error) {
	for more := true; more; {
		var quoted, bare []byte
		if start := bytes.TrimLeft(row, " "); len(start) > 0 && start[0] == '"' {
			if quoted, row = cutQuoted(b, start); quoted == nil {
				return nil, errors.New("a quote is not closed; a row must be on one line")
			}
		}
		bare, row, more = bytes.Cut(row, []byte{delimiter})
		switch {
		case quoted == nil:
			cells = append(cells, bareCell(bare))
		case len(bytes.TrimSpace(bare)) == 0:
			cells = append(cells, record.Text(quoted))
		default:
			return nil, fmt.Errorf("cell %d goes on after its closing quote; is the delimiter %q?", len(cells)+1, delimiter)
		}
	}
	return cells, nil
}

// cutQuoted returns nil for a cell that does not end.
func cutQuoted(b *record.Batch, row []byte) (cell, rest []byte) {
	cell = b.Spare(len(row))
	for i := 1; i < len(row); i++ {
		if row[i] == '"' {
			if i++; i == len(row) || row[i] != '"' {
				return b.Keep(cell), row[i:]
			}
		}
		cell = append(cell, row[i])
	}
	return nil, nil
}

func bareCell(cell []byte) record.Value {
	switch trimmed := bytes.Trim(cell, " "); {
	case len(trimmed) == 0:
		return record.Value{}
	case len(bytes.TrimLeft(trimmed, "0123456789+-.eE")) == 0 && json.Valid(trimmed):
		return record.JSON(trimmed)
	default:
		return record.Text(trimmed)
	}
}
