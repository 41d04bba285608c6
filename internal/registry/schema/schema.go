// Package schema parses Avro, Protobuf and JSON schemas, says which are the
// same, and says whether one can read what another wrote.
//
// It reads no file and makes no request: a schema's imports come with it. The
// limits here bound what a hostile schema can cost.
package schema

import (
	"errors"
	"fmt"
)

// Format is a schema language, as Confluent's API spells it.
type Format string

// The formats.
const (
	FormatAvro     Format = "AVRO"
	FormatJSON     Format = "JSON"
	FormatProtobuf Format = "PROTOBUF"
)

const (
	// MaxBytes bounds the text of one schema.
	MaxBytes = 1 << 20
	// MaxImports bounds the schemas that one depends on, directly or not.
	MaxImports = 256
	// MaxTotalBytes bounds the text of a schema and its imports together.
	MaxTotalBytes = 4 << 20

	maxNameBytes = 1024 // of a full name, which everything inside it repeats
	maxDepth     = 256  // of a schema that is written in JSON
	maxProblems  = 20   // that one comparison reports
)

// ErrInvalid means that a text is not a schema, or is past a limit.
var ErrInvalid = errors.New("invalid schema")

var errLongName = fmt.Errorf("a full name has over %d bytes", maxNameBytes)

// Source is everything needed to parse a schema.
type Source struct {
	Format Format
	Text   string
	// Imports is all that it depends on, each after its own dependencies.
	Imports []Import
}

// Import is a schema under the name that another knows it by.
type Import struct {
	Name, Text string
}

// Schema is an *Avro, a *Protobuf or a *JSON. It is safe for concurrent use.
type Schema interface {
	// Canonical is equal for schemas that differ only in layout and spelling.
	Canonical() string
	// Normal is also equal for those that differ in an order with no meaning.
	Normal() string
	// problems returns why it cannot read what writer, of the same format, wrote.
	problems(writer Schema) []string
}

// Parse checks a schema. Every error matches ErrInvalid.
func Parse(source Source) (Schema, error) {
	parsed, err := source.parse()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return parsed, nil
}

// Bytes returns the size of all the texts.
func (s Source) Bytes() int {
	total := len(s.Text)
	for _, i := range s.Imports {
		total += len(i.Text)
	}
	return total
}

func (s Source) parse() (Schema, error) {
	switch {
	case s.Text == "":
		return nil, errors.New("it is empty")
	case len(s.Text) > MaxBytes:
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(s.Text), MaxBytes)
	case len(s.Imports) > MaxImports || s.Bytes() > MaxTotalBytes:
		return nil, fmt.Errorf("its references come to more than %d schemas or %d bytes", MaxImports, MaxTotalBytes)
	}
	switch s.Format {
	case FormatAvro:
		return parseAvro(s)
	case FormatProtobuf:
		return parseProtobuf(s)
	case FormatJSON:
		return parseJSON(s)
	}
	return nil, fmt.Errorf("its type is %q, and must be AVRO, JSON or PROTOBUF", s.Format)
}

// Problems returns why reader cannot read all that writer can write, or nothing if it can.
func Problems(reader, writer Schema) []string {
	if r, w := FormatOf(reader), FormatOf(writer); r != w {
		return []string{fmt.Sprintf("the reader is %s and the writer is %s", r, w)}
	}
	problems := reader.problems(writer)
	return problems[:min(len(problems), maxProblems)]
}

// FormatOf returns the language of s.
func FormatOf(s Schema) Format {
	switch s.(type) {
	case *Avro:
		return FormatAvro
	case *Protobuf:
		return FormatProtobuf
	default:
		return FormatJSON
	}
}
