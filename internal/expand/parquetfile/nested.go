package parquetfile

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// slot is a place in a leaf column, on the way down a nested type to it.
type slot struct {
	definition, repetition int16
	index                  int32 // in the array at this depth, or ended
}

// ended marks a slot that has met a NULL or an empty list.
const ended = -1

// walker finds the levels of each leaf of a nested column, as Dremel does.
type walker struct {
	leaf  func(values arrow.Array, slots []slot) error
	stack []slot // those of each depth on the way to the leaf at hand
}

func (w *walker) walk(t column.Type, values arrow.Array, rows int) error {
	w.stack = w.stack[:0]
	slots := w.push(rows)
	for i := range slots {
		slots[i] = slot{index: int32(i)}
	}
	return w.optional(t, values, slots, 0)
}

// push returns room for count slots. Those pushed before stay where they are, even if the stack moves.
func (w *walker) push(count int) []slot {
	start := len(w.stack)
	w.stack = slices.Grow(w.stack, count)[:start+count]
	return w.stack[start:]
}

// optional visits values that may be NULL, as all are if values is nil. lists counts those around them.
func (w *walker) optional(t column.Type, values arrow.Array, outer []slot, lists int16) error {
	if values != nil && values.NullN() == values.Len() {
		values = nil
	}
	defer func(height int) { w.stack = w.stack[:height] }(len(w.stack))
	slots, sparse := w.push(len(outer)), values != nil && values.NullN() > 0
	for i, s := range outer {
		if s.index == ended || values == nil || sparse && values.IsNull(int(s.index)) {
			s.index = ended
		} else {
			s.definition++
		}
		slots[i] = s
	}
	if !t.Nested() {
		return w.leaf(values, slots)
	}
	if t.Kind == column.Struct {
		for i, f := range t.Fields {
			if err := w.optional(f.Type, field(values, i), slots, lists); err != nil {
				return err
			}
		}
		return nil
	}
	var elements arrow.Array
	if list, ok := values.(array.ListLike); ok {
		elements, slots = list.ListValues(), w.spread(list, slots, lists+1)
	}
	if t.Kind == column.Map {
		if err := w.leaf(field(elements, 0), slots); err != nil {
			return err
		}
		elements = field(elements, 1)
	}
	return w.optional(t.Element(), elements, slots, lists+1)
}

func field(values arrow.Array, i int) arrow.Array {
	if fields, ok := values.(*array.Struct); ok {
		return fields.Field(i)
	}
	return nil
}

// spread gives each element of the lists a slot.
func (w *walker) spread(list array.ListLike, outer []slot, repetition int16) []slot {
	slots := w.push(len(outer) + list.ListValues().Len())[:0]
	for _, s := range outer {
		var start, end int64
		if s.index != ended {
			start, end = list.ValueOffsets(int(s.index))
		}
		if start == end {
			slots = append(slots, slot{s.definition, s.repetition, ended})
		}
		for i := start; i < end; i++ {
			slots = append(slots, slot{s.definition + 1, s.repetition, int32(i)})
			s.repetition = repetition
		}
	}
	return slots
}
