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

	shape  shape // Kind is zero if there is no column
	vector *column.Vector
	name   string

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

// newTree returns the root of a schema's keys, and the node of each of its fields.
func newTree(schema column.Schema) (root *node, fields []*node) {
	root = &node{}
	for _, c := range schema.Fields {
		n := root
		for _, key := range c.Path {
			n = n.child(key)
		}
		n.name, n.shape = c.Name, shapeOf(c)
		fields = append(fields, n)
	}
	return root, fields
}

// room returns how many more columns a table may have.
func room(schema column.Schema) int { return maxColumns - len(schema.Columns()) }
