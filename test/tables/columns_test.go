package tables

import (
	"fmt"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/wire"
)

func declaredColumns(t *trial) {
	t.create("@", wire.TableSpec{Delimiter: ".", Columns: `id BIGINT NOT NULL, "user.city" VARCHAR, sku VARCHAR PATH '$.items[0].sku',
		items STRUCT(sku VARCHAR, price DECIMAL(9,2))[], tags MAP(VARCHAR, INTEGER), placed TIMESTAMPTZ UNIT ms, note VARCHAR EXTRA`})
	t.produce(`{"id":"7","user":{"city":"Oslo"},"items":[{"sku":"a","price":1.5}],"tags":{"x":1},"placed":1000,"note":"no","other":1}`,
		`{"items":[{"sku":"b","price":"dear"}]}`)
	t.expectAlways(`SELECT id, "user.city", sku, items, tags, placed, note, _extra FROM @ ORDER BY _offset`,
		`7,"Oslo","a",[{"sku":"a","price":1.50}],{"x":1},"1970-01-01T00:00:01Z",null,null `+
			`null,null,"b",null,null,null,null,{"items":[{"sku":"b","price":"dear"}]}`)
	t.expect("SELECT _error LIKE '%items[0].price%' AND _error LIKE '%id%' FROM @ WHERE _offset = 1", "true")
}

func nestedColumnsGrow(t *trial) {
	t.create("@", wire.TableSpec{Nested: true, SortBy: []string{"n"}})
	const query = "SELECT u FROM @ ORDER BY n"
	for i, each := range [][2]string{
		{`{"id":1}`, `{"id":1}`},
		{`{"name":"b"}`, `{"id":1,"name":null} {"id":null,"name":"b"}`},
		{`{"id":0.5}`, `{"id":1,"name":null} {"id":null,"name":"b"} {"id":0.5,"name":null}`},
	} {
		t.produce(fmt.Sprintf(`{"n":%d,"u":%s}`, i, each[0]))
		t.expect(query, each[1])
	}
	t.produce(`{"n":3,"u":{"at":{"x":[1]}}}`, `{"n":4}`)
	const want = `{"id":1,"name":null,"at":null} {"id":null,"name":"b","at":null} {"id":0.5,"name":null,"at":null} {"id":null,"name":null,"at":{"x":[1]}} null`
	t.expect(query, want)
	t.await("the files are merged", func(got wire.Table) bool { return got.Files == 1 })
	t.expect(query, want)
	t.expect("SELECT count(_error) FROM @", "0")
}

func columnsChangeWhileRunning(t *trial) {
	t.create("@", wire.TableSpec{Columns: "a VARCHAR, b BIGINT"})
	t.produce(`{"a":"1","b":2,"c":3}`, `{"a":"one","b":2,"c":3}`)
	t.alter(wire.TableAlteration{Retype: "a BIGINT", Drop: []string{"b"}, Add: "b VARCHAR, c DOUBLE"})
	t.produce(`{"a":4,"b":"five","c":6.5}`)
	const query, want = "SELECT a, b, c, _extra, _error IS NULL FROM @ ORDER BY _offset", `1,null,null,null,true null,null,null,{"a":"one"},false 4,"five",6.5,null,true`
	t.expectAlways(query, want)
	t.await("old files are rewritten", func(got wire.Table) bool { return got.Outdated == 0 && got.Misfits == 1 })
	t.expect(query, want)

	t.alter(wire.TableAlteration{Require: []string{"c"}})
	t.produce(`{"a":5}`)
	t.expect("SELECT _error FROM @ WHERE a = 5", `"is required but missing: c"`)
	t.act(client.RebuildTable)
	t.expect("SELECT b, c FROM @ WHERE a = 1", `"2",3`)
}

