package expand

import (
	"fmt"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

var debezium = Format{Debezium: true}

// withSchema wraps an event as Connect's JsonConverter does.
func withSchema(fields, event string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","field":"before","fields":[%[1]s]},`+
		`{"type":"struct","field":"after","fields":[%[1]s]},{"type":"string","field":"op"}]},"payload":%s}`, fields, event)
}

func TestChangeEvents(t *testing.T) {
	events := []string{
		`{"before":null,"after":{"id":1,"doc":"long","tags":["a"]},"source":{"db":"shop"},"op":"r"}`,
		`{"after":{"id":1,"doc":"__debezium_unavailable_value","tags":[ "__debezium_unavailable_value" ]},"op":"u"}`,
		`{"before":{"id":1,"doc":null},"after":null,"op":"d"}`,
		`{"before":null,"op":"d"}`,
		"null",
	}
	deleted := column.Deleted.Name
	want := []row{
		{"id": "1", "doc": "long", "tags": `["a"]`},
		{"id": "1", column.Unchanged.Name: `["doc","tags"]`},
		{"id": "1", deleted: "true"},
		{deleted: "true"},
		{deleted: "true"},
	}
	var wrapped []string
	for _, event := range events {
		wrapped = append(wrapped, withSchema(`{"type":"int32","field":"id"},{"type":"string","field":"doc"},{"type":"array","items":{"type":"string"},"field":"tags"}`, event))
	}
	for name, messages := range map[string][]string{"bare": events, "with schemas": wrapped, "mixed": {events[0], wrapped[1], events[2], wrapped[3], tombstone}} {
		for _, schema := range []column.Schema{{}, declare("id INT NOT NULL, doc TEXT NOT NULL, tags TEXT[]")} {
			_, rows := expandAll(t, debezium, schema, messages...)
			check.Same(t, name, rows, want)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for raw, want := range map[string]bool{
		"[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]": true,
		`{"__debezium_unavailable_value": "__debezium_unavailable_value"}`:                                        true,
		`["__debezium_unavailable_value","more"]`:                                                                 false,
		`"__debezium_unavailable_value "`:                                                                         false,
	} {
		check.Equal(t, raw, isPlaceholder(check.Must(scanMessage([]byte(raw)))), want)
	}
}

func TestWhatIsNoChangeIsMarked(t *testing.T) {
	checker := debezium.NewChecker(column.Schema{})
	for message, reason := range map[string]string{
		`{"id":1}`:                         errNotChange.Error(),
		`[1]`:                              errNotChange.Error(),
		`{"op":"t"}`:                       errTruncate.Error(),
		`{"op":"m"}`:                       `the change event's op is "m", which changes no row`,
		`{"op":"u","after":null}`:          `the change event has no object under "after"`,
		`{"schema":1,"payload":{"op":""}}`: `the change event's "schema" is not a Kafka Connect struct`,
		`{"op":"c"`:                        errTruncated.Error(),
	} {
		check.Equal(t, message, reasonOf(t, checker, message), reason)
	}
}

func TestConnectTypes(t *testing.T) {
	named := func(typ, name string) string { return fmt.Sprintf(`"type":%q,"name":%q`, typ, name) }
	decimal := func(parameters string) string {
		return named("bytes", connectDecimal) + `,"parameters":{` + parameters + `}`
	}
	for _, tc := range []struct{ schema, value, typ, want string }{
		{decimal(`"scale":"2","connect.decimal.precision":"10"`), `"B9E="`, "DECIMAL(10,2)", "20.01"},
		{decimal(`"scale":"3"`), `"/w=="`, "DECIMAL(38,3)", "-0.001"},
		{decimal(`"scale":"2"`), "20.01", "DECIMAL(38,2)", "20.01"},
		{decimal(`"scale":"1","connect.decimal.precision":"65"`), `"AIA="`, "VARCHAR", "12.8"},
		{named("struct", connectVariableDecimal), `{"scale":2,"value":"B9E="}`, "VARCHAR", "20.01"},
		{named("int32", "io.debezium.time.Date"), "-1", "DATE", "1969-12-31"},
		{named("int64", "io.debezium.time.MicroTime"), "3600000001", "TIME", "01:00:00.000001"},
		{named("int64", "io.debezium.time.MicroTime"), "-1", "TIME", ""},
		{named("int64", "io.debezium.time.Timestamp"), "-1", "TIMESTAMP", "1969-12-31T23:59:59.999"},
		{named("int64", "io.debezium.time.MicroTimestamp"), "9223372036825200000", "TIMESTAMP", ""},
		{named("int64", "io.debezium.time.NanoTimestamp"), "1", "TIMESTAMP_NS", "1970-01-01T00:00:00.000000001"},
		{named("string", connectZonedTimestamp), `"2031-05-06T14:00:00+02:00"`, "TIMESTAMPTZ", "2031-05-06T12:00:00Z"},
		{named("string", connectJSON), `"{\"a\": 1}"`, "JSON", `{"a": 1}`},
		{`"type":"array","items":{` + named("int32", "org.apache.kafka.connect.data.Date") + `}`, "[1,null]", "DATE[]", `["1970-01-02",null]`},
		{`"type":"map","keys":{"type":"string"},"values":{` + decimal(`"scale":"0"`) + `}`, `{"k":"AQ=="}`, "MAP(VARCHAR, DECIMAL(38,0))", `[{"key":"k","value":"1"}]`},
	} {
		schema, rows := expandAll(t, debezium, column.Schema{}, withSchema(`{"field":"v",`+tc.schema+`}`, `{"op":"c","after":{"v":`+tc.value+`}}`))
		check.Equal(t, tc.schema, declaration(schema), "v "+tc.typ)
		check.Equal(t, tc.schema, rows[0]["v"], tc.want)
		check.Equal(t, tc.schema+" is marked", rows[0]["_error"] != "", tc.want == "")
	}
}

func TestChangeEventsFromADecoder(t *testing.T) {
	source := column.StructOf(
		column.Column{Name: "at", Type: column.Type{Kind: column.BigInt, ConnectName: "io.debezium.time.MicroTimestamp"}},
		column.Column{Name: "price", Type: column.Type{Kind: column.Decimal, Precision: 6, Scale: 2, ConnectName: connectDecimal}},
		column.Column{Name: "image", Type: column.Type{Kind: column.Blob}},
	)
	f := Format{Debezium: true, Decoder: versions{{Fields: []column.Column{{Name: "before", Type: source}, {Name: "after", Type: source}}}}}
	schema, rows := expandAll(t, f, column.Schema{}, `0{"before":null,"after":{"at":1,"price":"1234","image":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="},"op":"u"}`)
	check.Equal(t, "columns", declaration(schema), "at TIMESTAMP, price DECIMAL(6,2), image BLOB")
	check.Same(t, "rows", rows, []row{{"at": "1970-01-01T00:00:00.000001", "price": "1234", column.Unchanged.Name: `["image"]`}})
}
