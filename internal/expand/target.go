package expand

import (
	"fmt"
	"strconv"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxRowCells bounds the values, NULL or not, in the lists and maps of one row.
// Without it, a list of empty objects would cost the width of its struct for
// every three bytes of a message.
const maxRowCells = maxMessageBytes / 2

// target is a vector whose type is given, not inferred, and the targets inside it.
type target struct {
	column.Column
	vector *column.Vector
	leaves int
	fields []*target // as Type.Fields

	byKey   map[string]int // the index of each field of a struct, or entry of a map
	members []member       // the one being stored
}

// member is a key of an object and its value.
type member struct {
	key   string
	token token
	raw   []byte
}

func newTarget(c column.Column, v *column.Vector) *target {
	t := &target{Column: c, vector: v, leaves: c.Type.Leaves()}
	switch c.Type.Kind {
	case column.List, column.Array:
		t.fields = []*target{newTarget(c.Type.Fields[0], v.Elements())}
	case column.Map:
		for i, f := range c.Type.Fields {
			t.fields = append(t.fields, newTarget(f, v.Elements().Field(i)))
		}
	case column.Struct:
		t.byKey, t.members = map[string]int{}, make([]member, len(c.Type.Fields))
		for i, f := range c.Type.Fields {
			t.fields, t.byKey[f.Key()] = append(t.fields, newTarget(f, v.Field(i))), i
		}
	default:
	}
	return t
}

// filler stores scanned values in targets.
type filler struct {
	scalar
	key   []byte
	cells int // in this row so far

	// Of the last value that did not fit: where inside it the fault lies, and
	// whether that is the lack of a required field.
	where   string
	missing bool
}

// put stores a value at an index of its target, or stores nothing and reports
// that it does not fit.
func (f *filler) put(to *target, index int, t token, raw []byte) (fits bool) {
	to.vector.PadTo(index)
	isArray := t == tokenArray || t == tokenEmptyArray
	switch kind := to.Type.Kind; {
	case t == tokenNull:
		if f.missing = to.Required; !f.missing {
			to.vector.PadTo(index + 1)
		}
		return !f.missing
	case kind == column.Struct && t == tokenObject:
		fits = f.putStruct(to, index, raw)
	case kind == column.Map && t == tokenObject:
		fits = f.putMap(to, raw)
	case (kind == column.List || kind == column.Array) && isArray:
		fits = f.putList(to, raw)
	default:
		return !to.Type.Nested() && f.convert(to.vector, &to.Type, t, raw)
	}
	if !fits {
		to.vector.Truncate(index)
	}
	return fits
}

func (f *filler) putStruct(to *target, index int, raw []byte) bool {
	clear(to.members)
	for key, m := range members(raw, &f.key) {
		if i, wanted := to.byKey[string(key)]; wanted {
			to.members[i] = m
		}
	}
	to.vector.AppendStruct()
	for i, m := range to.members {
		if field := to.fields[i]; !f.put(field, index, m.token, m.raw) {
			f.where = "." + field.Name + f.where
			return false
		}
	}
	return true
}

func (f *filler) putList(to *target, raw []byte) bool {
	items, fixed, count := to.fields[0], to.Type.Kind == column.Array, 0
	for t, element := range elements(raw) {
		if f.cells += to.leaves; f.cells > maxRowCells {
			return false
		}
		if fixed && t == tokenNull || !f.put(items, items.vector.Len(), t, element) {
			f.where = "[" + strconv.Itoa(count) + "]" + f.where
			return false
		}
		count++
	}
	if fixed && count != to.Type.Size {
		return false
	}
	to.vector.AppendList()
	return true
}

func (f *filler) putMap(to *target, raw []byte) bool {
	// Clearing a map takes as long as the largest it has been.
	if to.byKey == nil || len(to.byKey) > maxNestedKeys {
		to.byKey = map[string]int{}
	}
	clear(to.byKey)
	to.members = to.members[:0]
	for key, m := range members(raw, &f.key) {
		if i, repeated := to.byKey[string(key)]; repeated {
			to.members[i].token, to.members[i].raw = m.token, m.raw
			continue
		}
		if f.cells += to.leaves; f.cells > maxRowCells {
			return false
		}
		m.key = string(key)
		to.byKey[m.key], to.members = len(to.members), append(to.members, m)
	}
	entries := to.vector.Elements()
	for _, m := range to.members {
		index := entries.Len()
		entries.AppendStruct()
		if !f.putKey(to.fields[0], m.key) || !f.put(to.fields[1], index, m.token, m.raw) {
			f.where = fmt.Sprintf("[%.40q]%s", m.key, f.where)
			return false
		}
	}
	to.vector.AppendList()
	return true
}

// putKey takes only one spelling of each key, so that those of a map stay distinct.
func (f *filler) putKey(to *target, key string) bool {
	if f.key = append(f.key[:0], key...); to.Type.Kind == column.Varchar {
		to.vector.AppendBytes(f.key)
		return true
	}
	t, end := scanValue(f.key, 0, 0)
	plain := t == tokenTrue || t == tokenFalse || t == tokenWhole && key != "-0"
	return plain && end == len(key) && f.convert(to.vector, &to.Type, t, f.key)
}

// members yields the keys and values of an object that has been scanned. A key
// is valid until the next, and may lie in scratch.
func members(raw []byte, scratch *[]byte) func(yield func([]byte, member) bool) {
	return func(yield func([]byte, member) bool) {
		for i := skipSpace(raw, 1); i < len(raw)-1; {
			key, keyToken, start := scanKey(raw, i)
			if keyToken == tokenEscaped {
				*scratch = appendUnescaped((*scratch)[:0], key)
				key = *scratch
			}
			start = skipSpace(raw, start)
			t, end := scanValue(raw, start, 0)
			if !yield(key, member{token: t, raw: raw[start:end]}) {
				return
			}
			i = skipSpace(raw, skipSpace(raw, end)+1)
		}
	}
}

// follow returns the value that steps lead to from m, which is null if there is none.
func follow(m member, steps []column.Step, scratch *[]byte) member {
	for _, step := range steps {
		var next member
		switch {
		case step.Index == nil && m.token == tokenObject:
			for key, inner := range members(m.raw, scratch) {
				if string(key) == step.Key {
					next = inner
				}
			}
		case step.Index != nil && m.token == tokenArray:
			index := 0
			for t, element := range elements(m.raw) {
				if index++; index > *step.Index {
					next = member{token: t, raw: element}
					break
				}
			}
		}
		m = next
	}
	return m
}
