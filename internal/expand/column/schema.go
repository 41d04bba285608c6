// Package column holds what tables have in common whatever the format of
// their messages: types, schemas, and batches of rows in Arrow's layout.
//
// A schema only grows. A column keeps its name, path and position for ever;
// its type may widen, and it then takes a new field id.
package column

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

// FieldID identifies a column, with one type, in Parquet files. The elements
// of a list have the id that follows the list's.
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
		{ID: ErrorID, Name: "_error", Type: Type{Kind: Varchar}},
	}
)

// Column is one column of a table.
type Column struct {
	ID   FieldID `json:"id"`
	Name string  `json:"name"`
	Type Type    `json:"type"`
	// Path is the keys that lead to the value in a message. The columns that
	// every table has have none.
	Path []string `json:"path"`
	// Inexact is set on a BigInt column once it holds a value that a double
	// would round, after which it cannot widen to Double.
	Inexact bool `json:"inexact,omitempty"`
}

// JSONPath spells c.Path the way SQL's JSON functions take it.
func (c Column) JSONPath() string {
	if len(c.Path) == 0 {
		return ""
	}
	special := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	steps := []string{"$"}
	for _, key := range c.Path {
		if key == "" || strings.ContainsFunc(key, special) {
			key = strconv.Quote(key)
		}
		steps = append(steps, key)
	}
	return strings.Join(steps, ".")
}

// Schema is the columns that a table takes from its messages. The zero value
// is that of a new table.
type Schema struct {
	// Version rises with every change.
	Version int      `json:"version"`
	Fields  []Column `json:"fields"`
}

// Columns returns all of the table's columns, in order.
func (s Schema) Columns() []Column { return slices.Concat(leading, s.Fields, trailing) }

// NextID returns the lowest field id that the table has never used.
func (s Schema) NextID() FieldID {
	next := ErrorID + 1
	for _, c := range s.Fields {
		next = max(next, c.IDAfter())
	}
	return next
}

// IDAfter returns the first field id past those that c takes.
func (c Column) IDAfter() FieldID {
	if c.Type.List {
		return c.ID + 2
	}
	return c.ID + 1
}

// ArrowSchema describes columns to Arrow. JSON is text with the field
// metadata {"sql": "JSON"}.
func ArrowSchema(columns []Column) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: c.Type.Arrow(), Nullable: true}
		if c.Type.Kind == JSON {
			fields[i].Metadata = arrow.NewMetadata([]string{"sql"}, []string{"JSON"})
		}
	}
	return arrow.NewSchema(fields, nil)
}
