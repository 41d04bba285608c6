// Package input turns a file or a pipe into messages, in order and in bounded
// memory. It never changes a value, and input that it cannot read for certain
// is an error that names the line.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-io/penstock/internal/render"
)

// Format says how the input is split into messages.
type Format string

// The formats.
const (
	Auto  Format = "auto"  // one of the others, by the file's name and first bytes
	Lines Format = "lines" // each line
	JSON  Format = "json"  // each JSON value, or each element of a top-level array
	CSV   Format = "csv"   // each row, as a JSON object
)

// Header says whether a CSV file's first row names its columns.
type Header string

// The choices of Header.
const (
	HeaderAuto Header = "auto" // it does, but a first row that looks like data is an error
	HeaderYes  Header = "yes"
	HeaderNo   Header = "no" // the columns are column_1, column_2 and so on
)

// ErrTooLarge reports a message over the limit given to Next.
var ErrTooLarge = errors.New("the message is too large")

// ErrMisshapen reports a row of CSV with too many or too few cells. Next returns the row with it, as CSV, and can go on.
var ErrMisshapen = errors.New("the row does not fit the columns")

// Options describe the input. The zero value detects what it can.
type Options struct {
	Format    Format
	Name      string  // the file's name, whose extension hints at the format
	Live      bool    // more may be slow to come, as from a pipe, so the first lines must not wait for it
	Encoding  string  // such as windows-1252; UTF-8 and UTF-16 are detected
	SkipLines int     // lines to drop from the start
	Delimiter byte    // CSV only
	Header    Header  // CSV only
	Decimal   Decimal // CSV only
}

// Message is one message and the line on which it starts.
type Message struct {
	Value []byte
	Line  int
}

// A splitter cuts one format into messages.
type splitter interface {
	next(maxBytes int) (Message, error)
}

// Reader reads the messages of one input.
type Reader struct {
	undecided bool
	format    Format
	splitter  splitter
	peeked    *Message
}

// Open reads enough of r to know its compression, encoding and format.
func Open(r io.Reader, opts Options) (*Reader, error) {
	r, err := decompress(r, opts.Live)
	if err != nil {
		return nil, err
	}
	verbatim := opts.Format == Lines && opts.Encoding == ""
	if !verbatim {
		if r, err = decode(r, opts.Encoding, opts.Live); err != nil {
			return nil, err
		}
	}
	buffered := bufio.NewReaderSize(r, bufferBytes)
	if err := skipLines(buffered, opts.SkipLines); err != nil {
		return nil, err
	}
	line := opts.SkipLines + 1
	if opts.Format == Lines {
		return &Reader{format: Lines, splitter: &lineSplitter{r: buffered, line: line, verbatim: verbatim}}, nil
	}

	head, rest := readAhead(buffered, sampleBytes, opts.Live)
	buffered = bufio.NewReaderSize(rest, bufferBytes)
	if bytes.IndexByte(head.data[:min(len(head.data), 1024)], 0) >= 0 {
		return nil, errors.New("the input holds NUL bytes, so it is not text: export it as JSON or CSV, or use --input lines to send its bytes as they are")
	}
	format := opts.Format
	if format == Auto || format == "" {
		format = detect(head, opts)
	}
	switch format {
	case JSON:
		return &Reader{format: JSON, splitter: &jsonSplitter{r: buffered, line: line, unwrap: isArrayOfMessages(head.data)}}, nil
	case CSV:
		s, err := newCSVSplitter(buffered, line, head, opts)
		if err != nil {
			return nil, err
		}
		return &Reader{format: CSV, splitter: s}, nil
	default:
		return &Reader{undecided: head.whole && len(head.data) == 0, format: Lines, splitter: &lineSplitter{r: buffered, line: line}}, nil
	}
}

// Format is the format being read; never Auto.
func (r *Reader) Format() Format { return r.format }

// Undecided reports an input so empty that nothing showed its format.
func (r *Reader) Undecided() bool { return r.undecided }

// Next returns the next message, which the caller may keep, or io.EOF.
func (r *Reader) Next(maxBytes int) (Message, error) {
	m, err := r.take(maxBytes)
	switch {
	case errors.Is(err, io.EOF):
		return Message{}, io.EOF
	case err == nil && len(m.Value) > maxBytes:
		err = ErrTooLarge
	}
	if !errors.Is(err, ErrMisshapen) && err != nil {
		m.Value = nil
	}
	if err != nil {
		return m, fmt.Errorf("line %d: %w", m.Line, err)
	}
	return m, nil
}

func (r *Reader) take(maxBytes int) (Message, error) {
	if m := r.peeked; m != nil {
		r.peeked = nil
		return *m, nil
	}
	return r.splitter.next(maxBytes)
}

// Peek is Next, but leaves the message to be read again.
func (r *Reader) Peek(maxBytes int) (Message, error) {
	m, err := r.Next(maxBytes)
	if err == nil {
		r.peeked = &m
	}
	return m, err
}

// Notes are sentences about what a person may not expect of the reading so far.
func (r *Reader) Notes() []string {
	s, ok := r.splitter.(*csvSplitter)
	if !ok {
		return nil
	}
	notes := slices.Clone(s.notes)
	if s.skipped > 0 {
		notes = append(notes, fmt.Sprintf("Skipped %s that held nothing or repeated the header.", render.Count(s.skipped, "row")))
	}
	return notes
}
