// Package column holds what tables have in common whatever the format of
// their messages: types, schemas, and batches of rows in Arrow's layout.
//
// A schema is a value, and an edit returns the next version of it. A column
// keeps its name and path for ever. When its type changes it takes a new field
// id, and no id is used twice; Column.At says what an older file has of it.
package column

import (
	"cmp"
	"slices"
	"strings"
)

// FieldID identifies a column or a part of one, with one type, in Parquet files.
type FieldID int32

// The columns that every table has.
const (
	PartitionID FieldID = iota + 1
	OffsetID
	TimestampID
	KeyID
	KeyBytesID
	ExtraID
	ErrorID
)

const errorName = "_error"

var (
	leading = []Column{
		{ID: PartitionID, Name: "_partition", Type: Type{Kind: Integer}},
		{ID: OffsetID, Name: "_offset", Type: Type{Kind: BigInt}},
		{ID: TimestampID, Name: "_timestamp", Type: Type{Kind: Timestamp}},
		{ID: KeyID, Name: "_key", Type: Type{Kind: Varchar}},
		{ID: KeyBytesID, Name: "_key_bytes", Type: Type{Kind: Blob}},
	}
	trailing = []Column{
		{ID: ExtraID, Name: "_extra", Type: Type{Kind: JSON}},
		{ID: ErrorID, Name: errorName, Type: Type{Kind: Varchar}},
	}
)

// These say how a row changes the one before it with the same key. They are in
// no schema, but may be asked for with a table's columns, whose names and ids
// never clash with theirs.
var (
	// Deleted is true for a tombstone or a Debezium delete, and otherwise NULL.
	Deleted = Column{ID: 1<<30 + 1, Name: "__deleted_row", Type: Type{Kind: Boolean}}
	// Unchanged lists the names of the columns for which a Debezium update has a
	// placeholder. They are NULL in this row, and should keep their earlier values.
	// It is NULL if there are none.
	Unchanged = Column{ID: 1<<30 + 2, Name: "__unchanged_columns", Type: Type{Kind: List, Fields: []Column{
		{ID: 1<<30 + 3, Name: "element", Type: Type{Kind: Varchar}},
	}}}
)

// Origin is who chose a column's type. The catalog stores these numbers.
type Origin uint8

// The origins.
const (
	Inferred Origin = iota // the values of JSON messages, which may widen it
	Written                // the schemas of messages, which may widen it
	Declared               // a person; it never changes by itself
)

// Column is one column of a table, or a field inside one.
type Column struct {
	ID   FieldID `json:"id"`
	Name string  `json:"name"`
	Type Type    `json:"type"`

	// Path is the keys that lead to the value: from the message, or for a field
	// of a struct its one key. The columns that every table has have none, and
	// nor does an extra column, which no message fills.
	Path []string `json:"path"`
	// Steps is the rest of a path that has an array index, from that index on.
	Steps []Step `json:"steps,omitempty"`
	// ByName is set if the path is only the column's name. A name with the
	// delimiter in it then stands for the nested keys as well.
	ByName bool `json:"byName,omitempty"`

	Origin Origin `json:"origin,omitempty"`
	// Required makes a misfit of a message that has no value for the column.
	Required bool `json:"required,omitempty"`
	// Inexact is set on an inferred BigInt column once it holds a value that a
	// double would round, after which it cannot widen to Double.
	Inexact bool `json:"inexact,omitempty"`

	// Since is the first version of the schema to have this ID, and Was is the
	// column before then, if it existed.
	Since int     `json:"since,omitempty"`
	Was   *Column `json:"was,omitempty"`
}

// Key returns the key under which a struct's field is found.
func (c Column) Key() string {
	if len(c.Path) > 0 {
		return c.Path[0]
	}
	return c.Name
}

// At returns the column with the ids and types that it has in a file written
// under that version of the schema, or false if such a file lacks it. (It may
// have a column of the same name, since dropped.)
func (c Column) At(version int) (Column, bool) {
	for c.Since > version {
		if c.Was == nil {
			return Column{}, false
		}
		c = *c.Was
	}
	fields := c.Type.Fields
	c.Type.Fields = nil
	for _, f := range fields {
		if then, existed := f.At(version); existed {
			c.Type.Fields = append(c.Type.Fields, then)
		}
	}
	return c, true
}

// DefaultDelimiter joins the keys of a path into a name, unless a table has its own.
const DefaultDelimiter = "__"

// Layout is how a table gets its columns. It is set for good when the table is made.
type Layout struct {
	// Closed means that messages add no columns, and that their other fields are left out.
	Closed bool `json:"closed,omitempty"`
	// Nested makes structs of objects, which are otherwise flattened.
	Nested bool `json:"nested,omitempty"`
	// Delimiter is empty for DefaultDelimiter.
	Delimiter string `json:"delimiter,omitempty"`
}

// Joiner returns the delimiter in force.
func (l Layout) Joiner() string { return cmp.Or(l.Delimiter, DefaultDelimiter) }

// Schema is the columns of a table, but for those that every table has. The
// zero value is that of a new, inferred and flattened table; see also NewSchema.
type Schema struct {
	Layout
	// Version rises with every change.
	Version int      `json:"version"`
	Fields  []Column `json:"fields"`
	// Dropped has the dropped columns whose values must not be given new ones.
	Dropped []Column `json:"dropped,omitempty"`
	// LastID is the highest field id ever used.
	LastID FieldID `json:"lastID,omitempty"`
}

// Columns returns all of the table's columns, in order.
func (s Schema) Columns() []Column { return slices.Concat(leading, s.Fields, trailing) }

// Room returns how many more leaves the table's columns may have.
func (s Schema) Room() int { return MaxColumns - len(leading) - len(trailing) - leaves(s.Fields) }

// Writer is the schema that some messages were written with, as a decoder
// sees it. A decoder returns the same pointer for the same schema, and never
// changes what it points to.
type Writer struct {
	// Fields need only a Name, which is their key in the decoded JSON, and a
	// Type. Records are structs: flattening, clashes of names, empty structs and
	// limits are the table's concern. A type that contains itself is JSON where
	// it recurs, and so is any other that SQL has no match for.
	Fields []Column
}

// PathsOf returns the paths at which a message may have a column's value.
func (l Layout) PathsOf(c Column) [][]string {
	if nested := strings.Split(c.Name, l.Joiner()); c.ByName && len(nested) > 1 {
		return [][]string{c.Path, nested}
	}
	return [][]string{c.Path}
}
