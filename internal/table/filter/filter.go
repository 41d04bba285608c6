// Package filter decides from a file's statistics whether it may hold a row
// that a condition accepts. In doubt, it may.
package filter

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/table/partition"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// Summary is what is known of one column of a file.
type Summary struct {
	Type                arrow.DataType
	HasNulls, HasValues bool
	// Low and High bound the values other than NaN. Either is nil if it is unknown.
	Low, High scalar.Value
	// Every value gives Partition[i] under Fields[i].
	Fields    []partition.Field
	Partition partition.Values
}

// File describes a column by its name.
type File func(column string) Summary

// Filter reports whether a file may hold a row that is wanted.
type Filter func(File) bool

// Any wants every file.
func Any(File) bool { return true }

// And wants the files that all of filters want.
func And(filters ...Filter) Filter {
	return func(f File) bool { return !slices.ContainsFunc(filters, func(wants Filter) bool { return !wants(f) }) }
}

// Or wants the files that any of filters wants.
func Or(filters ...Filter) Filter {
	return func(f File) bool { return slices.ContainsFunc(filters, func(wants Filter) bool { return wants(f) }) }
}

// IsNull stands for column IS NULL.
func IsNull(column string) Filter { return func(f File) bool { return f(column).HasNulls } }

// NotNull stands for column IS NOT NULL.
func NotNull(column string) Filter { return func(f File) bool { return f(column).HasValues } }

// Below stands for column < v, or column <= v. Here and below, v has the column's type and is neither NULL nor NaN.
func Below(column string, v scalar.Value, orEqual bool) Filter {
	return func(f File) bool { return f(column).reachesDown(v, orEqual) }
}

// Above stands for column > v, or column >= v.
func Above(column string, v scalar.Value, orEqual bool) Filter {
	return func(f File) bool {
		s := f(column)
		// NaN is above everything, and the bounds do not show it.
		return s.reachesUp(v, orEqual) || s.HasValues && scalar.IsFloat(s.Type)
	}
}

// In stands for column IN (values).
func In(column string, values ...scalar.Value) Filter {
	return func(f File) bool { return slices.ContainsFunc(values, f(column).mayHold) }
}

func (s Summary) reachesDown(v scalar.Value, orEqual bool) bool {
	return s.HasValues && (s.Low == nil || s.before(s.Low, v, orEqual))
}

func (s Summary) reachesUp(v scalar.Value, orEqual bool) bool {
	return s.HasValues && (s.High == nil || s.before(v, s.High, orEqual))
}

func (s Summary) before(a, b scalar.Value, orEqual bool) bool {
	order := scalar.Compare(s.Type, a, b)
	return order < 0 || order == 0 && orEqual
}

func (s Summary) mayHold(v scalar.Value) bool {
	if !s.reachesDown(v, true) || !s.reachesUp(v, true) {
		return false
	}
	for i, field := range s.Fields {
		// The bounds have answered for the other transforms.
		if field.Transform == partition.Bucket && !bytes.Equal(field.Apply(s.Type, v), s.Partition[i]) {
			return false
		}
	}
	return true
}
