package expand

import (
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// node is a key that a table knows: it has a column, or a key below it has, or both.
type node struct {
	// The parser predicts that keys come in the order of the last message.
	quoted      string // the key as JSON, with its colon
	first, next *node
	lastField   int32 // where on the tape the key was last put

	// The inferred column, and in a nested table the struct for the keys below.
	shape                shape // Kind is zero if there is no column
	vector, structVector *column.Vector
	id, structID         column.FieldID
	name                 string

	claimed bool // no column may be inferred here, since one is given or was dropped
	covered bool // nor below, so unknown keys are of no interest
	written bool // a written column is bound here

	key      string
	depth    int
	parent   *node
	children map[string]*node
}

func (n *node) hasColumn() bool { return n.shape.Kind != 0 }

// takesKeys reports whether a key that is new under n may get columns.
func (n *node) takesKeys() bool { return n.parent == nil || len(n.children) < maxNestedKeys }

// child returns the node for key under n, adding it if need be.
func (n *node) child(key string) *node {
	if c := n.children[key]; c != nil {
		return c
	}
	if n.children == nil {
		n.children = map[string]*node{}
	}
	c := &node{key: key, quoted: string(appendQuoted(nil, []byte(key))) + ":", depth: n.depth + 1, parent: n}
	c.claimed, c.covered = n.covered, n.covered
	n.children[key] = c
	return c
}

func (n *node) path() []string {
	var keys []string
	for ; n.parent != nil; n = n.parent {
		keys = append(keys, n.key)
	}
	slices.Reverse(keys)
	return keys
}

// descend returns the node at a path under n, adding it if need be.
func (n *node) descend(path []string) *node {
	for _, key := range path {
		n = n.child(key)
	}
	return n
}

// cover keeps new columns from being inferred at or under n.
func (n *node) cover() {
	n.covered, n.claimed = true, true
	for _, c := range n.children {
		c.cover()
	}
}

// addInferred adds an inferred column, or field of the struct at n, whose name follows prefix.
func (n *node) addInferred(c column.Column, prefix string) {
	if n = n.descend(c.Path); c.Type.Kind != column.Struct {
		n.id, n.name, n.shape = c.ID, prefix+c.Name, shapeOf(c)
		return
	}
	n.structID = c.ID
	for _, f := range c.Type.Fields {
		n.addInferred(f, prefix+c.Name+".")
	}
}

// attach points the nodes from n down at the vectors of b.
func (n *node) attach(b *column.Builder) {
	n.vector, n.structVector = b.Vector(n.id), b.Vector(n.structID)
	for _, c := range n.children {
		c.attach(b)
	}
}
