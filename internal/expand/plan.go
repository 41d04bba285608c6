package expand

import (
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// plan is where the fields of some messages go: those of one writer, or those that have none.
type plan struct {
	root     *node
	bindings []*binding
	infers   bool // a field with no column may be given one
}

// binding is a column that has a type of its own, declared or written.
type binding struct {
	column.Column
	nodes  []*node // the first that a message has gives the value
	target *target // nil if the values need not be read
	wanted bool    // the target's vector is kept
}

// newPlan returns the plan for messages that have no writer.
func newPlan(schema column.Schema) *plan {
	p := newDeclaredPlan(schema)
	p.infers = !schema.Closed && schema.Room() > 0
	for _, c := range schema.Fields {
		switch c.Origin {
		case column.Inferred:
			p.root.addInferred(c, "")
		case column.Written:
			// Of the columns that writers at odds have made for one path, the first serves.
			if n := p.root.descend(c.Path); !n.written {
				n.written = true
				p.bind(c, schema)
			}
		case column.Declared:
		}
	}
	return p
}

// newWriterPlan returns the plan for a writer's messages, or nil if the schema is not settled for them.
func newWriterPlan(schema column.Schema, writer *column.Writer) *plan {
	a := adopt(schema, writer)
	if a.changed {
		return nil
	}
	p := newDeclaredPlan(schema)
	for _, i := range slices.Sorted(slices.Values(a.used)) {
		p.bind(schema.Fields[i], schema)
	}
	return p
}

func newDeclaredPlan(schema column.Schema) *plan {
	p := &plan{root: &node{covered: schema.Closed}}
	for _, c := range schema.Fields {
		if c.Origin == column.Declared && c.Path != nil {
			p.bind(c, schema)
		}
	}
	for _, c := range schema.Dropped {
		for _, path := range schema.PathsOf(c) {
			if n := p.root.descend(path); c.Type.Kind == column.Struct || c.Origin != column.Inferred {
				n.cover()
			} else {
				n.claimed = true
			}
		}
	}
	return p
}

func (p *plan) bind(c column.Column, schema column.Schema) {
	b := &binding{Column: c}
	for _, path := range schema.PathsOf(c) {
		n := p.root.descend(path)
		if b.nodes = append(b.nodes, n); c.Steps == nil {
			n.cover()
		}
	}
	p.bindings = append(p.bindings, b)
}

// attach points the plan at the vectors of b. If all is set, values are checked
// even for the columns that b lacks.
func (p *plan) attach(b *column.Builder, all bool) {
	p.root.attach(b)
	for _, bound := range p.bindings {
		v := b.Vector(bound.ID)
		if bound.wanted = v != nil; !bound.wanted && all {
			v = column.NewVector(bound.Type)
		}
		if v != nil {
			bound.target = newTarget(bound.Column, v)
		}
	}
}

// fillBindings fills the declared and written columns from the parsed message.
func (e *expander) fillBindings(row int) {
	e.filler.cells = 0
	for _, b := range e.plan.bindings {
		if b.target == nil {
			continue
		}
		m, index := e.valueOf(b), row
		if m.token == tokenNull && (!b.Required || e.content.excuses(b.nodes)) {
			continue
		}
		if !b.wanted {
			b.target.vector.Truncate(0)
			index = 0
		}
		if e.filler.where, e.filler.missing = "", false; !e.filler.put(b.target, index, m.token, m.raw) {
			e.leftovers.misfits = append(e.leftovers.misfits, misfitValue{b.Name, e.filler.where, m.raw, e.filler.missing})
		}
	}
	e.builder.Charge(8 * e.filler.cells)
}

// valueOf returns what the parsed message has for a column, which is null if nothing.
func (e *expander) valueOf(b *binding) member {
	for _, n := range b.nodes {
		if f := e.find(n); f != nil && f.token != tokenNull {
			return follow(member{token: f.token, raw: e.raw(f)}, b.Steps, &e.filler.key)
		}
	}
	return member{}
}
