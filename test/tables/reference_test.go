package tables

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a type of value, named as a column of them is declared.
type kind string

const (
	boolean kind = "BOOLEAN"
	whole   kind = "BIGINT"
	number  kind = "DOUBLE"
	text    kind = "VARCHAR"
	list    kind = "BIGINT[]"
)

var kinds = []kind{boolean, whole, number, text, list}

func oneOf[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }

func (k kind) random(r *rand.Rand) any {
	switch k {
	case boolean:
		return r.IntN(2) == 0
	case whole:
		return r.IntN(2000) - 1000
	case number:
		return float64(r.IntN(400)) / 2 // whole ones make an inferred column widen later
	case text:
		return oneOf(r, []string{"", "ash", "a \"quoted\"\nline", "żółw 🐢", fmt.Sprint("word", r.IntN(500))})
	default:
		return r.Perm(1 + r.IntN(3))
	}
}

// cell returns what a column of the kind makes of a decoded value, and whether that fits.
func (k kind) cell(value any) (_ any, fits bool) {
	switch v := value.(type) {
	case nil:
		return nil, true
	case bool:
		if fits = k == boolean; k == text {
			return fmt.Sprint(v), true
		}
	case float64:
		if fits = k == number || k == whole && v == math.Trunc(v); k == text {
			return fmt.Sprint(v), true
		}
	case string:
		fits = k == text
	case []any:
		fits = k == list
	}
	if !fits {
		return nil, false
	}
	return value, true
}

// field is a place in the messages, or the column that is filled from there.
type field struct {
	path []string
	kind kind
}

func (f field) name() string { return strings.Join(f.path, "__") }

func (f field) put(object map[string]any, value any) {
	for _, key := range f.path[:len(f.path)-1] {
		if object[key] == nil {
			object[key] = map[string]any{}
		}
		object = object[key].(map[string]any)
	}
	object[f.path[len(f.path)-1]] = value
}

func (f field) get(value any) any {
	for _, key := range f.path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// message is one record of the log.
type message struct {
	partition  int32
	offset     int64
	key, value []byte
}

// row has a table's own columns that are not NULL, and where its message is.
type row map[string]any

// expandPlainly is what a table must hold, worked out a message at a time by encoding/json.
func expandPlainly(log []message, columns []field, latest bool) (rows []row) {
	for i, m := range log {
		superseded := m.value == nil || slices.ContainsFunc(log[i+1:], func(later message) bool { return bytes.Equal(later.key, m.key) })
		if latest && superseded {
			continue
		}
		var object map[string]any
		marked := m.value != nil && json.Unmarshal(m.value, &object) != nil
		r := row{"_partition": m.partition, "_offset": m.offset, "_key": string(m.key)}
		for _, c := range columns {
			cell, fits := c.kind.cell(c.get(object))
			if marked = marked || !fits; cell != nil {
				r[c.name()] = cell
			}
		}
		r["marked"] = marked
		rows = append(rows, r)
	}
	return rows
}
