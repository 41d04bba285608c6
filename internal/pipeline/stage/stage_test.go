package stage

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

var testKeys = []crypt.Key{{ID: "old", Secret: bytes.Repeat([]byte{1}, 16)}, {ID: "new", Secret: bytes.Repeat([]byte{2}, 32)}}

// A rig is one worker's stages, without the engine.
type rig struct {
	works []engine.Work
	batch record.Batch
}

func newRig(t testing.TB, stages string, options ...func(*Setting)) *rig {
	t.Helper()
	file, top, err := spec.Parse("test.yaml", []byte("stages:\n"+stages))
	check.OK(t, err)
	setting := Setting{Keys: testKeys, Workers: 1}
	for _, option := range options {
		option(&setting)
	}
	plan := Build(top.Get("stages"), setting)
	t.Cleanup(plan.Close)
	check.OK(t, file.Err())
	r := new(rig)
	for _, s := range plan.Stages {
		r.works = append(r.works, s.NewWork())
	}
	return r
}

func (r *rig) fill(values [][]byte) {
	r.batch.Reset()
	for _, value := range values {
		r.batch.AppendCopy(&record.Record{Value: value})
	}
}

func (r *rig) work() []record.Record {
	for _, work := range r.works {
		work(&r.batch)
	}
	return r.batch.Records
}

func (r *rig) run(values ...[]byte) []record.Record {
	r.fill(values)
	return r.work()
}

// outcome says in a line what became of a record.
func (r *rig) outcome(out *record.Record) string {
	switch {
	case out.Err != nil:
		return "failed: " + out.Err.Error()
	case out.Dropped:
		return "dropped"
	}
	var text strings.Builder
	for _, route := range out.Routes {
		fmt.Fprintf(&text, "%s(%s) ", route.Topic, route.Rule)
	}
	if out.Key != nil {
		fmt.Fprintf(&text, "key=%s ", out.Key)
	}
	return text.String() + string(r.batch.Encoded(out))
}

// expect takes pairs of an input and its outcome. An outcome that ends in ... is a prefix.
func expect(t *testing.T, stages string, pairs ...string) {
	t.Helper()
	r := newRig(t, stages)
	for pair := range slices.Chunk(pairs, 2) {
		got := r.outcome(&r.run([]byte(pair[0]))[0])
		if prefix, isPrefix := strings.CutSuffix(pair[1], "..."); got != pair[1] && (!isPrefix || !strings.HasPrefix(got, prefix)) {
			t.Errorf("%q:\n got %s\nwant %s", pair[0], got, pair[1])
		}
	}
}

func TestJSONKeepsEverySpelling(t *testing.T) {
	expect(t, "- parse: json",
		"\ufeff"+` { "a" : 1.50 , "b":[1, {"c":"]}"}], "big":123456789012345678901234567890,"t":true,"n":null } `,
		`{"a":1.50,"b":[1, {"c":"]}"}],"big":123456789012345678901234567890,"t":true,"n":null}`,
		`{"k\u0065y":"\"\\\n\u00e5","key":"\u0001"}`, `{"key":"\u0001"}`,
		`{}`, `{}`,
		`{"a":1,}`, "failed: not JSON: at byte 8...",
		``, "failed: not JSON...",
		`[1]`, "failed: the JSON is not an object",
		"{\"a\":\"\xe5\"}", "failed: the text is not UTF-8")
	expect(t, "- parse: json\n- parse: {format: json, field: inner}",
		`{"a":1,"inner":"{\"b\":2}"}`, `{"a":1,"b":2}`,
		`{"a":1,"inner":{"a":3}}`, `{"a":3}`,
		`{"a":1}`, "failed: there is no field inner...")
}

func TestCSV(t *testing.T) {
	expect(t, "- parse: {format: csv, columns: [a, b, c]}",
		`1.50,"x, ""y""",`+"\r\n", `{"a":1.50,"b":"x, \"y\"","c":null}`,
		`007,"42","",,`, `{"a":"007","b":"42","c":""}`,
		"\ufeffA, b,c", "dropped",
		" , ,", "dropped",
		`x , "y", z`, `{"a":"x","b":"y","c":"z"}`,
		"c,b,a", "failed: this header has the columns in another order...",
		`1;2;3`, "failed: the row has 1 cell and needs 3, with ',' between them",
		`1,2,"3`, "failed: a quote is not closed...",
		`"1";"2";"3"`, "failed: cell 1 goes on after its closing quote...")
	expect(t, "- parse: {format: csv, columns: [a, b], delimiter: tab}", "1,5\t-2e3", `{"a":"1,5","b":-2e3}`)
}

