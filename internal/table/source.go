package table

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/files"
)

// Snapshot is a set of tables as of one moment. It stays readable until Close.
type Snapshot struct {
	// Sources has the tables that were asked for and exist, by name.
	Sources map[string]*Source

	loan  *files.Loan
	unpin func()
}

// Close lets go of the snapshot's files.
func (s *Snapshot) Close() {
	s.loan.Return()
	s.unpin()
}

// Source is all the rows of one table: those in its files and those in its tail.
type Source struct {
	// Schema uses bool, int32, int64, decimal128(38,0), float64,
	// timestamp[us, UTC], utf8, binary and lists of those. JSON is utf8 with
	// the field metadata {"sql": "JSON"}.
	Schema *arrow.Schema
	// Files holds the rows that have been written out.
	Files []FileGroup
	// Tail holds the rest, in independent pieces.
	Tail []Part
}

// FileGroup is a set of Parquet files with one schema. A reader casts their
// columns to the types of the Source, and takes NULL for those they lack.
type FileGroup struct {
	Paths   []string
	Columns []string
}

// Part reads one piece of a tail: only the given columns of the Source's
// schema, in that order, in batches of at most 2,048 rows, each valid until
// the next. Parts may be read in parallel, and any number of times.
type Part func(ctx context.Context, columns []int) iter.Seq2[arrow.RecordBatch, error]

// Info describes a table.
type Info struct {
	Name string
	// Topic is the name of the topic that the table expands.
	Topic   string
	Columns []Column
	// Rows counts the TailRows too. Bytes and Files count only what is written out.
	Rows     int64
	TailRows int64
	Bytes    int64
	Files    int
}

// Column describes one column of a table.
type Column struct {
	Name string
	// Type is the SQL type.
	Type string
	// Path is where a message holds the value, such as $.user.id. It is empty
	// for the table's own columns.
	Path string
}
