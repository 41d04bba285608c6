package httpapi

import (
	"bytes"
	"fmt"

	"github.com/penstock-io/penstock/internal/duck"
)

// format is one way to write a result.
type format struct {
	contentType string
	// begin returns what comes before the rows, and the function that appends one.
	begin func([]duck.Column) ([]byte, rowFunc)
	// errorLine says whether a late error is also written as a last line.
	errorLine bool
}

type rowFunc func(dst []byte, rows *duck.Rows) []byte

var formats = map[string]format{
	"jsonl": {"application/x-ndjson", beginObjects, true},
	"rows":  {"application/x-ndjson", beginArrays, true},
	"csv":   {"text/csv; charset=utf-8", beginCSV, false},
}

// beginObjects writes each row as an object.
func beginObjects(columns []duck.Column) ([]byte, rowFunc) {
	keys := make([][]byte, len(columns))
	for i, name := range distinctNames(columns) {
		keys[i] = append(duck.AppendJSONString(nil, []byte(name)), ':')
	}
	return nil, func(dst []byte, rows *duck.Rows) []byte {
		dst = append(dst, '{')
		for i, key := range keys {
			dst = rows.AppendJSON(append(separate(dst, i), key...), i)
		}
		return append(dst, "}\n"...)
	}
}

// distinctNames gives a repeated name the first free suffix of _2, _3 and so
// on, since a JSON reader keeps only one value of a repeated key.
func distinctNames(columns []duck.Column) []string {
	taken, suffixes := map[string]bool{}, map[string]int{}
	for _, column := range columns {
		taken[column.Name] = true
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
		for suffixes[column.Name]++; suffixes[column.Name] > 1; suffixes[column.Name]++ {
			if names[i] = fmt.Sprintf("%s_%d", column.Name, suffixes[column.Name]); !taken[names[i]] {
				break
			}
		}
		taken[names[i]] = true
	}
	return names
}

// beginArrays writes a line that describes the columns, and then each row as an array.
func beginArrays(columns []duck.Column) ([]byte, rowFunc) {
	header := []byte(`{"columns":[`)
	for i, column := range columns {
		header = duck.AppendJSONString(append(separate(header, i), `{"name":`...), []byte(column.Name))
		header = append(duck.AppendJSONString(append(header, `,"type":`...), []byte(column.Type)), '}')
	}
	return append(header, "]}\n"...), func(dst []byte, rows *duck.Rows) []byte {
		dst = append(dst, '[')
		for i := range columns {
			dst = rows.AppendJSON(separate(dst, i), i)
		}
		return append(dst, "]\n"...)
	}
}

// beginCSV writes a line of names and then the rows. NULL is an empty field, and empty text is "".
func beginCSV(columns []duck.Column) ([]byte, rowFunc) {
	var header, field []byte
	for i, column := range columns {
		header = appendField(separate(header, i), []byte(column.Name))
	}
	return append(header, '\n'), func(dst []byte, rows *duck.Rows) []byte {
		for i := range columns {
			if dst = separate(dst, i); !rows.IsNull(i) {
				field = rows.AppendText(field[:0], i)
				dst = appendField(dst, field)
			}
		}
		return append(dst, '\n')
	}
}

func appendField(dst, field []byte) []byte {
	if len(field) > 0 && !bytes.ContainsAny(field, "\",\r\n") {
		return append(dst, field...)
	}
	dst = append(dst, '"')
	for piece := range bytes.SplitAfterSeq(field, []byte{'"'}) {
		if dst = append(dst, piece...); bytes.HasSuffix(piece, []byte{'"'}) {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// separate appends the comma that comes before every item but the first.
func separate(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func appendErrorLine(dst []byte, err error) []byte {
	return append(duck.AppendJSONString(append(dst, `{"error":`...), []byte(err.Error())), "}\n"...)
}
