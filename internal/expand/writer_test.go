package expand

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

var errUnreachable = errors.New("the registry cannot be reached")

// versions decodes messages that are the digit of a writer and then JSON.
type versions []*column.Writer

func (v versions) Decode(_ context.Context, dst, value []byte, _ []batch.Header) ([]byte, *column.Writer, error) {
	switch id := int(peek(value, 0) - '0'); {
	case peek(value, 0) == '?':
		return nil, nil, errUnreachable
	case id >= len(v):
		return nil, nil, fmt.Errorf("%w: it has no schema id", ErrUndecodable)
	default:
		return append(dst, value[1:]...), v[id], nil
	}
}

func writtenBy(declarations ...string) Format {
	var v versions
	for _, d := range declarations {
		v = append(v, &column.Writer{Fields: check.Must(column.ParseType("STRUCT(" + d + ")")).Fields})
	}
	return Format{Decoder: v}
}

func observe(t testing.TB, f Format, schema column.Schema, messages ...string) column.Schema {
	in := f.NewInferrer(schema)
	for _, m := range messages {
		check.OK(t, in.ObserveMessage(t.Context(), &column.Message{Key: []byte("k"), Value: valueOf(m)}))
	}
	check.Equal(t, "changed", in.Changed(), in.Schema().Version != schema.Version)
	return in.Schema()
}

// expandAll returns the table that messages make, one write-out for each.
func expandAll(t testing.TB, f Format, schema column.Schema, messages ...string) (_ column.Schema, rows []row) {
	t.Helper()
	atOnce := observe(t, f, schema, messages...)
	for _, m := range messages {
		next := observe(t, f, schema, m)
		for _, err := range f.Batches(t.Context(), schema, schema.Columns(), stream([]string{m})) {
			check.Equal(t, "unsettled", errors.Is(err, ErrUnsettled), next.Version != schema.Version)
		}
		schema = next
	}
	check.Equal(t, "columns from all at once", declaration(atOnce), declaration(schema))
	for batch, err := range f.Batches(t.Context(), schema, slices.Concat(fromMessage(schema), []column.Column{column.Deleted, column.Unchanged}), stream(messages)) {
		check.OK(t, err)
		rows = appendRows(rows, batch)
	}
	return schema, rows
}

func TestVersionsShareATable(t *testing.T) {
	f := writtenBy(
		"n INT, f FLOAT, d DECIMAL(4,2), u STRUCT(a TEXT), l STRUCT(x INT)[], b TEXT",
		"n BIGINT, f DOUBLE, d DECIMAL(4,3), u STRUCT(a TEXT, big UBIGINT), l STRUCT(x BIGINT, y BOOL)[], b BLOB, _key INT",
	)
	schema, rows := expandAll(t, f, column.Schema{},
		`0{"n":0,"f":0.5,"d":"12.25","u":null,"l":[{"x":1}],"b":"text"}`,
		`1{"n":5000000000,"f":null,"d":1.125,"u":{"a":"","big":18446744073709551615},"l":[],"b":"/w==","_key":1}`,
		`0{"n":1,"unknown":{"z":1}}`, "\xff", tombstone)
	check.Equal(t, "columns", declaration(schema),
		`n BIGINT, f DOUBLE, d DECIMAL(5,3), u__a VARCHAR, l STRUCT("x" BIGINT, "y" BOOLEAN)[], b VARCHAR, u__big UBIGINT, b_2 BLOB, _key_2 INTEGER`)
	check.Same(t, "rows", rows, []row{
		{"n": "0", "f": "0.5", "d": "12.25", "l": `[{"x":1,"y":null}]`, "b": "text"},
		{"n": "5000000000", "d": "1.125", "u__a": "", "u__big": "18446744073709551615", "l": "[]", "b_2": "/w==", "_key_2": "1"},
		{"n": "1", "_extra": `{"unknown":{"z":1}}`},
		{"_extra": `{"_value_base64":"/w=="}`, "_error": "the message cannot be decoded: it has no schema id"},
		{column.Deleted.Name: "true"},
	})
}

