// Package parse turns bytes into a record's fields. No parser changes a value:
// numbers in text keep their spelling, and what cannot be read is an error.
// Errors never quote the data, which may be secret.
package parse

import (
	"errors"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// Parser sets the fields that data holds, on a record that is marked as parsed. One serves one goroutine.
type Parser func(b *record.Batch, r *record.Record, data []byte) error

var errNotUTF8 = errors.New("the text is not UTF-8")

const byteOrderMark = "\ufeff"
