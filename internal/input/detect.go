package input

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	// startsJSON is narrow enough to leave log lines such as "[INFO] ..." alone.
	startsJSON = regexp.MustCompile(`^[\s\x1e]*(\{\s*["}]|\[\s*[\[{"\]]|[\[{]\s*\n)`)

	// columnName is what a header's cells must look like for unnamed input to pass as CSV.
	columnName = regexp.MustCompile(`^[\pL_#][^:=]{0,63}$`)
)

// detect picks a format by the file's extension or, failing that, its content.
func detect(head sample, opts Options) Format {
	name := strings.ToLower(opts.Name)
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	switch filepath.Ext(name) {
	case ".json", ".jsonl", ".ndjson", ".geojson":
		return JSON
	case ".csv", ".tsv":
		return CSV
	}
	first, _ := cutLine(head.data)
	switch {
	case opts.Delimiter != 0, opts.Header == HeaderYes, opts.Header == HeaderNo:
		return CSV
	case startsJSON.Match(head.data), bytes.HasPrefix(first, []byte("[")) && json.Valid(first):
		return JSON
	case declaredDelimiter.Match(head.data), looksLikeCSV(head):
		return CSV
	}
	return Lines
}

// looksLikeCSV reports whether the sample, past any title, is a row of names above rows of the same width.
func looksLikeCSV(head sample) bool {
	text := head.lines()
	delimiter := guessDelimiter(text)
	titles := titleRows(text, delimiter)
	rows := sampleRows(text, delimiter, titles+shapeRows)[titles:]
	if len(rows) < 2 || len(rows[0]) < 2 {
		return false
	}
	for _, name := range rows[0] {
		if !columnName.MatchString(name) {
			return false
		}
	}
	_, count := usualWidth(rows)
	return count == len(rows)
}

// isArrayOfMessages tells one array that holds the messages from JSON Lines
// whose messages are themselves arrays.
func isArrayOfMessages(head []byte) bool {
	first, rest := cutLine(head)
	if !bytes.HasPrefix(first, []byte("[")) {
		return false
	}
	holdsObjects := bytes.HasPrefix(bytes.TrimSpace(first[1:]), []byte("{"))
	return holdsObjects || len(rest) == 0 || !json.Valid(first)
}

// cutLine returns the first line that is not blank, and what follows it.
func cutLine(text []byte) (first, rest []byte) {
	first, rest, _ = bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return first, rest
}