func TestBinaryLayouts(t *testing.T) {
	expect(t, "- parse: {format: binary, layout: {a: int8, b: int24le, c: uint64be, pad: skip(1), d: float32be, e: text(4), f: bytes(2)}}",
		"\xff"+"\xfe\xff\xff"+"\xff\xff\xff\xff\xff\xff\xff\xff"+"?"+"\x3d\xcc\xcc\xcd"+"ok\x00\x00"+"\x00\x01",
		`{"a":-1,"b":-2,"c":18446744073709551615,"d":0.1,"e":"ok","f":"AAE="}`,
		"short", "failed: it has 5 bytes and the layout has 23")
	expect(t, "- parse: {format: binary, layout: {x: float64le}}", "\x00\x00\x00\x00\x00\x00\xf8\x7f", `{"x":"NaN"}`)
}

func TestHTTP(t *testing.T) {
	expect(t, "- parse: http\n- compute: {value: string(value)}",
		"HTTP/1.1 404 Not Found\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n3;x\r\ncde\r\n0\r\n\r\n", `{"value":"abcde","http_status":404}`,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\ncut", `{"value":"cut","http_status":200}`,
		"GET /a HTTP/1.0\r\nHOST: h\r\n\r\n", `{"value":"","http_method":"GET","http_path":"/a","http_host":"h"}`,
		"the middle of a body", `{"value":"the middle of a body"}`)
}

func TestExpressions(t *testing.T) {
	expect(t, "- parse: json\n- filter: count > 1\n- key: user.id\n- compute: {twice: count * 2, more: 'twice + $env[`a b`]', tags: 'map(tags, upper(#))'}\n- remove: [user, a b]",
		`{"count":2,"a b":0.5,"user":{"id":9007199254740993},"tags":["x"]}`, `key=9007199254740993 {"count":2,"tags":["X"],"twice":4,"more":4.5}`,
		`{"count":1}`, "dropped",
		`{"count":"many"}`, "failed: invalid operation: string > int...",
		`{}`, "failed: invalid operation: <nil> > int, at character 7; count is missing or null...")
	expect(t, "- filter: _value contains 'x'\n- compute: {size: let n = len(_value); n + 1}", "axe", `{"value":"axe","size":4}`, "no", "dropped")
	expect(t, "- parse: json\n- filter: a\n- keep: [b]", `{"a":true,"b":2}`, `{"b":2}`, `{"b":2}`, "dropped", `{"a":1}`, "failed: a is neither true nor false")
	expect(t, "- parse: json\n- key: id", `{"id":123456789012345678901234}`, `key=123456789012345678901234 {"id":123456789012345678901234}`)
	expect(t, "- parse: json\n- filter: id > 0", `{"id":18446744073709551615}`, "failed: invalid operation: json.Number > int, at character 4; id is too large...")
	expect(t, "- remove: [secret]", `{"secret":1}`, "failed: it has no fields...")
}

func TestTriageTellsBase64FromTextThatLooksLikeIt(t *testing.T) {
	r := newRig(t, "- parse: json\n- triage: {field: p, plain: plain, recovered: recovered, opaque: opaque}")
	for text, topic := range map[string]string{
		"/api/v2/customers/orders/history/2026/01":     "plain",
		"da39a3ee5e6b4b0d3255bfef95601890afd80709":     "plain",
		"47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=": "opaque",
	} {
		check.Equal(t, text, r.run([]byte(`{"p":"` + text + `"}`))[0].Routes[0].Topic, topic)
	}
}

func TestTombstonesPassThrough(t *testing.T) {
	r := newRig(t, "- parse: json\n- compute: {a: '1'}\n- keep: [a]\n- encrypt: {key: new, field: a}\n- compress\n- encrypt: new")
	out := &r.run(nil)[0]
	check.OK(t, out.Err)
	check.Same(t, "value", r.batch.Encoded(out), nil)
}
