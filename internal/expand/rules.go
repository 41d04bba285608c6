package expand

import "github.com/penstock-io/penstock/internal/expand/column"

// Limits on a message and on a table.
const (
	maxMessageBytes = 16 << 20
	maxDepth        = 128
	maxColumns      = column.MaxColumns
	maxNestedKeys   = 100
	maxNameBytes    = 1024
)

// traits is what decides the type of a value. Those of an array are the union
// of its elements'.
type traits uint16

const (
	isBool    traits = 1 << iota
	isInt64          // a whole number in the range of BIGINT
	isDecimal        // a larger one, of up to 38 digits
	isDouble         // any other number
	isInexact        // as well: a whole number that a double would round, or any beyond its range
	isZonedTime
	isLocalTime
	isText
	isNested // an array or object inside an array

	anyNumber = isInt64 | isDecimal | isDouble | isInexact
	anyString = isZonedTime | isLocalTime | isText
)

// takes lists the values that fit each kind of column.
var takes = [...]traits{
	column.Boolean:   isBool,
	column.BigInt:    isInt64 | isInexact,
	column.Decimal:   isInt64 | isDecimal | isInexact,
	column.Double:    isInt64 | isDecimal | isDouble,
	column.Timestamp: isZonedTime | isLocalTime,
	column.Varchar:   isBool | anyNumber | anyString,
	column.JSON:      isBool | anyNumber | anyString | isNested,
}

func (t traits) only(allowed traits) bool { return t&^allowed == 0 }

// shape is a column's type and what it may still become.
//
// A shape only moves in ways that keep every verdict it has given: a value
// that left it unchanged fits all its later shapes, or none of them. That is
// why a row looks the same whenever it is expanded.
type shape struct {
	Kind    column.Kind
	List    bool
	inexact bool
}

func shapeOf(c column.Column) shape {
	if c.Type.Kind == column.List {
		return shape{c.Type.Element().Kind, true, c.Inexact}
	}
	return shape{c.Type.Kind, false, c.Inexact}
}

func (s shape) columnType() column.Type {
	t := column.Type{Kind: s.Kind}
	if s.Kind == column.Decimal {
		t = column.DecimalOf(column.DecimalDigits, 0)
	}
	if s.List {
		return column.ListOf(t)
	}
	return t
}

// firstShape returns the shape of a column whose first value has these traits.
func firstShape(found traits, array bool) shape {
	s := shape{List: array}
	switch {
	case found == 0 || found&isNested != 0:
		s = shape{Kind: column.JSON}
	case found == isBool:
		s.Kind = column.Boolean
	case found.only(takes[column.BigInt]):
		s.Kind, s.inexact = column.BigInt, found&isInexact != 0
	case found.only(takes[column.Decimal]):
		s.Kind = column.Decimal
	case found.only(anyNumber):
		s.Kind = column.Double
	case found == isZonedTime:
		s.Kind = column.Timestamp
	case found.only(anyString):
		s.Kind = column.Varchar
	default:
		s = shape{Kind: column.JSON}
	}
	return s
}

// after returns the shape of the column once it has met such a value.
func (s shape) after(found traits) shape {
	switch {
	case s.Kind != column.BigInt:
	case found.only(takes[column.BigInt]):
		s.inexact = s.inexact || found&isInexact != 0
	case found.only(takes[column.Decimal]):
		s.Kind, s.inexact = column.Decimal, false
	case found.only(takes[column.Double]) && !s.inexact:
		s.Kind = column.Double
	}
	return s
}
