package expand

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func (g generator) declaredType(depth int) string {
	switch n := g.IntN(8); {
	case n < 4 || depth == 0:
		return g.pick("BOOLEAN", "TINYINT", "BIGINT", "UBIGINT", "DECIMAL(20,7)", "FLOAT", "DOUBLE", "VARCHAR", "VARCHAR", "JSON", "JSON", "FLOAT[2]")
	case n == 4:
		return g.declaredType(depth-1) + "[]"
	case n == 5:
		return "MAP(VARCHAR, " + g.declaredType(depth-1) + ")"
	}
	return "STRUCT(a " + g.declaredType(depth-1) + ", b " + g.declaredType(depth-1) + g.pick("", "", "", " NOT NULL") + ")"
}

func (g generator) declaredSchema() column.Schema {
	columns := make([]string, 1+g.IntN(6))
	for i := range columns {
		path := "$" + g.pick(".a", ".b", `.""`) + g.pick("", "", "", ".a", ".b", "[0]", "[1].a")
		columns[i] = fmt.Sprintf("c%d %s PATH '%s' %s", i, g.declaredType(2), path, g.pick("", "", "", "NOT NULL"))
	}
	return declare(strings.Join(columns, ", "))
}

// plainValue returns a cell as maps, slices and scalars. Exact numbers are fractions, as text.
func plainValue(values arrow.Array, i int, t column.Type) any {
	if values.IsNull(i) {
		return nil
	}
	switch a := values.(type) {
	case *array.Struct:
		fields := map[string]any{}
		for j, f := range t.Fields {
			fields[f.Key()] = plainValue(a.Field(j), i, f.Type)
		}
		return fields
	case *array.Map:
		entries := map[string]any{}
		for j, end := a.ValueOffsets(i); j < end; j++ {
			entries[a.Keys().ValueStr(int(j))] = plainValue(a.Items(), int(j), t.Element())
		}
		return entries
	case *array.List:
		items := []any{}
		for j, end := a.ValueOffsets(i); j < end; j++ {
			items = append(items, plainValue(a.ListValues(), int(j), t.Element()))
		}
		return items
	case *array.Decimal128:
		return new(big.Rat).SetFrac(a.Value(i).BigInt(), powerOfTen(t.Scale)).RatString()
	case *array.Float32:
		return float64(a.Value(i))
	case *array.Float64:
		return a.Value(i)
	}
	if t.Kind == column.JSON {
		return decode(values.ValueStr(i))
	}
	return values.ValueStr(i)
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// expected returns the plainValue of what encoding/json has read, if it fits.
func expected(value any, c column.Column) (want any, fits bool) {
	object, isObject := value.(map[string]any)
	items, isArray := value.([]any)
	fits = true
	inner := func(value any, c column.Column) any {
		want, ok := expected(value, c)
		fits = fits && ok
		return want
	}
	switch t := c.Type; {
	case value == nil:
		return nil, !c.Required
	case t.Kind == column.JSON:
		return value, true
	case t.Kind == column.Struct && isObject:
		fields := map[string]any{}
		for _, f := range t.Fields {
			fields[f.Name] = inner(object[f.Name], f)
		}
		return fields, fits
	case t.Kind == column.Map && isObject:
		entries := map[string]any{}
		for key, v := range object {
			entries[key] = inner(v, t.Fields[1])
		}
		return entries, fits
	case isArray && (t.Kind == column.List || t.Kind == column.Array && len(items) == t.Size):
		list := []any{}
		for _, v := range items {
			list = append(list, inner(v, column.Column{Type: t.Element(), Required: t.Kind == column.Array}))
		}
		return list, fits
	case isObject || isArray || t.Nested():
		return nil, false
	}
	return expectedScalar(fmt.Sprint(value), c.Type)
}

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
	floatBits  = map[column.Kind]int{column.Float: 32, column.Double: 64}
)

func expectedScalar(text string, t column.Type) (any, bool) {
	switch {
	case t.Kind == column.Varchar:
		return text, true
	case t.Kind == column.Boolean:
		return text, text == "true" || text == "false"
	case !jsonNumber.MatchString(text):
		return nil, false
	case floatBits[t.Kind] > 0:
		f, err := strconv.ParseFloat(text, floatBits[t.Kind])
		return f, err == nil
	}
	n, _ := new(big.Rat).SetString(text)
	scaled := new(big.Rat).Mul(n, new(big.Rat).SetInt(powerOfTen(t.Scale)))
	whole := scaled.Num()
	return n.RatString(), scaled.IsInt() && map[column.Kind]bool{
		column.TinyInt: whole.IsInt64() && whole.Int64() >= -128 && whole.Int64() <= 127,
		column.BigInt:  whole.IsInt64(),
		column.UBigInt: whole.IsUint64(),
		column.Decimal: whole.CmpAbs(powerOfTen(t.Precision)) < 0,
	}[t.Kind]
}

func lookUp(value any, c column.Column) any {
	var steps []column.Step
	for _, key := range c.Path {
		steps = append(steps, column.Step{Key: key})
	}
	for _, step := range append(steps, c.Steps...) {
		object, _ := value.(map[string]any)
		items, _ := value.([]any)
		if value = nil; step.Index == nil {
			value = object[step.Key]
		} else if *step.Index < len(items) {
			value = items[*step.Index]
		}
	}
	return value
}

