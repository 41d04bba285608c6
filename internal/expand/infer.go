package expand

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxDraftKeys bounds the keys that an Inferrer adds for the sake of shallower
// fields once its table is full.
const maxDraftKeys = 100_000

// Inferrer works out the schema that a run of messages needs. That schema is
// settled for every one of them.
type Inferrer struct {
	reader
	parser
	scalar scalar

	base column.Schema
	room int

	drafts       []draft // new columns, in the order they were first seen
	deepestDraft int     // the depth of the deepest
	draftKeys    int
	messages     int
	changed      bool // since base
	provisional  bool

	writers map[*column.Writer]bool // some that base is settled for
	rebased bool                    // base has the columns of a writer that the first schema lacked
}

// draft is a new column, which has no name yet and may still lose its place.
type draft struct {
	*node
	message int
}

// NewInferrer returns an Inferrer that starts from schema.
func (f Format) NewInferrer(schema column.Schema) *Inferrer {
	in := &Inferrer{reader: reader{format: f}, writers: map[*column.Writer]bool{}}
	in.rebase(schema)
	return in
}

func (in *Inferrer) rebase(schema column.Schema) {
	in.parser, in.base, in.room = newParser(newPlan(schema).root, schema.Layout), schema, schema.Room()
	in.drafts, in.deepestDraft, in.draftKeys, in.changed = nil, 0, 0, false
}

// Changed reports whether any message so far has needed a change to the schema.
func (in *Inferrer) Changed() bool { return in.changed || in.rebased }

// Provisional reports whether some message may need more columns later, when its schema is known.
func (in *Inferrer) Provisional() bool { return in.provisional }

// ObserveMessage adds and widens columns for a message. It fails only if the Decoder does.
func (in *Inferrer) ObserveMessage(ctx context.Context, m *column.Message) error {
	if in.base.Closed {
		return nil
	}
	switch err := in.read(ctx, m); {
	case err != nil || in.content.fault != nil:
		in.provisional = in.provisional || errors.Is(in.content.fault, ErrUnknownSchema)
		return err
	case in.content.writer == nil:
		in.Observe(in.content.json)
	case !in.writers[in.content.writer]:
		in.observeWriter(in.content.writer)
	}
	return nil
}

func (in *Inferrer) observeWriter(writer *column.Writer) {
	if len(in.writers) >= maxCachedSchemas {
		clear(in.writers)
	}
	in.writers[writer] = true
	schema := in.Schema()
	if a := adopt(schema, writer); a.changed {
		in.rebase(schema.Next(a.schema.Fields))
		in.rebased = true
	}
}

// Observe is ObserveMessage for plain JSON.
func (in *Inferrer) Observe(message []byte) {
	if message == nil || in.base.Closed || in.parse(message) != nil {
		return
	}
	in.messages++
	for at, f := range in.live(1, int32(len(in.tape))) {
		switch {
		case !f.wantsColumn():
		case f.node == nil || !f.node.hasColumn():
			in.add(at)
		case f.node.shape.Kind == column.BigInt && f.node.shape.List == (f.token == tokenArray):
			widened := f.node.shape.after(in.traits(f))
			in.changed = in.changed || widened != f.node.shape
			f.node.shape = widened
		}
	}
}

func (in *Inferrer) traits(f *field) traits {
	if f.token == tokenArray {
		return in.scalar.readArray(in.raw(f))
	}
	return in.scalar.read(f.token, in.raw(f))
}

// add gives the field at a column, if the limits allow.
func (in *Inferrer) add(at int32) {
	known, depth := at, 0
	for ; in.tape[known].node == nil; known = in.tape[known].parent {
		depth++
	}
	if depth > 0 && !in.tape[known].node.takesKeys() {
		return
	}
	if depth += in.tape[known].node.depth; len(in.drafts) >= in.room && !in.displace(depth) {
		return
	}
	n, f := in.learn(at), &in.tape[at]
	n.shape = firstShape(in.traits(f), f.token == tokenArray)
	in.drafts = append(in.drafts, draft{n, in.messages})
	in.deepestDraft = max(in.deepestDraft, depth)
	in.changed = true
}

// displace drops the last of the deepest drafts, if it is deeper than depth.
func (in *Inferrer) displace(depth int) bool {
	if depth >= in.deepestDraft || in.draftKeys >= maxDraftKeys {
		return false
	}
	last := len(in.drafts) - 1
	for in.drafts[last].depth != in.deepestDraft {
		last--
	}
	in.drafts[last].shape = shape{}
	in.drafts = slices.Delete(in.drafts, last, last+1)
	in.deepestDraft = 0
	for _, d := range in.drafts {
		in.deepestDraft = max(in.deepestDraft, d.depth)
	}
	return true
}

// learn returns the node of the field at, adding the keys that lead to it.
func (in *Inferrer) learn(at int32) *node {
	f := &in.tape[at]
	if f.node == nil {
		f.node = in.learn(f.parent).child(string(in.key(f)))
		in.draftKeys++
	}
	return f.node
}

// Schema returns the schema for the messages observed so far.
func (in *Inferrer) Schema() column.Schema {
	if !in.changed {
		return in.base
	}
	fields := reshaped(in.base.Fields, in.root)
	if !in.base.Nested {
		in.nameDrafts()
	}
	for _, d := range in.drafts {
		c := column.Column{Name: d.name, Type: d.shape.columnType(), Path: d.path(), Inexact: d.shape.inexact}
		if in.base.Nested {
			fields = nest(fields, column.Schema{Fields: fields}.Names, c)
		} else {
			fields = append(fields, c)
		}
	}
	return in.base.Next(fields)
}

// reshaped returns a copy of the fields under parent, with the shapes that their nodes now have.
func reshaped(fields []column.Column, parent *node) []column.Column {
	fields = slices.Clone(fields)
	for i := range fields {
		switch c := &fields[i]; {
		case c.Origin != column.Inferred:
		case c.Type.Kind == column.Struct:
			c.Type.Fields = reshaped(c.Type.Fields, parent.descend(c.Path))
		default:
			s := parent.descend(c.Path).shape
			c.Type, c.Inexact = s.columnType(), s.inexact
		}
	}
	return fields
}

// nest adds a column to fields, inside a struct for each key of its path but the last.
func nest(fields []column.Column, names func() column.Names, c column.Column) []column.Column {
	key, below := c.Path[0], c.Path[1:]
	if len(below) == 0 {
		c.Name = names().Claim(key)
		return append(fields, c)
	}
	i := slices.IndexFunc(fields, func(f column.Column) bool {
		return f.Origin == column.Inferred && f.Type.Kind == column.Struct && f.Key() == key
	})
	if i < 0 {
		i, fields = len(fields), append(fields, column.Column{Name: names().Claim(key), Type: column.StructOf(), Path: []string{key}})
	}
	inner := fields[i].Type.Fields
	c.Path = below
	fields[i].Type.Fields = nest(inner, func() column.Names { return column.NamesOf(inner) }, c)
	return fields
}

// nameDrafts lets earlier messages choose first, and within one, shallower fields.
func (in *Inferrer) nameDrafts() {
	names := in.base.Names()
	for _, d := range slices.SortedStableFunc(slices.Values(in.drafts), func(a, b draft) int {
		return cmp.Or(cmp.Compare(a.message, b.message), cmp.Compare(a.depth, b.depth))
	}) {
		d.name = names.Claim(strings.Join(d.path(), in.base.Joiner()))
	}
}
