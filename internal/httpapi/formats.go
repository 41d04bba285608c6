package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/duck"
)

// format is one way to write a result.
type format struct {
	contentType string
	// begin returns what comes before the rows, and the function that appends one.
	begin func([]duck.Column) ([]byte, rowFunc)
	// errorLine says whether a late error is also written as a last line.
	errorLine bool
	// breaks is set if its readers see no trailer, so that a late error must break the connection.
	breaks bool
	// columnar, in place of those two, starts a file of Arrow batches.
	columnar func(*arrow.Schema, io.Writer) (batchWriter, error)
}

type rowFunc func(dst []byte, rows *duck.Rows) []byte

var formats = map[string]format{
	"jsonl":       {contentType: "application/x-ndjson", begin: beginObjects, errorLine: true},
	"rows":        {contentType: "application/x-ndjson", begin: beginArrays, errorLine: true},
	"csv":         {contentType: "text/csv; charset=utf-8", begin: beginCSV},
	"spreadsheet": {contentType: "text/csv; charset=utf-8", begin: beginSpreadsheet, breaks: true},
	"arrow":       {contentType: "application/vnd.apache.arrow.stream", columnar: beginArrow, breaks: true},
	"parquet":     {contentType: "application/vnd.apache.parquet", columnar: beginParquet, breaks: true},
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
	return beginFields(nil, columns, duck.AppendCSVField)
}

// beginSpreadsheet is beginCSV with a mark that says UTF-8, and an apostrophe before what could be taken for a formula.
func beginSpreadsheet(columns []duck.Column) ([]byte, rowFunc) {
	return beginFields([]byte("\ufeff"), columns, func(dst, text []byte) []byte {
		if formula.Match(text) && !json.Valid(text) { // a negative number is none
			text = append([]byte{'\''}, text...)
		}
		// Always in quotes, since some spreadsheets would begin a cell at a semicolon or a tab.
		return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
	})
}

var formula = regexp.MustCompile(`^[\s\p{Z}]*[-=+@＝＋－＠]|^[\t\r\n]`)

func beginFields(header []byte, columns []duck.Column, appendField func(dst, text []byte) []byte) ([]byte, rowFunc) {
	var field []byte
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
