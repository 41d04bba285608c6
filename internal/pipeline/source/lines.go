package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// A putter takes a record, and returns false when no more are wanted.
type putter func(*record.Record) bool

// readLines puts each line that is not blank, without its LF or CRLF. A line
// longer than maxBytes fails, piece by piece, as does one that an error cuts short.
func readLines(from io.Reader, maxBytes int, put putter) error {
	lines := bufio.NewReaderSize(from, min(64<<10, maxBytes))
	tooLong := fmt.Errorf("this is a piece of a line that is longer than %d bytes; raise max_record", maxBytes)
	var r record.Record
	var gathered []byte
	var failure error // of the line being read
	for {
		line, err := lines.ReadSlice('\n')
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		if unfinished || len(gathered) > 0 {
			gathered = append(gathered, line...)
			line = gathered
		}
		if !unfinished {
			line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		}
		switch {
		case len(line) > maxBytes:
			failure = tooLong
		case unfinished:
			continue
		case err != nil && !errors.Is(err, io.EOF):
			failure = fmt.Errorf("the line was cut short: %w", err)
		}
		r = record.Record{Value: line, Err: failure}
		if (failure != nil && len(line) > 0 || len(bytes.TrimLeft(line, " \t")) > 0) && !put(&r) {
			return nil
		}
		gathered = gathered[:0]
		switch {
		case unfinished:
		case err == nil:
			failure = nil
		case errors.Is(err, io.EOF):
			return nil
		default:
			return err
		}
	}
}
