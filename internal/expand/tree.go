package expand

import (
	"encoding/binary"
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// node is a key that a table knows: it has a column, or a key below it has, or both.
type node struct {
	// The parser predicts that keys come in the order of the last message.
	quoted      quotedKey
	first, next *node
	lastField   int32 // where on the tape the key was last put
	lastAttempt int   // the direct scan that last met it

	// The inferred column, and in a nested table the struct for the keys below.
	shape                shape // Kind is zero if there is no column
	vector, structVector *column.Vector
	plain                column.Kind // the column's, if it has a vector and is no list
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

func (n *node) appendStruct(row int) {
	if v := n.structVector; v != nil {
		v.PadTo(row)
		v.AppendStruct()
	}
}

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
	c := &node{key: key, quoted: quote(key), depth: n.depth + 1, parent: n}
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
	if n.vector != nil && !n.shape.List {
		n.plain = n.shape.Kind
	}
	for _, c := range n.children {
		c.attach(b)
	}
}

// quotedKey is a key as JSON, with its colon.
type quotedKey struct {
	text string
	// A text of up to 16 bytes is also kept as two words, with masks for the bytes that count.
	words, masks [2]uint64
}

func quote(key string) quotedKey {
	q := quotedKey{text: string(appendQuoted(nil, []byte(key))) + ":"}
	if len(q.text) > 16 {
		q.words[0] = 1 // which no masked bytes equal
		return q
	}
	for i, c := range []byte(q.text) {
		q.words[i/8] |= uint64(c) << (i % 8 * 8)
		q.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return q
}

// shortAt reports whether the key is at i, without a call. It misses a long key, and one near the end of data.
func (q *quotedKey) shortAt(data []byte, i int) bool {
	return i+16 <= len(data) && binary.LittleEndian.Uint64(data[i:])&q.masks[0] == q.words[0] && binary.LittleEndian.Uint64(data[i+8:])&q.masks[1] == q.words[1]
}