func compareDeclared(t *testing.T, schema column.Schema, messages []string) {
	checker := Format{}.NewChecker(schema)
	for batch, err := range (Format{}).Batches(t.Context(), schema, fromMessage(schema), stream(messages)) {
		check.OK(t, err)
		marked := int64(0)
		for i, r := range appendRows(nil, batch) {
			about := fmt.Sprintf("%q as %s", messages[i], declaration(schema))
			check.Equal(t, "verdict on "+about, reasonOf(t, checker, messages[i]), r["_error"])
			extra, _ := decode(r["_extra"]).(map[string]any)
			message, isObject := decode(strings.TrimPrefix(messages[i], byteOrderMark)).(map[string]any)
			allFit := isObject
			for j, c := range schema.Fields {
				value := lookUp(message, c)
				want, fits := expected(value, c)
				if allFit = allFit && fits; !fits {
					want = nil
					check.Same(t, c.Name+" in _extra of "+about, extra[c.Name], value)
				}
				check.Same(t, c.Name+" of "+about, plainValue(batch.Column(j), i, c.Type), want)
				check.Equal(t, c.Name+" in _error of "+about, strings.Contains(r["_error"], c.Name), isObject && !fits)
			}
			if !allFit {
				marked++
			}
		}
		check.Equal(t, "misfits", column.Misfits(batch), marked)
	}
}

func TestDeclaredRowsAgreeWithEncodingJSON(t *testing.T) {
	forSeeds(t, 400, func(t *testing.T, g generator, messages []string) {
		schema := g.declaredSchema()
		compareDeclared(t, schema, messages)
		all, c := rowsOf(t, schema, messages...), schema.Fields[0]
		for i, r := range project(t, schema, []column.Column{c}, messages) {
			check.Equal(t, "the first column alone", r[c.Name], all[i][c.Name])
		}
	})
}

// The reference would take too long over a huge exponent, and has no words for numbers.
var beyondReference = regexp.MustCompile(`[eE][+-]?\d{4}|NaN|Infinity|` + tombstone)

func FuzzDeclaredRowsAgreeWithEncodingJSON(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(2, 2))}
	for seed := range uint64(20) {
		f.Add(seed, g.message(), g.message())
	}
	f.Fuzz(func(t *testing.T, seed uint64, first, second string) {
		if both := first + second; len(both) > 2000 || strings.Count(both, "[")+strings.Count(both, "{") > maxDepth || beyondReference.MatchString(both) {
			t.Skip()
		}
		compareDeclared(t, generator{rand.New(rand.NewPCG(seed, 0))}.declaredSchema(), []string{first, second})
	})
}

// cellsByPath collects the types of the columns, and the cells of one row that are not NULL.
func cellsByPath(cells map[string]any, parent []string, c column.Column, values arrow.Array, i int) {
	path := slices.Concat(parent, c.Path)
	if a, isStruct := values.(*array.Struct); isStruct {
		for j, f := range c.Type.Fields {
			if a.IsValid(i) {
				cellsByPath(cells, path, f, a.Field(j), i)
			}
		}
	} else if values.IsValid(i) {
		cells[fmt.Sprintf("%q %s", path, c.Type)] = plainValue(values, i, c.Type)
	}
}

// Flattened tables are compared with encoding/json, and so serve as the reference for nested ones.
func TestNestedRowsAgreeWithFlattenedOnes(t *testing.T) { forSeeds(t, 100, compareNestedWithFlattened) }

func compareNestedWithFlattened(t *testing.T, g generator, messages []string) {
	table := func(t *testing.T, schema column.Schema, messages []string) (rows []map[string]any) {
		for batch, err := range (Format{}).Batches(t.Context(), schema, fromMessage(schema), stream(messages)) {
			check.OK(t, err)
			for i, r := range appendRows(nil, batch) {
				extra, _ := decode(r["_extra"]).(map[string]any)
				var kept []string
				for value := range maps.Values(extra) {
					kept = append(kept, string(check.Must(json.Marshal(value))))
				}
				slices.Sort(kept)
				cells := map[string]any{"kept": kept, "marked": r["_error"] != ""}
				for j, c := range schema.Fields {
					cellsByPath(cells, nil, c, batch.Column(j), i)
				}
				rows = append(rows, cells)
			}
		}
		return rows
	}
	nested := column.Schema{Layout: column.Layout{Nested: true}}
	for some := range slices.Chunk(messages, 1+g.IntN(len(messages))) {
		// The schema goes through the catalog between write-outs.
		stored := check.Must(json.Marshal(infer(nested, some...)))
		nested = column.Schema{}
		check.OK(t, json.Unmarshal(stored, &nested))
	}
	want := table(t, infer(column.Schema{}, messages...), messages)
	for i, got := range table(t, nested, messages) {
		if !reflect.DeepEqual(got, want[i]) {
			t.Fatalf("message %q: got %v, want %v", messages[i], got, want[i])
		}
	}
}
