package source

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

// Format says how a file is cut into records.
type Format string

// The formats.
const (
	Auto    Format = "auto"    // a capture by its first bytes, JSON by those or the file's name, CSV by its name, or else lines
	Lines   Format = "lines"   // each line that is not blank
	Capture Format = "capture" // each packet of pcap or pcapng
	JSON    Format = "json"    // each value, or each element of a top-level array
	CSV     Format = "csv"     // each row, as a JSON object
	Whole   Format = "whole"   // the file is one record
	Fixed   Format = "fixed"   // records of one size
	Samples Format = "samples" // the same, but a record holds as many as have arrived
)

const samplesPerRecord = 4096

func (f *Files) split(from io.Reader, path string, live bool, put putter) error {
	switch f.Format {
	case Whole:
		return readWhole(from, f.MaxRecordBytes, put)
	case Fixed:
		return readFixed(from, f.RecordBytes, 1, put)
	case Samples:
		return readFixed(from, f.RecordBytes, samplesPerRecord, put)
	}
	buffered, err := textfile.Decompress(from)
	if err != nil {
		return err
	}
	format := f.Format
	if format == Auto {
		format = detect(buffered, path, f.hasTextSettings())
	}
	switch {
	case format == JSON, format == CSV:
		return f.readValues(buffered, format, path, live, put)
	case f.hasTextSettings():
		return fmt.Errorf("it is read as %s, to which the source's encoding, skip_lines, delimiter, header and decimal do not apply; "+
			"for CSV, use `parse: csv` without columns", format)
	case format == Capture:
		return readCapture(buffered, put)
	default:
		return readLines(textfile.Decode(buffered), f.MaxRecordBytes, put)
	}
}

func (f *Files) hasTextSettings() bool {
	return f.Text != input.Options{} && f.Text != input.Options{Header: input.HeaderAuto, Decimal: input.DecimalAuto}
}

func detect(r *bufio.Reader, path string, hasTextSettings bool) Format {
	if isPcap(r) || isPcapng(r) {
		return Capture
	}
	switch filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")) {
	case ".pcap", ".pcapng":
		return Capture
	case ".json":
		if !hasTextSettings && startsWithObjectLine(r) {
			return Lines // a bad line then spoils no other
		}
		return JSON
	case ".csv", ".tsv":
		return CSV
	}
	spansLines := func(start string) bool {
		return textfile.StartsWith(r, start) || textfile.StartsWith(r, "\ufeff"+start)
	}
	if slices.ContainsFunc([]string{"[{\"", "[{ ", "[ {", "[{\n", "[{\r\n", "[\n", "[\r\n", "{\n", "{\r\n"}, spansLines) {
		return JSON
	}
	return Lines
}

// startsWithObjectLine reports whether the first line is one JSON object, and the second is not the start of an indented one.
func startsWithObjectLine(r *bufio.Reader) bool {
	head, _ := r.Peek(r.Size())
	first, rest, _ := bytes.Cut(head, []byte("\n"))
	second, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.HasPrefix(first, []byte("{")) && json.Valid(first) && string(bytes.TrimSpace(second)) != "{"
}

func readWhole(from io.Reader, maxBytes int, put putter) error {
	data, err := io.ReadAll(io.LimitReader(from, int64(maxBytes)+1))
	if err != nil {
		return err
	}
	if len(data) > maxBytes {
		return fmt.Errorf("it is larger than %d bytes, and was not sent; raise max_record", maxBytes)
	}
	put(&record.Record{Value: data})
	return nil
}

// readFixed puts records of whole units, up to most in each.
func readFixed(from io.Reader, unitBytes, most int, put putter) error {
	units := bufio.NewReaderSize(from, max(unitBytes, 256<<10))
	var r record.Record
	for {
		rest, err := units.Peek(unitBytes)
		if errors.Is(err, io.EOF) && len(rest) == 0 {
			return nil
		} else if errors.Is(err, io.EOF) {
			err = fmt.Errorf("it is truncated: it ends %d bytes into a value of %d", len(rest), unitBytes)
		}
		if err != nil {
			if len(rest) > 0 {
				put(&record.Record{Value: rest, Err: err})
			}
			return err
		}
		r.Value, _ = units.Peek(min(units.Buffered()/unitBytes, most) * unitBytes) // they are buffered
		if !put(&r) {
			return nil
		}
		_, _ = units.Discard(len(r.Value))
	}
}

func (f *Files) readValues(from io.Reader, format Format, path string, live bool, put putter) error {
	options := f.Text
	options.Format, options.Name, options.Live = input.Format(format), path, live
	values, err := input.Open(from, options)
	if err != nil {
		return errors.New(flagsAsKeys(err.Error()))
	}
	defer func() {
		for _, note := range values.Notes() {
			f.Notef("%s: %s", nameOf(path), flagsAsKeys(note))
		}
	}()
	var r record.Record
	for {
		m, err := values.Next(f.MaxRecordBytes)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, input.ErrMisshapen) {
			return errors.New(flagsAsKeys(err.Error()))
		}
		if r.Value, r.Err = m.Value, err; !put(&r) {
			return nil
		}
	}
}

var (
	produceFlag = regexp.MustCompile(`--(input|encoding|skip-lines|header|decimal|delimiter)\b`)
	flagKeys    = strings.NewReplacer("--input", "source.format", "--", "source.", "-", "_")
)

// flagsAsKeys rewords advice that was written for the flags of `penstock produce`.
func flagsAsKeys(advice string) string {
	return produceFlag.ReplaceAllStringFunc(advice, flagKeys.Replace)
}
