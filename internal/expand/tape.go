package expand

// field is one key and its value. Those of a nested object follow it on the tape.
type field struct {
	node             *node // nil if the table does not know the key
	start, end       int32 // of the value in the message
	parent           int32 // the field whose object holds this one
	after            int32 // the first field that is not inside this one
	keyStart, keyEnd int32 // in parser.keys, if node is nil
	token            token
	superseded       bool // the key comes again in the same object
	longName         bool // too long or deep for a column; its object is not on the tape
}

// wantsColumn reports whether the value is one that makes a column.
func (f *field) wantsColumn() bool {
	if f.node != nil && f.node.claimed && !f.node.hasColumn() {
		return false
	}
	return f.token != tokenNull && f.token != tokenEmptyArray && f.token != tokenObject && !f.longName
}

// appendName appends the flattened name of the field at.
func (p *parser) appendName(dst []byte, at int32, joiner string) []byte {
	f := &p.tape[at]
	if f.parent != 0 {
		dst = append(p.appendName(dst, f.parent, joiner), joiner...)
	}
	if f.node != nil {
		return append(dst, f.node.key...)
	}
	return append(dst, p.key(f)...)
}

// find returns the field that a node has in the message, or nil.
func (p *parser) find(n *node) *field {
	if int(n.lastField) >= len(p.tape) || p.tape[n.lastField].node != n {
		return nil
	}
	for at := n.lastField; at != 0; at = p.tape[at].parent {
		if p.tape[at].superseded {
			return nil
		}
	}
	return &p.tape[n.lastField]
}

// live yields the fields from first up to after, but for superseded ones and
// all that is inside them.
func (p *parser) live(first, after int32) func(yield func(int32, *field) bool) {
	return func(yield func(int32, *field) bool) {
		for at := first; at < after; at++ {
			if f := &p.tape[at]; f.superseded {
				at = f.after - 1
			} else if !yield(at, f) {
				return
			}
		}
	}
}
