package expand

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxWriterFields bounds the fields of a writer that are looked at. A short
// schema can stand for very many, by using its named types more than once.
const maxWriterFields = 1 << 15

// adoption finds a column for each field of a writer: the first at its path
// that holds its type, or can be widened to, or else a new one. Widening never
// makes a column suit a type that it did not, so the choice is for good.
type adoption struct {
	schema  column.Schema // its Fields are edited in place
	used    []int         // the fields that the writer fills
	changed bool

	names   column.Names
	byPath  map[string][]int // the fields that are not declared
	blocked map[string]bool  // the paths that get no new column, at or under them
	room    int
	visits  int
}

func pathKey(path []string) string { return fmt.Sprintf("%q", path) }

func adopt(schema column.Schema, writer *column.Writer) *adoption {
	a := &adoption{schema: schema, names: schema.Names(), byPath: map[string][]int{}, blocked: map[string]bool{}, room: schema.Room()}
	a.schema.Fields = slices.Clone(schema.Fields)
	for i, c := range slices.Concat(schema.Fields, schema.Dropped) {
		if i < len(schema.Fields) && c.Origin != column.Declared {
			a.byPath[pathKey(c.Path)] = append(a.byPath[pathKey(c.Path)], i)
		} else if c.Steps == nil {
			for _, path := range schema.PathsOf(c) {
				a.blocked[pathKey(path)] = true
			}
		}
	}
	a.walk(writer.Fields, nil, false)
	return a
}

func (a *adoption) walk(fields []column.Column, parent []string, blocked bool) {
	for _, f := range fields {
		path := append(slices.Clip(parent), f.Name)
		name := strings.Join(path, a.schema.Joiner())
		if a.visits++; a.visits > maxWriterFields {
			return
		}
		if len(name) > maxNameBytes {
			continue
		}
		key := pathKey(path)
		blocked := blocked || a.blocked[key]
		if f.Type.Kind == column.Struct && len(f.Type.Fields) > 0 && !a.schema.Nested && len(path) < column.MaxTypeDepth {
			a.walk(f.Type.Fields, path, blocked)
			continue
		}
		budget := column.MaxColumns
		t := tableType(f.Type, 0, &budget)
		if a.visits += column.MaxColumns - 1 - budget; budget < 0 {
			t = column.Type{Kind: column.JSON}
		}
		if !a.reuse(a.byPath[key], t) && !blocked && t.Leaves() <= a.room {
			a.used, a.byPath[key] = append(a.used, len(a.schema.Fields)), append(a.byPath[key], len(a.schema.Fields))
			a.schema.Fields = append(a.schema.Fields, column.Column{Name: a.names.Claim(name), Type: t, Path: path, Origin: column.Written})
			a.room, a.changed = a.room-t.Leaves(), true
		}
	}
}

// reuse reports whether one of the candidates suits a type, and uses it if there is room.
func (a *adoption) reuse(candidates []int, t column.Type) bool {
	for _, i := range candidates {
		c := &a.schema.Fields[i]
		wider, suits := join(c.Type, t)
		if !suits {
			continue
		}
		if growth := wider.Leaves() - c.Type.Leaves(); growth <= a.room && !slices.Contains(a.used, i) {
			a.changed = a.changed || c.Origin != column.Written || !wider.Equal(c.Type)
			c.Type, c.Origin, c.Inexact = wider, column.Written, false
			a.used, a.room = append(a.used, i), a.room-growth
		}
		return true
	}
	return false
}

// tableType returns a writer's type as a table can have it. Each scalar takes
// one from the budget, and the result is of no use if that runs out.
func tableType(t column.Type, depth int, budget *int) column.Type {
	unfit := len(t.Fields) == 0 || depth >= column.MaxTypeDepth || *budget < 0 || t.Kind == column.Map && !t.Fields[0].Type.CanBeKey()
	if t.Nested() && unfit {
		t = column.Type{Kind: column.JSON}
	}
	if !t.Nested() {
		*budget--
		return column.Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale, Unit: t.Unit}
	}
	result, names := column.Type{Kind: t.Kind, Size: t.Size}, column.NamesOf(nil)
	for _, f := range t.Fields {
		inner := column.Column{Name: names.Claim(f.Name), Type: tableType(f.Type, depth+1, budget)}
		if t.Kind == column.Struct {
			inner.Path = []string{f.Name}
		}
		if result.Fields = append(result.Fields, inner); *budget < 0 {
			break
		}
	}
	return result
}

// join returns the narrowest type that holds the values of both, if there is
// one that keeps their meaning. Where have will do, it is returned.
func join(have, other column.Type) (column.Type, bool) {
	switch {
	case have.Kind == column.JSON:
		return have, true
	case have.Kind == column.Struct && other.Kind == column.Struct:
		return joinStructs(have, other)
	case have.Nested() && have.Kind == other.Kind && have.Size == other.Size:
		have.Fields = slices.Clone(have.Fields)
		for i, f := range have.Fields {
			var suits bool
			if have.Fields[i].Type, suits = join(f.Type, other.Fields[i].Type); !suits {
				return have, false
			}
		}
		return have, have.Kind != column.Map || have.Fields[0].Type.CanBeKey()
	case have.Equal(other):
		return have, true
	default:
		return joinNumbers(have, other)
	}
}

func joinStructs(have, other column.Type) (column.Type, bool) {
	have.Fields = slices.Clone(have.Fields)
	names := column.NamesOf(have.Fields)
	for _, f := range other.Fields {
		i := slices.IndexFunc(have.Fields, func(c column.Column) bool { return c.Key() == f.Key() })
		if i < 0 {
			f.Name = names.Claim(f.Key())
			have.Fields = append(have.Fields, f)
			continue
		}
		var suits bool
		if have.Fields[i].Type, suits = join(have.Fields[i].Type, f.Type); !suits {
			return have, false
		}
	}
	return have, true
}

// wholeDigits is how many digits the values of each kind of whole number may have.
var wholeDigits = map[column.Kind]int{column.TinyInt: 3, column.SmallInt: 5, column.Integer: 10, column.BigInt: 19, column.UBigInt: 20}

// joinNumbers follows Avro's promotions, but that a whole number and a float make a double.
func joinNumbers(a, b column.Type) (column.Type, bool) {
	isFloat := func(t column.Type) bool { return t.Kind == column.Float || t.Kind == column.Double }
	isSigned := func(t column.Type) bool { return wholeDigits[t.Kind] > 0 && t.Kind != column.UBigInt }
	isExact := func(t column.Type) bool { return wholeDigits[t.Kind] > 0 || t.Kind == column.Decimal }
	beforePoint := func(t column.Type) int { return wholeDigits[t.Kind] + t.Precision - t.Scale }
	switch {
	case isSigned(a) && isSigned(b):
		if beforePoint(b) > beforePoint(a) {
			return b, true
		}
		return a, true
	case (isFloat(a) || isSigned(a)) && (isFloat(b) || isSigned(b)):
		return column.Type{Kind: column.Double}, true
	case isExact(a) && isExact(b):
		scale := max(a.Scale, b.Scale)
		precision := max(beforePoint(a), beforePoint(b)) + scale
		return column.DecimalOf(precision, scale), precision <= column.DecimalDigits
	default:
		return a, false
	}
}
