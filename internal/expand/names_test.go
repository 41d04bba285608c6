package expand

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func TestNames(t *testing.T) {
	runExamples(t, []example{
		{"objects are flattened and keys keep their spelling", []string{`{"Ship To":{"zip.code":{"Ü":1}}}`},
			"Ship To__zip.code__Ü BIGINT", []row{{"Ship To__zip.code__Ü": "1"}}},
		{"case does not tell names apart", []string{`{"sku":1,"SKU":2}`, `{"Sku":3,"sku_2":4}`},
			"sku BIGINT, SKU_2 BIGINT, Sku_3 BIGINT, sku_2_2 BIGINT", []row{{"sku": "1", "SKU_2": "2"}, {"Sku_3": "3", "sku_2_2": "4"}}},
		{"the table's own names are taken", []string{`{"_Extra":1,"_error":2,"_key":3,"_other":4}`},
			"_Extra_2 BIGINT, _error_2 BIGINT, _key_2 BIGINT, _other BIGINT", []row{{"_Extra_2": "1", "_error_2": "2", "_key_2": "3", "_other": "4"}}},
		{"an empty name gets a suffix", []string{`{"":1}`}, "_2 BIGINT", []row{{"_2": "1"}}},
		{"a NUL is replaced", []string{`{"a\u0000":1}`}, "a\uFFFD BIGINT", []row{{"a\uFFFD": "1"}}},
		{"of two paths with one name the shallower has it", []string{`{"a":{"b":1},"a__b":2}`},
			"a__b_2 BIGINT, a__b BIGINT", []row{{"a__b_2": "1", "a__b": "2"}}},
		{"unless the deeper had it already", []string{`{"a":{"b":1}}`, `{"a__b":2}`},
			"a__b BIGINT, a__b_2 BIGINT", []row{{"a__b": "1"}, {"a__b_2": "2"}}},
		{"a scalar and an object each have columns", each(`{"x":1}`, "2", `{"x":3}`),
			"v__x BIGINT, v BIGINT", []row{{"v__x": "1"}, {"v": "2"}, {"v__x": "3"}}},
		{"an escaped key is the same key", []string{`{"ab":1}`, `{"\u0061b" : 2}`}, "ab BIGINT", []row{{"ab": "1"}, {"ab": "2"}}},
		{"of a repeated key the last counts", []string{`{"a":"x","a":1}`, `{"a":2,"a":null}`, `{"o":{"p":1},"o":{"q":2}}`, `{"a":0.5,"o":{"q":3},"a":4,"o":{}}`},
			"a BIGINT, o__q BIGINT", []row{{"a": "1"}, {}, {"o__q": "2"}, {"a": "4"}}},
		{"misfits go by their columns' names and spare the rest", []string{`{"n":1,"N":2,"o":{"k":3},"ok":4}`, `{"N":"a","o":{"k":true},"ok":5}`},
			"n BIGINT, N_2 BIGINT, o__k BIGINT, ok BIGINT", []row{
				{"n": "1", "N_2": "2", "o__k": "3", "ok": "4"},
				{"ok": "5", "_extra": `{"N_2":"a","o__k":true}`, "_error": "does not fit its column: N_2, o__k"},
			}},
	})
}

func TestPathsAreListed(t *testing.T) {
	var paths []string
	for _, c := range infer(column.Schema{}, `{"a":{"b_1":1,"c.d":2,"":3}}`).Fields {
		paths = append(paths, c.JSONPath())
	}
	check.Same(t, "paths", paths, []string{"$.a.b_1", `$.a."c.d"`, `$.a.""`})
}

func TestWideningTakesANewFieldID(t *testing.T) {
	before := infer(column.Schema{}, `{"list":[1],"n":1,"same":1}`)
	after := infer(before, `{"n":0.5,"list":[0.5],"added":true}`)
	ids := func(s column.Schema) (ids []column.FieldID) {
		for _, c := range s.Fields {
			ids = append(ids, c.ID)
		}
		return ids
	}
	check.Same(t, "ids before", ids(before), []column.FieldID{8, 10, 11})
	check.Same(t, "ids after", ids(after), []column.FieldID{12, 14, 11, 15})
	check.Equal(t, "version", after.Version, before.Version+1)
	check.Same(t, "a schema that needs no change", infer(after, `{"n":2}`), after)
}

// object returns an object of count fields, each spelled by format from its number.
func object(count int, format string) string {
	fields := make([]string, count)
	for i := range fields {
		fields[i] = fmt.Sprintf(format, i)
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func TestKeysThatAreDataGoToExtra(t *testing.T) {
	messages := []string{`{"by":` + object(101, `"u%d":1`) + `}`, `{"by":{"u7":2,"new":{"x":3}},"later":4}`}
	schema := infer(column.Schema{}, messages...)
	check.Equal(t, "fields", len(schema.Fields), 101)
	rows := rowsOf(t, schema, messages...)
	check.Equal(t, "_extra", rows[0]["_extra"], `{"by__u100":1}`)
	check.Same(t, "second row", rows[1], row{"by__u7": "2", "later": "4", "_extra": `{"by__new":{"x":3}}`})
}

func TestAFullTableServesShallowerFieldsFirst(t *testing.T) {
	messages := []string{object(12, `"g%d":`+object(90, `"k%d":1`)), `{"top":2}`}
	schema := infer(column.Schema{}, messages...)
	check.Equal(t, "columns", len(schema.Columns()), maxColumns)
	rows := rowsOf(t, schema, messages...)
	check.Equal(t, "_error", rows[0]["_error"], "")
	check.Equal(t, "values in _extra", strings.Count(rows[0]["_extra"], ":1"), 12*90-(len(schema.Fields)-1))
	check.Same(t, "second row", rows[1], row{"top": "2"})

	check.Same(t, "schema after a new field", infer(schema, `{"more":3}`), schema)
	check.Same(t, "its row", rowsOf(t, schema, `{"more":3}`), []row{{"_extra": `{"more":3}`}})
}

func TestALongNameGoesToExtra(t *testing.T) {
	longest := strings.Repeat("k", maxNameBytes)
	runExamples(t, []example{{"one byte over", []string{`{"` + longest + `":1,"` + longest + `k":{"a":2}}`},
		longest + " BIGINT", []row{{longest: "1", "_extra": `{"` + longest + `k":{"a":2}}`}}}})
}
