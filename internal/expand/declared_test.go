package expand

import (
	"errors"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func declare(columns string) column.Schema {
	return check.Must(column.NewSchema(column.Layout{}, columns))
}

func TestDeclaredScalars(t *testing.T) {
	const noon = "2031-05-06T12:00:00Z"
	for _, tc := range []struct {
		typ     string
		fits    map[string]string
		misfits []string
	}{
		{"BOOLEAN", map[string]string{"true": "true", `"false"`: "false"}, []string{"1", `"yes"`, "{}"}},
		{"TINYINT", map[string]string{"-128": "-128"}, []string{"128"}},
		{"BIGINT", map[string]string{`"42"`: "42", "42.0": "42", "4.2e1": "42", "0e999999999999": "0", "-9223372036854775808": "-9223372036854775808"},
			[]string{"9223372036854775808", "1.5", `"007"`, `""`, `"-"`, `"1."`, "true", "[]", "1e999999999999"}},
		{"UBIGINT", map[string]string{"18446744073709551615": "18446744073709551615"}, []string{"-1", "18446744073709551616"}},
		{"DECIMAL(5,2)", map[string]string{"-999.99": "-999.99", `"1.500"`: "1.5", "25e-2": "0.25"}, []string{"1000", "0.001"}},
		{"FLOAT", map[string]string{"0.1": "0.1", `"-Infinity"`: "-Inf"}, []string{"1e39", `"inf"`}},
		{"DOUBLE", map[string]string{`"NaN"`: "NaN", "36028797018963969": "3.602879701896397e+16"}, []string{"1e999", "false"}},
		{"VARCHAR", map[string]string{"1.50": "1.50", `"\u0041"`: "A"}, []string{"{}", "[1]"}},
		{"JSON", map[string]string{`{"a": [1]}`: `{"a": [1]}`, `"x"`: `"x"`, "[]": "[]"}, nil},
		{"BLOB", map[string]string{`"/w=="`: "/w==", `"_w"`: "/w=="}, []string{`"a b"`, "1234"}},
		{"UUID", map[string]string{`"00000000-0000-0000-0000-0000000000FF"`: "AAAAAAAAAAAAAAAAAAAA/w=="}, []string{`"00000000-0000"`}},
		{"DATE", map[string]string{`"2031-05-06"`: "2031-05-06", "-1": "1969-12-31", "1935792000000": "2031-05-06"},
			[]string{`"2031-02-29"`, `"` + noon + `"`, "20310506", `"20310506"`, "0.5"}},
		{"TIME", map[string]string{`"12:30"`: "12:30:00.000000", `"23:59:59.0000019"`: "23:59:59.000001"}, []string{`"24:00:01"`, `"12:00:00Z"`, "5"}},
		{"TIME UNIT ms", map[string]string{"1500": "00:00:01.500000"}, []string{"-1"}},
		{"TIMESTAMPTZ", map[string]string{
			`"2031-05-06T14:00:00+0200"`: noon, `"2031-05-06 07:00:00-05"`: noon, `"2031-05-06"`: "2031-05-06T00:00:00Z", `"1935835200"`: noon,
			"1935835200": noon, "1935835200000": noon, "1935835200000000": noon, "1935835200000000000": noon, "1935835200.25": "2031-05-06T12:00:00.25Z",
		}, []string{`"soon"`, `"20310506"`, "1e30"}},
		{"TIMESTAMPTZ UNIT ms", map[string]string{"1500": "1970-01-01T00:00:01.5Z"}, nil},
		{"TIMESTAMP_NS", map[string]string{`"2031-05-06T12:00:00.123456789Z"`: "2031-05-06T12:00:00.123456789", "1935835200123456789": "2031-05-06T12:00:00.123456789"},
			[]string{`"2300-01-01"`}},
	} {
		t.Run(tc.typ, func(t *testing.T) {
			schema := declare("v " + tc.typ)
			for value, want := range tc.fits {
				check.Same(t, value, rowsOf(t, schema, each(value)...), []row{{"v": want}})
			}
			for _, value := range tc.misfits {
				check.Same(t, value, rowsOf(t, schema, each(value)...), []row{misfit("v", value)})
			}
		})
	}
}

func TestDeclaredColumns(t *testing.T) {
	for _, tc := range []struct {
		name, columns, message string
		want                   row
	}{
		{"other fields are left out", "a INT", `{"z":{"y":[1]},"a":1,"A":2}`, row{"a": "1"}},
		{"a name may be flattened", "u__id INT, v__id INT", `{"u":{"id":1},"v":{"id":2},"v__id":3}`, row{"u__id": "1", "v__id": "3"}},
		{"paths may overlap and index", `u JSON, id INT PATH '$.u.id', sku TEXT PATH '$.u."a b"[1].sku', none INT PATH '$.u.id[0]'`,
			`{"u":{"id":1,"a b":[{},{"sku":"x"}]}}`, row{"u": `{"id":1,"a b":[{},{"sku":"x"}]}`, "id": "1", "sku": "x"}},
		{"a repeated key hides what was under it", "id INT PATH '$.u.id'", `{"u":{"id":1},"u":{}}`, row{}},
		{"no message fills an extra column", "a INT, note TEXT EXTRA", `{"note":"x"}`, row{}},
		{"a map keeps the last of a key", "m MAP(INT, TEXT)", `{"m":{"1":"a","2":null,"1":"b"}}`, row{"m": `[{"key":1,"value":"b"},{"key":2,"value":null}]`}},
		{"a fault is placed", "l STRUCT(n INT)[], m MAP(TEXT, INT)", `{"l":[{},{"n":"x"}],"m":{"k":[]}}`,
			row{"_extra": `{"l":[{},{"n":"x"}],"m":{"k":[]}}`, "_error": `does not fit its column: l[1].n, m["k"]`}},
		{"an embedding has its size and no nulls", "a FLOAT[2], b FLOAT[2], c FLOAT[2]", `{"a":[1,0.5],"b":[1],"c":[1,null]}`,
			row{"a": "[1,0.5]", "_extra": `{"b":[1],"c":[1,null]}`, "_error": "does not fit its column: b, c[1]"}},
		{"what is required", "a INT NOT NULL, b INT NOT NULL, s STRUCT(n INT NOT NULL)", `{"b":"x","s":{}}`,
			row{"_extra": `{"b":"x","s":{}}`, "_error": "does not fit its column: b; is required but missing: a, s.n"}},
		{"null is missing", "a INT NOT NULL", `{"a":null}`, row{"_error": "is required but missing: a"}},
		{"a tombstone lacks nothing", "a INT NOT NULL", tombstone, row{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			schema := declare(tc.columns)
			check.Same(t, "schema", infer(schema, tc.message), schema)
			check.Same(t, "rows", rowsOf(t, schema, tc.message), []row{tc.want})
		})
	}
}

func TestLayouts(t *testing.T) {
	messages := []string{`{"u":{"id":1,"ID":"x"},"v":2}`, `{"u":{"id":0.5,"at":{"z":[1]}},"v":{"w":true}}`, `{"u":{"id":"no"}}`, `{}`}
	flat := infer(column.Schema{Layout: column.Layout{Delimiter: "."}}, messages...)
	check.Equal(t, "flat", declaration(flat), "u.id DOUBLE, u.ID_2 VARCHAR, v BIGINT, u.at.z BIGINT[], v.w BOOLEAN")

	nested := infer(column.Schema{Layout: column.Layout{Nested: true}}, messages...)
	check.Equal(t, "nested", declaration(nested), `u STRUCT("id" DOUBLE, "ID_2" VARCHAR, "at" STRUCT("z" BIGINT[])), v BIGINT, v_2 STRUCT("w" BOOLEAN)`)
	check.Same(t, "rows", rowsOf(t, nested, messages[2:]...), []row{
		{"u": `{"ID_2":null,"at":null,"id":null}`, "_extra": `{"u.id":"no"}`, "_error": "does not fit its column: u.id"}, {},
	})
}

func TestEditsToAnInferredTable(t *testing.T) {
	schema := infer(column.Schema{}, `{"gone":1,"n":1,"kept":1}`)
	schema = check.Must(schema.Drop("gone"))
	schema = check.Must(schema.Retype("n", column.Type{Kind: column.Integer}))
	schema = check.Must(schema.Add(check.Must(column.ParseColumns("o JSON, copy TEXT PATH '$.kept'"))...))

	message := `{"gone":2,"n":0.5,"kept":3,"o":{"x":1},"new":true}`
	schema = infer(schema, message)
	check.Equal(t, "columns", declaration(schema), "n INTEGER, kept BIGINT, o JSON, copy VARCHAR, new BOOLEAN")
	check.Same(t, "rows", rowsOf(t, schema, message), []row{
		{"kept": "3", "o": `{"x":1}`, "copy": "3", "new": "true", "_extra": `{"n":0.5}`, "_error": "does not fit its column: n"},
	})
}

// reasonOf returns why a checker refuses a message, or nothing.
func reasonOf(t testing.TB, c *Checker, message string) string {
	t.Helper()
	err := c.Check(t.Context(), &column.Message{Value: valueOf(message)})
	if misfit, refused := errors.AsType[*MisfitError](err); refused {
		return misfit.Reason
	}
	check.OK(t, err)
	return ""
}

func TestACheckerLearnsOnlyFromWhatItPasses(t *testing.T) {
	c := Format{}.NewChecker(column.Schema{})
	for _, step := range [][2]string{
		{`{"a":1}`, ""},
		{`{"a":"x","b":1}`, "does not fit its column: a"},
		{`{"a":0.5,"b":true}`, ""},
		{`[]`, errNotObject.Error()},
		{tombstone, ""},
	} {
		check.Equal(t, step[0], reasonOf(t, c, step[0]), step[1])
	}
}

func TestAListOfEmptyObjectsIsBounded(t *testing.T) {
	wide := strings.Trim(object(900, "f%d BOOL"), "{}")
	message := `{"l":[` + strings.Repeat("{},", 1_000_000) + `{}]}`
	check.Equal(t, "reason", reasonOf(t, Format{}.NewChecker(declare("l STRUCT("+wide+")[]")), message), "does not fit its column: l")
}
