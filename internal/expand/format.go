package expand

import (
	"context"
	"errors"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// ErrUndecodable is wrapped by a Decoder's error if the fault is the message's
// own, and so will never pass. Such a message is kept and marked.
var ErrUndecodable = errors.New("the message cannot be decoded")

// ErrUnknownSchema is wrapped too if the message names a schema that may yet be registered.
var ErrUnknownSchema = errors.New("the registry has no schema")

// Decoder turns messages that have a schema into JSON. Many goroutines use one at once.
type Decoder interface {
	// Decode appends a value, which is never a tombstone, to dst as a JSON object.
	// It also returns the schema that it was written with, or nil to have the
	// JSON's types inferred. Any error that does not wrap ErrUndecodable, such as
	// that of a registry out of reach, fails the query or write-out, to be tried again.
	//
	// The JSON spells each kind as a declared column takes it:
	//
	//	whole numbers   as numbers with every digit, UBigInt too
	//	Float, Double   as numbers, or "NaN", "Infinity" and "-Infinity"
	//	Decimal         as a number or a string: 12.50
	//	Blob            in base64
	//	UUID            "123e4567-e89b-12d3-a456-426614174000"
	//	Date, Time      "2031-05-06" and "12:00:00.000001"
	//	LocalTimestamp  "2031-05-06T12:00:00.000001", and NanoTimestamp with nine digits
	//	Timestamp       the same, with Z or an offset
	//	Struct, Map     as objects; a map's keys are strings, such as "7" or "true"
	//	JSON            as the value itself, not inside a string
	//
	// A field that is null or absent is NULL, so a proto3 zero must be spelled
	// out. A union is its value, with no wrapper. Keys that the schema lacks go to _extra.
	Decode(ctx context.Context, dst, value []byte, headers []batch.Header) ([]byte, *column.Writer, error)
}

// Format is how a table reads its messages. The zero value reads plain JSON.
type Format struct {
	// Decoder is nil if the messages are JSON.
	Decoder Decoder
	// Debezium takes each message, once decoded, for a change event. Its row is
	// the source's row; see column.Deleted and column.Unchanged.
	Debezium bool
}
