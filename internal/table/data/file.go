package data

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/filter"
	"github.com/penstock-io/penstock/internal/table/partition"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// File is what the catalog knows of one Parquet file. It never changes.
type File struct {
	Stored files.File `json:"stored"`
	Rows   int64      `json:"rows"`
	// Sequence numbers the write-out that the oldest of its rows came from.
	Sequence int64 `json:"sequence"`

	// SchemaVersion says which columns it has: see column.Column.At.
	SchemaVersion int              `json:"schemaVersion"`
	Arrangement   string           `json:"arrangement,omitempty"`
	Partition     partition.Values `json:"partition,omitempty"`
	// Run names its run, and Place orders the run's files.
	Run   files.ID `json:"run"`
	Place int      `json:"place,omitempty"`

	Stats []Stats `json:"stats"`
}

// Stats describes a column of a file, as an Iceberg manifest does.
type Stats struct {
	ID    column.FieldID `json:"id"`
	Nulls int64          `json:"nulls,omitempty"`
	// Low and High bound the values other than NaN. Long ones are cut short.
	// They are nil for a nested column, and where there is no bound.
	Low  scalar.Value `json:"low"`
	High scalar.Value `json:"high"`
}

// statsColumns is how many columns have Stats for coming first, which keeps a wide table's records small.
const statsColumns = 100

// Compare orders files as their rows came, and those of one run by their places.
func Compare(a, b File) int {
	return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), a.Run.Compare(b.Run), cmp.Compare(a.Place, b.Place))
}

// Column returns the statistics of a column, if the file has any.
func (f File) Column(id column.FieldID) (Stats, bool) {
	if i := slices.IndexFunc(f.Stats, func(s Stats) bool { return s.ID == id }); i >= 0 {
		return f.Stats[i], true
	}
	return Stats{}, false
}

// Misfits counts the rows that have an _error.
func (f File) Misfits() int64 {
	reasons, _ := f.Column(column.ErrorID)
	return f.Rows - reasons.Nulls
}

// Describe returns what a filter may know of a file.
func (s *Shape) Describe(f File) filter.File {
	return func(name string) filter.Summary {
		index := find(s.Columns, name)
		c := s.Columns[index]
		summary := filter.Summary{Type: c.Type.Arrow(), HasNulls: true, HasValues: true}
		if _, held := c.At(f.SchemaVersion); !held {
			summary.HasValues = false
		} else if stats, known := f.Column(c.ID); known {
			summary.Low, summary.High = stats.Low, stats.High
			summary.HasNulls = stats.Nulls > 0
			// Converting a retyped column may mark rows.
			summary.HasValues = stats.Nulls < f.Rows || isMark(c) && f.SchemaVersion != s.Schema.Version
		}
		for i, source := range s.sources {
			if source == index && s.Arranged(f) {
				summary.Fields, summary.Partition = append(summary.Fields, s.PartitionBy[i]), append(summary.Partition, f.Partition[i])
			}
		}
		return summary
	}
}

func isMark(c column.Column) bool { return c.ID == column.ExtraID || c.ID == column.ErrorID }

// tally gathers the statistics of a file as it is written.
type tally struct {
	shape   *Shape
	columns []*columnTally // nil for one that has no statistics
}

type columnTally struct {
	nulls  int64
	bounds scalar.Bounds
}

func (s *Shape) newTally() *tally {
	t := &tally{s, make([]*columnTally, len(s.Columns))}
	for i, c := range s.Columns {
		if i < statsColumns || isMark(c) || s.Uses(c.Name) {
			t.columns[i] = new(columnTally)
		}
	}
	return t
}

func (t *tally) countNulls(rows arrow.RecordBatch) {
	for i, c := range t.columns {
		if c != nil {
			c.nulls += int64(rows.Column(i).NullN())
		}
	}
}

func (t *tally) include(i int, values arrow.Array) {
	if c := t.columns[i]; c != nil && !isMark(t.shape.Columns[i]) {
		c.bounds.Include(values)
	}
}

func (t *tally) stats() (all []Stats) {
	for i, each := range t.columns {
		if c := t.shape.Columns[i]; each != nil {
			all = append(all, Stats{c.ID, each.nulls, scalar.Floor(c.Type.Arrow(), each.bounds.Low), scalar.Ceiling(c.Type.Arrow(), each.bounds.High)})
		}
	}
	return all
}

// joinStats returns the statistics of the rows of several files, which have the shape's columns.
func (s *Shape) joinStats(all []File) (joined []Stats) {
	for _, c := range s.Columns {
		total, complete, bounded := Stats{ID: c.ID}, true, true
		for _, f := range all {
			each, known := f.Column(c.ID)
			total.Nulls, complete = total.Nulls+each.Nulls, complete && known
			if bounded = bounded && (each.Low == nil) == (each.High == nil); !bounded || each.Low == nil {
				continue
			}
			if total.Low == nil || scalar.Compare(c.Type.Arrow(), each.Low, total.Low) < 0 {
				total.Low = each.Low
			}
			if total.High == nil || scalar.Compare(c.Type.Arrow(), each.High, total.High) > 0 {
				total.High = each.High
			}
		}
		if !bounded {
			total.Low, total.High = nil, nil
		}
		if complete {
			joined = append(joined, total)
		}
	}
	return joined
}
