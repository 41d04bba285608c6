package expand

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// Why a message has no fields.
var (
	errTooLarge  = fmt.Errorf("the message is over %d MB", maxMessageBytes>>20)
	errTooDeep   = fmt.Errorf("the message is nested more than %d levels deep", maxDepth)
	errNotUTF8   = errors.New("the message is not JSON: it is not valid UTF-8")
	errTruncated = errors.New("the message is not JSON: it ends too soon")
	errNotObject = errors.New("the message is JSON but not an object")
)

const byteOrderMark = "\uFEFF"

// parser checks a message and lists its fields on a tape, in order. The first
// entry stands for the message itself. Values are found, not read.
type parser struct {
	root        *node
	joinerBytes int
	maxKeyDepth int

	data    []byte
	tape    []field
	keys    []byte  // the unknown keys, unescaped
	unknown []int32 // the fields with unknown keys in the objects now open
}

func newParser(root *node, layout column.Layout) parser {
	p := parser{root: root, joinerBytes: len(layout.Joiner()), maxKeyDepth: maxDepth}
	if layout.Nested {
		p.maxKeyDepth = column.MaxTypeDepth
	}
	return p
}

func (p *parser) raw(f *field) []byte { return p.data[f.start:f.end] }

func (p *parser) key(f *field) []byte { return p.keys[f.keyStart:f.keyEnd] }

// parse fills the tape, or says why the message is not a JSON object.
func (p *parser) parse(message []byte) error {
	start, err := checkStart(message)
	if err != nil {
		return err
	}
	p.data, p.keys, p.unknown = message, p.keys[:0], p.unknown[:0]
	p.tape = append(p.tape[:0], field{})
	p.tape[0].node, p.tape[0].token = p.root, tokenObject

	if peek(message, start) == '{' {
		return checkEnd(message, p.object(start, 0, 1, 0))
	}
	_, end := scanValue(message, start, 0)
	return cmp.Or(checkEnd(message, end), errNotObject)
}

// scanMessage checks a message, and returns the one value that it is.
func scanMessage(message []byte) (member, error) {
	start, err := checkStart(message)
	if err != nil {
		return member{}, err
	}
	t, end := scanValue(message, start, 0)
	if err := checkEnd(message, end); err != nil {
		return member{}, err
	}
	return member{token: t, raw: message[start:end]}, nil
}

// checkStart returns where a message's value starts, if it is worth scanning.
func checkStart(message []byte) (start int, err error) {
	switch {
	case len(message) > maxMessageBytes:
		return 0, errTooLarge
	case !utf8.Valid(message):
		return 0, errNotUTF8
	case hasPrefix(message, byteOrderMark):
		start = len(byteOrderMark)
	}
	return skipSpace(message, start), nil
}

// checkEnd explains the result of scanning a whole message.
func checkEnd(message []byte, end int) error {
	switch {
	case end == tooDeep:
		return errTooDeep
	case end < 0:
		if end = ^end; end >= len(message) {
			return errTruncated
		}
	default:
		if end = skipSpace(message, end); end == len(message) {
			return nil
		}
	}
	r, _ := utf8.DecodeRune(message[end:])
	return fmt.Errorf("the message is not JSON: unexpected %q at byte %d", r, end)
}

// object scans the object at i, which is the value of the field at parent.
// The names of its fields start with prefixBytes bytes.
func (p *parser) object(i int, parent int32, depth, prefixBytes int) int {
	if depth > maxDepth {
		return tooDeep
	}
	data := p.data
	if i = skipSpace(data, i+1); peek(data, i) == '}' {
		return i + 1
	}
	owner, firstUnknown := p.tape[parent].node, len(p.unknown)
	predicted := new(*node)
	if owner != nil {
		predicted = &owner.first
	}
	for {
		at := int32(len(p.tape))
		p.tape = append(p.tape, field{})
		f := &p.tape[at]
		f.parent = parent // set in place: copying a literal just written stalls the processor
		n := *predicted
		if n != nil && (n.quoted.shortAt(data, i) || hasPrefix(data[i:], n.quoted.text)) {
			i += len(n.quoted.text)
		} else if n, i = p.unexpectedKey(i, owner, at); i < 0 {
			return i
		} else if n != nil {
			*predicted = n
		}
		if n != nil {
			p.place(n, at)
			predicted = &n.next
		}

		// Most values are strings and numbers under known keys, and need nothing more.
		start := skipSpace(data, i)
		switch c := peek(data, start); {
		case n != nil && c == '"':
			f.token, i = scanString(data, start)
		case n != nil && isDigit(c):
			f.token, i = scanNumber(data, start)
		case n == nil && owner != nil && owner.covered:
			_, i = scanValue(data, start, depth)
			p.tape = p.tape[:at] // f is now spare capacity, and may still be written
		default:
			i = p.value(start, at, depth, prefixBytes)
			f = &p.tape[at] // the tape may have moved
		}
		if i < 0 {
			return i
		}
		f.start, f.end, f.after = int32(start), int32(i), int32(len(p.tape))

		switch i = skipSpace(data, i); peek(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case '}':
			p.supersedeUnknown(firstUnknown)
			return i + 1
		default:
			return ^i
		}
	}
}

// unexpectedKey scans the key of the field at and looks it up under owner.
func (p *parser) unexpectedKey(i int, owner *node, at int32) (*node, int) {
	key, _, end := scanKey(p.data, i)
	if end < 0 {
		return nil, end
	}
	start := len(p.keys)
	p.keys = appendUnescaped(p.keys, key)
	if owner != nil {
		if n := owner.children[string(p.keys[start:])]; n != nil || owner.covered {
			p.keys = p.keys[:start]
			return n, end
		}
	}
	p.tape[at].keyStart, p.tape[at].keyEnd = int32(start), int32(len(p.keys))
	p.unknown = append(p.unknown, at)
	return nil, end
}

// place gives the field at its node, superseding an earlier field that has it.
func (p *parser) place(n *node, at int32) {
	if n.lastField < at && p.tape[n.lastField].node == n {
		p.tape[n.lastField].superseded = true
	}
	p.tape[at].node, n.lastField = n, at
}

// value scans the value of the field at.
func (p *parser) value(start int, at int32, depth, prefixBytes int) (end int) {
	f := &p.tape[at]
	nameBytes := prefixBytes + int(f.keyEnd-f.keyStart)
	if f.node != nil {
		nameBytes += len(f.node.key)
	}
	f.longName = f.node == nil && (nameBytes > maxNameBytes || depth > p.maxKeyDepth)
	if peek(p.data, start) == '{' && !f.longName {
		f.token = tokenObject
		return p.object(start, at, depth+1, nameBytes+p.joinerBytes)
	}
	f.token, end = scanValue(p.data, start, depth)
	return end
}

// supersedeUnknown finds the repeats among the unknown keys of an object that has ended.
func (p *parser) supersedeUnknown(first int) {
	fields := p.unknown[first:]
	if p.unknown = p.unknown[:first]; len(fields) < 2 {
		return
	}
	compare := func(a, b int32) int { return bytes.Compare(p.key(&p.tape[a]), p.key(&p.tape[b])) }
	slices.SortFunc(fields, func(a, b int32) int { return cmp.Or(compare(a, b), cmp.Compare(a, b)) })
	for i, at := range fields[1:] {
		p.tape[fields[i]].superseded = compare(fields[i], at) == 0
	}
}
