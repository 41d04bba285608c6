// Package latest finds the newest row for each Kafka key.
//
// Within a partition the higher offset is newer. A key should have only one
// partition; across two, the later timestamp is newer.
package latest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/order"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// batchRows is the most rows in a batch that this package yields.
const batchRows = 2048

// With returns the columns that Add needs, given those of a table or at least its first data.LogColumns.
func With(columns []column.Column) []column.Column {
	return append(slices.Clip(columns), column.Deleted, column.Unchanged)
}

// place is where a row's message lies.
type place struct {
	partition      int32
	offset, micros int64
}

func placeOf(rows arrow.RecordBatch, row int) place {
	p := place{
		partition: rows.Column(data.PartitionColumn).(*array.Int32).Value(row),
		offset:    rows.Column(data.OffsetColumn).(*array.Int64).Value(row),
	}
	if times, ok := rows.Column(data.TimestampColumn).(*array.Timestamp); ok && times.IsValid(row) {
		p.micros = int64(times.Value(row))
	}
	return p
}

func (p place) after(other place) bool {
	if p.partition == other.partition {
		return p.offset > other.offset
	}
	return cmp.Or(cmp.Compare(p.micros, other.micros), cmp.Compare(p.partition, other.partition)) > 0
}

func keyOf(rows arrow.RecordBatch, row int) (key []byte, ok bool) {
	if keys, ok := rows.Column(data.KeyBytesColumn).(*array.Binary); ok && keys.IsValid(row) {
		return keys.Value(row), true
	}
	return nil, false
}

// change is the newest message of a key.
type change struct {
	place
	deleted bool
	ref     order.Ref
	// unchanged has, by name, the rows that have the values for which it has placeholders.
	unchanged map[string]order.Ref
}

// stored stands for the key's row in the table's files.
var stored = order.Ref{Source: -1}

// Changes is what some messages do to a table. The zero value has none.
type Changes struct {
	// KeepRows must be set, before the first Add, for Rows to work.
	KeepRows bool

	byKey        map[string]*change
	keyless      []order.Ref // each is a row of its own
	batches      []arrow.RecordBatch
	placeholders bool
	sorted       []string
}

// Add takes in the rows of the next messages.
func (c *Changes) Add(rows arrow.RecordBatch) {
	if c.byKey == nil {
		c.byKey = map[string]*change{}
	}
	own := int(rows.NumCols()) - 2
	deleted, unchanged := rows.Column(own), rows.Column(own+1).(*array.List)
	for row := range int(rows.NumRows()) {
		ref := order.Ref{Source: int32(len(c.batches)), Row: int32(row)}
		key, keyed := keyOf(rows, row)
		if !keyed {
			c.keyless = append(c.keyless, ref)
			continue
		}
		next, last := change{place: placeOf(rows, row), deleted: deleted.IsValid(row), ref: ref}, c.byKey[string(key)]
		if last != nil && !next.after(last.place) {
			continue
		}
		if unchanged.IsValid(row) {
			next.inherit(last, unchanged, row)
			c.placeholders = true
		}
		if last == nil {
			last = new(change)
			c.byKey[string(key)] = last
		}
		*last = next
	}
	if c.KeepRows {
		kept, _ := order.Clone(array.NewRecordBatch(arrow.NewSchema(rows.Schema().Fields()[:own], nil), rows.Columns()[:own], rows.NumRows()))
		c.batches = append(c.batches, kept)
	}
}

func (c *change) inherit(last *change, names *array.List, row int) {
	c.unchanged = map[string]order.Ref{}
	for i, end := names.ValueOffsets(row); i < end; i++ {
		// Bytes, and not a string, since that would share the batch's memory.
		name := string(scalar.At(names.ListValues(), int(i)))
		switch {
		case last == nil:
			c.unchanged[name] = stored
		case !last.deleted:
			c.unchanged[name] = last.source(name)
		default:
			c.unchanged[name] = c.ref
		}
	}
}

