// Package expand turns JSON messages into the rows of a table. Every message
// is one row, whatever it holds; docs/tables.md has the rules.
//
// An Inferrer finds the schema that messages need, and Batches fills
// columns under a schema that it never changes. A schema is settled for a
// message if observing the message would not change it. From then on the
// message gives the same row under every schema that follows, but for wider
// types and for columns that did not exist. So a row can be shown from the log
// first and written to a file later.
package expand

import (
	"errors"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// ErrUnsettled means that a message needs a column that is new or wider.
var ErrUnsettled = errors.New("a message needs a new or wider column")

// expander appends messages to a Builder as rows. It reads only the values
// that the Builder's columns depend on.
type expander struct {
	parser
	scalar scalar

	builder *column.Builder
	full    bool // the table can take no more columns

	// Whether any of the builder's columns needs the message to be parsed, and
	// whether any needs all its values to be read.
	needsMessage, needsAll bool

	leftovers leftovers
}

func newExpander(schema column.Schema, b *column.Builder) *expander {
	root, fields := newTree(schema)
	e := &expander{parser: parser{root: root}, builder: b, full: room(schema) <= 0}
	e.leftovers.extra, e.leftovers.reason = b.Vector(column.ExtraID), b.Vector(column.ErrorID)
	e.needsAll = e.leftovers.extra != nil || e.leftovers.reason != nil
	e.needsMessage = e.needsAll
	for i, n := range fields {
		n.vector = b.Vector(schema.Fields[i].ID)
		e.needsMessage = e.needsMessage || n.vector != nil
	}
	return e
}

// append adds the row for m. It fails only with ErrUnsettled, which spoils the batch.
func (e *expander) append(m *column.Message) error {
	row := e.builder.StartRow(m)
	if m.Value == nil || !e.needsMessage {
		return nil
	}
	if err := e.parse(m.Value); err != nil {
		e.builder.Charge(e.leftovers.storeMessage(row, m.Value, err))
		return nil
	}
	e.leftovers.reset()
	for at := int32(1); at < int32(len(e.tape)); {
		f, next := &e.tape[at], at+1
		switch n := f.node; {
		case f.superseded || f.token == tokenNull:
			next = f.after
		case n != nil && f.token == tokenObject:
		case !e.needsAll && (n == nil || n.vector == nil):
			next = f.after
		case n != nil && n.hasColumn():
			if !fillPlain(n, row, f.token, e.raw(f)) && !e.fill(row, at, f) {
				return ErrUnsettled
			}
		case f.longName || e.wantsColumns(at):
			if e.mayHaveColumn(f) {
				return ErrUnsettled
			}
			e.leftovers.strays = append(e.leftovers.strays, at)
			next = f.after
		}
		at = next
	}
	e.builder.Charge(e.leftovers.storeFields(row, &e.parser))
	return nil
}

// fillPlain is a short cut to fill for the commonest values, which are sure to
// fit and to leave their column's shape alone. It reports whether raw was one.
func fillPlain(n *node, row int, t token, raw []byte) bool {
	v := n.vector
	if v == nil || n.shape.List {
		return false
	}
	v.PadTo(row)
	switch kind := n.shape.Kind; {
	case kind == column.Varchar && t == tokenString:
		v.AppendBytes(raw[1 : len(raw)-1])
		return true
	case kind == column.BigInt && t == tokenWhole && len(raw) <= doubleDigits:
		v.AppendInt64(shortWhole(raw))
		return true
	case kind == column.Double && t == tokenFraction:
		double, short := shortFraction(raw)
		if short {
			v.AppendDouble(double)
		}
		return short
	}
	return false
}

// fill puts a value in its column, and reports whether the column's shape is settled for it.
func (e *expander) fill(row int, at int32, f *field) bool {
	n := f.node
	if n.vector != nil {
		n.vector.PadTo(row)
	}
	var found traits
	switch {
	case n.shape.List:
		found = e.scalar.storeList(n.vector, n.shape.Kind, f.token, e.raw(f))
	case f.token == tokenEmptyArray && n.shape.Kind != column.JSON:
		// It was no misfit before the column existed, so it cannot become one.
		return true
	default:
		found = e.scalar.store(n.vector, n.shape.Kind, f.token, e.raw(f))
	}
	if !found.only(takes[n.shape.Kind]) {
		e.leftovers.misfits = append(e.leftovers.misfits, at)
	}
	return n.shape.after(found) == n.shape
}

// wantsColumns reports whether the field at, or one inside it, would make a column.
func (e *expander) wantsColumns(at int32) bool {
	for _, f := range e.live(at, e.tape[at].after) {
		if f.wantsColumn() {
			return true
		}
	}
	return false
}

// mayHaveColumn reports whether the limits allow a new column at or inside f.
func (e *expander) mayHaveColumn(f *field) bool {
	return !e.full && !f.longName && (f.node != nil || e.tape[f.parent].node.takesKeys())
}
