package expand

import (
	"cmp"
	"context"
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
	parser
	scalar scalar

	base   column.Schema
	fields []*node // of base
	room   int

	drafts       []draft // new columns, in the order they were first seen
	deepestDraft int     // the depth of the deepest
	draftKeys    int
	messages     int
	changed      bool
}

// draft is a new column, which has no name yet and may still lose its place.
type draft struct {
	*node
	message int
}

// NewInferrer is Format.NewInferrer for plain JSON.
func NewInferrer(schema column.Schema) *Inferrer { return Format{}.NewInferrer(schema) }

// NewInferrer returns an Inferrer that starts from schema.
func (f Format) NewInferrer(schema column.Schema) *Inferrer {
	root, fields := newTree(schema)
	return &Inferrer{parser: parser{root: root}, base: schema, fields: fields, room: room(schema)}
}

// Changed reports whether any message so far has needed a change to the schema.
func (in *Inferrer) Changed() bool { return in.changed }

// ObserveMessage adds and widens columns for a message. It fails only if the Decoder does.
func (in *Inferrer) ObserveMessage(_ context.Context, m *column.Message) error {
	in.Observe(m.Value)
	return nil
}

// Observe is ObserveMessage for plain JSON.
func (in *Inferrer) Observe(message []byte) {
	if message == nil || in.parse(message) != nil {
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
	in.nameDrafts()
	nodes := slices.Clone(in.fields)
	for _, d := range in.drafts {
		nodes = append(nodes, d.node)
	}
	var fields []column.Column
	for _, n := range nodes {
		fields = append(fields, column.Column{Name: n.name, Type: n.shape.columnType(), Path: n.path(), Inexact: n.shape.inexact})
	}
	return in.base.Next(fields)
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
