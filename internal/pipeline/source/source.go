// Package source reads what enters a pipeline. Files, TCP and topics wait when
// the queue is full. UDP and a live interface cannot, so they count what they
// drop, and what the operating system dropped for them.
package source

import (
	"io"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
)

// Source is an open source. Its String says what it reads, with the port that it was given.
type Source interface {
	engine.Source
	io.Closer
	String() string
}

// DefaultMaxRecordBytes is the usual bound on a line, or on a file that is one record.
const DefaultMaxRecordBytes = 16 << 20