// source returns the row that has the value of a column.
func (c *change) source(name string) order.Ref {
	if ref, found := c.unchanged[name]; found {
		return ref
	}
	return c.ref
}

// Overtake forgets a change that m, which the table has already, came after.
func (c *Changes) Overtake(m *column.Message) {
	if last := c.byKey[string(m.Key)]; last != nil && m.Key != nil && m.Partition == last.partition && m.Offset > last.offset {
		delete(c.byKey, string(m.Key))
	}
}

// HasPlaceholders reports whether some message's row needs values from an earlier one.
func (c *Changes) HasPlaceholders() bool { return c.placeholders }

// Shows reports whether m is a row of the table.
func (c *Changes) Shows(m *column.Message) bool {
	if m.Key == nil {
		return true
	}
	last := c.byKey[string(m.Key)]
	return last != nil && !last.deleted && last.partition == m.Partition && last.offset == m.Offset
}

// Keys yields the keys that have changed, as the one column of schema.
func (c *Changes) Keys(schema *arrow.Schema) order.Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		keys := builder.Field(0).(*array.BinaryBuilder)
		for key := range c.byKey {
			if keys.AppendString(key); keys.Len() == batchRows && !yield(builder.NewRecordBatch(), nil) {
				return
			}
		}
		yield(builder.NewRecordBatch(), nil)
	}
}

// MayTouch reports whether a file may have a row for a key that has changed. Call it after the last Add.
func (c *Changes) MayTouch(f data.File) bool {
	if c.sorted == nil {
		c.sorted = slices.Sorted(maps.Keys(c.byKey))
	}
	keys, _ := f.Column(column.KeyBytesID)
	first, _ := slices.BinarySearch(c.sorted, string(keys.Low))
	return keys.Nulls < f.Rows && first < len(c.sorted) && (keys.High == nil || c.sorted[first] <= string(keys.High))
}

// Replaces reports whether a row of the table's files must go. If that row is the newer, the change goes instead.
func (c *Changes) Replaces(rows arrow.RecordBatch, row int) bool {
	key, keyed := keyOf(rows, row)
	next := c.byKey[string(key)]
	if !keyed || next == nil {
		return false
	}
	if !next.after(placeOf(rows, row)) {
		delete(c.byKey, string(key))
		return false
	}
	return true
}

// Inherit takes what it needs of a whole row that it Replaces.
func (c *Changes) Inherit(rows arrow.RecordBatch, row int) {
	key, _ := keyOf(rows, row)
	next, source := c.byKey[string(key)], int32(len(c.batches))
	for name, ref := range next.unchanged {
		if ref != stored {
			continue
		}
		if next.unchanged[name] = (order.Ref{Source: source}); int(source) == len(c.batches) {
			c.batches = append(c.batches, order.Gather([]arrow.RecordBatch{rows}, []order.Ref{{Row: int32(row)}}))
		}
	}
}

// Rows yields the new rows, in the order of their messages. A value that was left unchanged and is nowhere to be found is NULL, and marked.
func (c *Changes) Rows() order.Rows {
	var live []*change
	for _, ref := range c.keyless {
		live = append(live, &change{ref: ref})
	}
	for _, each := range c.byKey {
		if !each.deleted {
			live = append(live, each)
		}
	}
	slices.SortFunc(live, func(a, b *change) int {
		return cmp.Or(cmp.Compare(a.ref.Source, b.ref.Source), cmp.Compare(a.ref.Row, b.ref.Row))
	})
	return func(yield func(arrow.RecordBatch, error) bool) {
		for some := range slices.Chunk(live, batchRows) {
			refsOf := func(index int) []order.Ref {
				name, refs := c.batches[0].ColumnName(index), make([]order.Ref, len(some))
				for i, each := range some {
					if refs[i] = each.source(name); refs[i] == stored {
						refs[i] = each.ref
					}
				}
				return refs
			}
			if !yield(markLost(order.GatherEach(c.batches, refsOf), some), nil) {
				return
			}
		}
	}
}
