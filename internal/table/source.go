package table

import (
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/filter"
	"github.com/penstock-io/penstock/internal/topic"
)

// Request asks for a table to be in a snapshot.
type Request struct {
	Name string
	// Filter, unless nil, is given the table's columns and says which files are needed. The rest are not touched.
	Filter func([]column.Column) filter.Filter
	// FilesOnly leaves out the tail, for a Change.
	FilesOnly bool
}

// Snapshot is a set of tables as of one moment. It stays readable until Close.
type Snapshot struct {
	// Sources has the tables that were asked for and exist, by name.
	Sources map[string]*Source

	loan  *files.Loan
	unpin func()
}

// Close lets go of the snapshot's files. It may be called more than once.
func (s *Snapshot) Close() {
	s.loan.Return()
	s.unpin()
}

// Source is the rows of one table: those in its files and those in its tail.
type Source struct {
	// View has no name yet.
	View    duck.View
	Columns []column.Column
	Topic   topic.ID
	// Inserted is the _offset for the next row that SQL adds.
	Inserted int64

	contents Contents
}
