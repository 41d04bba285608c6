// Package expand turns messages into the rows of a table. Every message
// is one row, whatever it holds; docs/columns.md has the rules.
//
// Whatever its format, a message is first made JSON. A column's type is then
// inferred from the values, taken from the schemas of their writers, or declared.
//
// An Inferrer finds the schema that messages need, and Batches fills
// columns under a schema that it never changes. A schema is settled for a
// message if observing the message would not change it. From then on the
// message gives the same row under every schema that follows, but for wider
// types and for columns that did not exist. So a row can be shown from the log
// first and written to a file later.
package expand

import (
	"context"
	"errors"
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// ErrUnsettled means that a message needs a column that is new or wider.
var ErrUnsettled = errors.New("a message needs a new or wider column")

// expander appends messages to a Builder as rows. It reads only the values
// that the Builder's columns depend on.
type expander struct {
	reader
	parser
	filler filler

	schema  column.Schema
	builder *column.Builder
	plan    *plan // for the message at hand
	writer  *column.Writer
	plans   map[*column.Writer]*plan

	// Whether any of the builder's columns needs the message to be parsed, and
	// whether any needs all its values to be read.
	needsMessage, needsAll bool

	attempt   int // counts the calls of fillDirectly
	surprises int // how many of the last ones failed

	leftovers          leftovers
	deleted, unchanged *column.Vector // nil if not wanted
}

func newExpander(format Format, schema column.Schema, b *column.Builder) *expander {
	e := &expander{reader: reader{format: format}, parser: newParser(nil, schema.Layout), schema: schema, builder: b}
	e.leftovers = leftovers{extra: b.Vector(column.ExtraID), reason: b.Vector(column.ErrorID), joiner: schema.Joiner()}
	e.deleted, e.unchanged = b.Vector(column.Deleted.ID), b.Vector(column.Unchanged.ID)
	e.needsAll = e.leftovers.extra != nil || e.leftovers.reason != nil
	e.needsMessage = e.needsAll || slices.ContainsFunc(schema.Fields, func(c column.Column) bool { return b.Vector(c.ID) != nil })
	return e
}

// append adds the row for m. It fails with ErrUnsettled or a Decoder's error,
// either of which spoils the batch.
func (e *expander) append(ctx context.Context, m *column.Message) error {
	row := e.builder.StartRow(m)
	if !e.needsMessage && e.deleted == nil && e.unchanged == nil {
		return nil
	}
	if err := e.read(ctx, m); err != nil {
		return err
	}
	c := &e.content
	if c.deletes || len(c.unchanged) > 0 {
		e.markChange(row)
	}
	if c.json == nil || !e.needsMessage {
		return nil
	}
	e.builder.Charge(max(0, len(c.json)-len(m.Value)))
	fault := c.fault
	if fault == nil {
		if !e.choosePlan(c.writer) {
			return ErrUnsettled
		}
		if e.fillDirectly(c.json, row) {
			return nil
		}
		fault = e.parse(c.json)
	}
	if fault != nil {
		e.builder.Charge(e.leftovers.storeMessage(row, c.json, fault))
		return nil
	}
	e.leftovers.reset()
	if !e.schema.Closed && !e.fillInferred(row) {
		return ErrUnsettled
	}
	if len(e.plan.bindings) > 0 {
		e.fillBindings(row)
	}
	e.builder.Charge(e.leftovers.storeFields(row, &e.parser))
	return nil
}

// choosePlan reports whether the schema is settled for a writer, which may be nil.
func (e *expander) choosePlan(writer *column.Writer) bool {
	if e.plan != nil && (writer == e.writer || e.schema.Closed) {
		return true
	}
	p := e.plans[writer]
	if p == nil {
		if writer == nil || e.schema.Closed {
			p = newPlan(e.schema)
		} else if p = newWriterPlan(e.schema, writer); p == nil {
			return false
		}
		if e.plans == nil || len(e.plans) >= maxCachedSchemas {
			e.plans = map[*column.Writer]*plan{}
		}
		p.attach(e.builder, e.needsAll)
		e.plans[writer] = p
	}
	e.plan, e.writer, e.root = p, writer, p.root
	return true
}

// markChange says how the row changes the last one with its key.
func (e *expander) markChange(row int) {
	if e.deleted != nil && e.content.deletes {
		e.deleted.PadTo(row)
		e.deleted.AppendBool(true)
	}
	if e.unchanged == nil {
		return
	}
	e.unchanged.PadTo(row)
	isUnchanged := func(path []string) bool { return len(path) > 0 && slices.Contains(e.content.unchanged, path[0]) }
	names := e.unchanged.Elements()
	before := names.Len()
	for _, c := range e.schema.Fields {
		if len(e.content.unchanged) > 0 && slices.ContainsFunc(e.schema.PathsOf(c), isUnchanged) {
			names.AppendBytes([]byte(c.Name))
		}
	}
	if names.Len() > before {
		e.unchanged.AppendList()
	}
}