// retypingKeepsEveryValue wants each value in its column or, where that is NULL, in _extra.
func retypingKeepsEveryValue(t *trial) {
	cases := []struct{ from, value, to, want string }{
		{"BIGINT", "300", "TINYINT", "null"},
		{"BIGINT", "9007199254740993", "DOUBLE", "null"},
		{"BIGINT", "7", "VARCHAR", `"7"`},
		{"BIGINT", "7", "BOOLEAN", "null"},
		{"BIGINT", "1500000000123", "TIMESTAMPTZ", `"2017-07-14T02:40:00.123Z"`},
		{"BIGINT", "1500", "TIMESTAMPTZ UNIT ms", `"1970-01-01T00:00:01.5Z"`},
		{"BIGINT", "1500000000123", "TIMESTAMP UNIT s", "null"},
		{"BLOB", `"AP8="`, "VARCHAR", `"AP8="`},
		{"DOUBLE", "1.5", "BIGINT", "null"},
		{"DOUBLE", "1.25", "DECIMAL(9,2)", "1.25"},
		{"DOUBLE", "0.125", "DECIMAL(9,2)", "null"},
		{"DOUBLE", "1e300", "FLOAT", "null"},
		{"VARCHAR", `"1.5"`, "BIGINT", "null"},
		{"VARCHAR", `"9007199254740993.4"`, "BIGINT", "null"},
		{"VARCHAR", `"2031-05-06T12:00:00+02:00"`, "TIMESTAMPTZ", `"2031-05-06T10:00:00Z"`},
		{"VARCHAR", `"2031-05-06T12:00:00+02:00"`, "TIMESTAMP", `"2031-05-06T10:00:00Z"`},
		{"VARCHAR", `"2031-05-06T12:00:00Z"`, "DATE", "null"},
		{"VARCHAR", `"2031-05-06"`, "DATE", `"2031-05-06"`},
		{"VARCHAR", `"aGk="`, "BLOB", `"hi"`},
		{"VARCHAR", `"text"`, "JSON", `"text"`},
		{"JSON", `"text"`, "VARCHAR", `"text"`},
		{"JSON", `{"x":1}`, "STRUCT(x BIGINT)", `{"x":1}`},
		{"JSON", `{"x":null,"y":[1]}`, "BIGINT", "null"},
		{"JSON", `[1.5]`, "BIGINT[]", "null"},
		{"TIMESTAMPTZ", `"2031-05-06 12:00:00+00"`, "DATE", "null"},
		{"DOUBLE[]", "[0.1,2]", "FLOAT[2]", "[0.1,2]"},
		{"DOUBLE[]", "[1.5,2.5,3.5]", "FLOAT[2]", "null"},
		{"BIGINT[]", "[1,null]", "DOUBLE[]", "[1,null]"},
	}
	var columns, retyped, message string
	for i, c := range cases {
		columns, retyped = columns+fmt.Sprintf(",c%d %s", i, c.from), retyped+fmt.Sprintf(",c%d %s", i, c.to)
		message += fmt.Sprintf(`,"c%d":%s`, i, c.value)
	}
	t.create("@", wire.TableSpec{Columns: "early BIGINT" + columns})
	t.produce(`{"early":[1.50, null]` + message + "}")
	t.alter(wire.TableAlteration{Retype: retyped[1:]})
	compare := func() {
		var all, want string
		for i, c := range cases {
			kept := "null"
			if c.want == "null" {
				kept = c.value
			}
			all += fmt.Sprintf(", 'c%d', c%[1]d, coalesce(json(_extra->'c%[1]d'), 'null')", i)
			want += fmt.Sprintf(`,"c%d",%s,%s`, i, c.want, kept)
		}
		t.expect("SELECT "+all[1:]+" FROM @", want[1:])
		t.expect(`SELECT _extra LIKE '%"early":[1.50, null]%' FROM @`, "true")
	}
	compare()
	t.await("the file is rewritten", func(got wire.Table) bool { return got.Outdated == 0 })
	compare()
}

func nearestNeighbours(t *trial) {
	t.create("@", wire.TableSpec{Columns: "id BIGINT, v FLOAT[3]", SortBy: []string{"id"}})
	t.produceEach(3000, func(i int) string { return fmt.Sprintf(`{"id":%d,"v":[%[1]d,1,0.5]}`, i) })
	t.writeOut("@")
	t.produce(`{"id":-1,"v":[1200.25,1,0.5]}`, `{"id":-2,"v":[1200,1]}`, `{"id":-3}`)
	t.expectAlways("SELECT id, v FROM @ ORDER BY array_distance(v, [1200.2, 1, 0.5]::FLOAT[3]) LIMIT 3", "-1,[1200.25,1,0.5] 1200,[1200,1,0.5] 1201,[1201,1,0.5]")
	t.expect("SELECT id, _extra FROM @ WHERE v IS NULL ORDER BY id", `-3,null -2,{"v":[1200,1]}`)
	t.expect("UPDATE @ SET v = [0, 0, 9] WHERE id = -3", "1")
	t.expect("SELECT id FROM @ ORDER BY array_cosine_distance(v, [0, 0, 1]::FLOAT[3]) LIMIT 1", "-3")
	t.expectRefusal("UPDATE @ SET v = [1, 2] WHERE id = -3", "length")
	t.expectRefusal("UPDATE @ SET v = [1, 2, NULL] WHERE id = -3", "NULL")
}
