// Package data writes, describes and reads a table's Parquet files, and
// chooses which of them to merge.
//
// A file holds one partition's rows. In a sorted table they are in the order of
// the sort key, and then of _partition and _offset, and the file belongs to a
// run: files whose ranges follow one another without overlap.
package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table/order"
	"github.com/penstock-io/penstock/internal/table/partition"
)

// The places, among all of a table's columns, of those that it has from the log.
const (
	PartitionColumn = iota
	OffsetColumn
	TimestampColumn
	KeyColumn
	KeyBytesColumn
	// LogColumns is how many there are.
	LogColumns
)

// Layout is what a table's new files look like. It may name columns that have
// yet to be inferred. Until they exist with a type that suits, they count as NULL.
type Layout struct {
	Schema      column.Schema     `json:"schema"`
	SortBy      []string          `json:"sortBy,omitempty"`
	PartitionBy []partition.Field `json:"partitionBy,omitempty"`
}

// Check returns why rows cannot be sorted or partitioned as the layout says, or nil.
func (l Layout) Check() error {
	columns := l.Schema.Columns()
	for _, name := range l.SortBy {
		switch i := find(columns, name); {
		case i < 0 && l.Schema.Closed:
			return fmt.Errorf("cannot sort by %s: the table has no such column", name)
		case i >= 0 && columns[i].Type.Nested():
			return fmt.Errorf("cannot sort by %s: it is a %s, and not a single value", name, columns[i].Type)
		}
	}
	for _, f := range l.PartitionBy {
		switch i := find(columns, f.Column); {
		case i < 0 && l.Schema.Closed:
			return fmt.Errorf("cannot partition by %s: the table has no column %s", f, f.Column)
		case i >= 0 && !f.Takes(columns[i].Type.Arrow()):
			return fmt.Errorf("cannot partition by %s: it does not apply to a %s", f, columns[i].Type)
		}
	}
	return nil
}

// Unapplied returns the sort columns and partition fields that no column suits yet.
func (l Layout) Unapplied() (all []string) {
	s := l.Shape()
	for _, name := range l.SortBy {
		if !slices.Contains(s.key, find(s.Columns, name)) {
			all = append(all, name)
		}
	}
	for i, f := range l.PartitionBy {
		if s.sources[i] < 0 {
			all = append(all, f.String())
		}
	}
	return all
}

// Uses reports whether the layout sorts or partitions by a column.
func (l Layout) Uses(name string) bool {
	return slices.ContainsFunc(l.SortBy, func(each string) bool { return strings.EqualFold(each, name) }) ||
		slices.ContainsFunc(l.PartitionBy, func(f partition.Field) bool { return strings.EqualFold(f.Column, name) })
}

func find(columns []column.Column, name string) int {
	return slices.IndexFunc(columns, func(c column.Column) bool { return strings.EqualFold(c.Name, name) })
}

// Shape is a layout with its names looked up.
type Shape struct {
	Layout
	Columns []column.Column

	key     order.Key // empty for a table that is not sorted
	sources []int     // the column of each partition field, or -1
	// arrangement differs between shapes that would order or divide rows differently.
	arrangement string
}

// Shape looks up the layout's names.
func (l Layout) Shape() *Shape {
	s := &Shape{Layout: l, Columns: l.Schema.Columns()}
	var parts []string
	for _, name := range l.SortBy {
		if i := find(s.Columns, name); i >= 0 && !s.Columns[i].Type.Nested() {
			s.key, parts = append(s.key, i), append(parts, fmt.Sprint(s.Columns[i].ID))
		}
	}
	if len(s.key) > 0 {
		s.key = append(s.key, PartitionColumn, OffsetColumn)
	}
	for _, f := range l.PartitionBy {
		i, id := find(s.Columns, f.Column), column.FieldID(0)
		if i >= 0 && f.Takes(s.Columns[i].Type.Arrow()) {
			id = s.Columns[i].ID
		} else {
			i = -1
		}
		s.sources, parts = append(s.sources, i), append(parts, fmt.Sprintf("%s%d(%d)", f.Transform, f.Buckets, id))
	}
	s.arrangement = strings.Join(parts, ",")
	return s
}

// SortColumns returns the columns that the rows of a file are in the order of.
func (s *Shape) SortColumns() (columns []column.Column) {
	for _, index := range s.key {
		columns = append(columns, s.Columns[index])
	}
	return columns
}

// Source returns the column of a partition field, unless none suits it yet.
func (s *Shape) Source(field int) (column.Column, bool) {
	if s.sources[field] < 0 {
		return column.Column{}, false
	}
	return s.Columns[s.sources[field]], true
}

// Sorted reports whether the table's files are in the order of a key.
func (s *Shape) Sorted() bool { return len(s.key) > 0 }

// Arranged reports whether a file is sorted and partitioned as a new one would be.
func (s *Shape) Arranged(f File) bool { return f.Arrangement == s.arrangement }

// Outdated reports whether a file must be rewritten before an engine that
// goes by field ids and partition values can read it.
func (s *Shape) Outdated(f File) bool {
	return !s.Arranged(f) || f.SchemaVersion != s.Schema.Version &&
		slices.ContainsFunc(s.Schema.Fields, func(c column.Column) bool { return retypedSince(c, f.SchemaVersion) })
}

func retypedSince(c column.Column, version int) bool {
	then, existed := c.At(version)
	return existed && (then.ID != c.ID || slices.ContainsFunc(c.Type.Fields, func(f column.Column) bool { return retypedSince(f, version) }))
}