func TestWritersHeedLayoutAndEdits(t *testing.T) {
	f := writtenBy("u STRUCT(a INT), gone INT, n INT", "u STRUCT(b TEXT), gone BIGINT, n BIGINT")
	schema := observe(t, f, column.Schema{Layout: column.Layout{Nested: true}}, "0{}")
	schema = check.Must(check.Must(schema.Drop("gone")).Retype("n", column.Type{Kind: column.Varchar}))
	message := `1{"u":{"b":"x"},"gone":1,"n":2}`
	schema, rows := expandAll(t, f, schema, message)
	check.Equal(t, "columns", declaration(schema), `u STRUCT("a" INTEGER, "b" VARCHAR), n VARCHAR`)
	check.Same(t, "rows", rows, []row{{"u": `{"a":null,"b":"x"}`, "n": "2"}})

	_, rows = expandAll(t, f, declare("u__b TEXT"), message)
	check.Same(t, "declared rows", rows, []row{{"u__b": "x"}})
}

func TestAnUnreachableRegistryMarksNothing(t *testing.T) {
	f, m := writtenBy("a INT"), &column.Message{Value: []byte("?")}
	errs := []error{f.NewInferrer(column.Schema{}).ObserveMessage(t.Context(), m), f.NewChecker(column.Schema{}).Check(t.Context(), m)}
	for _, err := range f.Batches(t.Context(), column.Schema{}, column.Schema{}.Columns(), stream([]string{"?"})) {
		errs = append(errs, err)
	}
	check.Same(t, "errors", errs, []error{errUnreachable, errUnreachable, errUnreachable})
}

func TestAWriterThatStandsForBillionsOfFields(t *testing.T) {
	typ := column.Type{Kind: column.Integer}
	for range 60 {
		typ = column.StructOf(column.Column{Name: "a", Type: typ}, column.Column{Name: "b", Type: typ})
	}
	f := Format{Decoder: versions{{Fields: typ.Fields}}}
	for _, layout := range []column.Layout{{}, {Nested: true}} {
		schema, rows := expandAll(t, f, column.Schema{Layout: layout}, "0{}")
		check.Equal(t, "within the limit", schema.Room() >= 0, true)
		check.Same(t, "rows", rows, []row{{}})
	}
}

func TestHostileMessagesInEveryMode(t *testing.T) {
	wide := `{"a":` + object(50_000, `"k%d":1`) + `,` + object(50_000, `"f%d":1`)[1:]
	deep := strings.Repeat(`{"a":`, maxDepth+1) + "1" + strings.Repeat("}", maxDepth+1)
	deepest := deep[len(`{"a":`)*2 : len(deep)-2]
	for _, mode := range []struct {
		name, around string
		format       Format
		schema       column.Schema
	}{
		{"nested", "%s", Format{}, column.Schema{Layout: column.Layout{Nested: true}}},
		{"declared", "%s", Format{}, declare("a STRUCT(k7 INT), m MAP(TEXT, JSON) PATH '$.a'")},
		{"written", "0%s", writtenBy("a MAP(TEXT, JSON)"), column.Schema{}},
		{"Debezium", `{"op":"c","after":%s}`, Format{Debezium: true}, column.Schema{}},
	} {
		t.Run(mode.name, func(t *testing.T) {
			before := heapBytes()
			checker := mode.format.NewChecker(mode.schema)
			check.Equal(t, "too deep", reasonOf(t, checker, fmt.Sprintf(mode.around, deep)), errTooDeep.Error())
			check.Equal(t, "deep", reasonOf(t, checker, fmt.Sprintf(mode.around, deepest)), "")
			message := fmt.Sprintf(mode.around, wide)
			check.Equal(t, "wide", reasonOf(t, checker, message), "")

			schema := observe(t, mode.format, mode.schema, message)
			for batch, err := range mode.format.Batches(t.Context(), schema, schema.Columns(), stream([]string{message})) {
				check.OK(t, err)
				check.Equal(t, "misfits", column.Misfits(batch), 0)
				if held := heapBytes() - before; held > 8<<20+32*len(message) {
					t.Errorf("holding %d MB for a message of %d kB", held>>20, len(message)>>10)
				}
			}
		})
	}
}
