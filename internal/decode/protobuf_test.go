package decode

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/check"
)

func message(body string) string {
	imports := strings.Fields(`google/protobuf/timestamp google/protobuf/duration google/protobuf/wrappers google/protobuf/struct
		google/protobuf/empty google/protobuf/any google/type/date google/type/timeofday confluent/meta confluent/type/decimal`)
	return `syntax = "proto3"; package p; import "` + strings.Join(imports, `.proto"; import "`) + `.proto"; ` +
		`message M { enum E { ZERO = 0; ONE = 1; } message P { int32 x = 1; int32 y = 2; } ` + body + ` }`
}

func blank(d *Decoder) *dynamicpb.Message {
	return dynamicpb.NewMessage(d.bare.(*protoCodec).chosen.descriptor)
}

// encode has Google's library encode a message that is given in its text format.
func encode(t testing.TB, d *Decoder, text string) []byte {
	t.Helper()
	m := blank(d)
	check.OK(t, prototext.Unmarshal([]byte(text), m))
	return check.Must(proto.MarshalOptions{Deterministic: true}.Marshal(m))
}

func TestProtobufTypes(t *testing.T) {
	for _, tc := range []struct{ fields, value, json, sql string }{
		{`int32 a = 1; string b = 2; bool c = 3; E d = 4; double e = 5; bytes f = 6; repeated P g = 7; map<string, E> h = 800;`, ``,
			`"a":0,"b":"","c":false,"d":"ZERO","e":0,"f":"","g":[],"h":{}`,
			`a INTEGER, b VARCHAR, c BOOLEAN, d VARCHAR, e DOUBLE, f BLOB, g STRUCT(x INTEGER, y INTEGER)[], h MAP(VARCHAR, VARCHAR)`},
		{`optional int32 a = 1; optional int32 b = 2; P c = 3;`, `b: 0`, `"b":0`, `a INTEGER, b INTEGER, c STRUCT(x INTEGER, y INTEGER)`},
		{`uint64 a = 1; fixed64 b = 2; uint32 c = 3;`, `a: 18446744073709551615 b: 18446744073709551614 c: 4294967295`,
			`"a":18446744073709551615,"b":18446744073709551614,"c":4294967295`, `a UBIGINT, b UBIGINT, c BIGINT`},
		{`int32 a = 1; sint32 b = 2; sint64 c = 3; sfixed32 d = 4; sfixed64 e = 5; float f = 6;`, `a: -1 b: -2 c: -3 d: -4 e: -5 f: nan`,
			`"a":-1,"b":-2,"c":-3,"d":-4,"e":-5,"f":"NaN"`, `a INTEGER, b INTEGER, c BIGINT, d INTEGER, e BIGINT, f FLOAT`},
		{`repeated E a = 1; repeated float b = 2 [packed = false];`, `a: [ONE, 7] b: [0.1, 2]`, `"a":["ONE","7"],"b":[0.1,2]`, `a VARCHAR[], b FLOAT[]`},
		{`oneof o { int32 a = 1; google.protobuf.Empty b = 2; }`, `b {}`, `"b":{}`, `a INTEGER, b JSON`},
		{`map<sint64, P> a = 1;`, `a { key: -7 value { x: 1 } }`, `"a":{"-7":{"x":1,"y":0}}`, `a MAP(BIGINT, STRUCT(x INTEGER, y INTEGER))`},
		{`repeated M a = 1;`, `a { a {} }`, `"a":[{"a":[{"a":[]}]}]`, `a JSON[]`},
		{`google.protobuf.Timestamp a = 1; google.protobuf.Duration b = 2;`, `a { seconds: 1 nanos: 500 } b { nanos: -5 }`,
			`"a":"1970-01-01T00:00:01.0000005Z","b":-0.000000005`, `a TIMESTAMPTZ, b DECIMAL(21,9)`},
		{`google.protobuf.UInt64Value a = 1; google.protobuf.StringValue b = 2;`, `a {}`, `"a":0`, `a UBIGINT, b VARCHAR`},
		{`google.protobuf.Struct a = 1;`, `a { fields { key: "k" value { list_value { values { null_value: NULL_VALUE } values { bool_value: true } } } } }`,
			`"a":{"k":[null,true]}`, `a JSON`},
		{`google.protobuf.Any a = 1;`, `a { type_url: "t" value: "x" }`, `"a":{"type_url":"t","value":"eA=="}`, `a STRUCT(type_url VARCHAR, value BLOB)`},
		{`google.type.Date a = 1; google.type.TimeOfDay b = 2;`, `a { year: 2031 month: 5 day: 6 } b { hours: 7 }`,
			`"a":"2031-05-06","b":"07:00:00.000000000"`, `a DATE, b TIME`},
		{`confluent.type.Decimal a = 1 [(confluent.field_meta) = { params: [{key: "precision", value: "9"}, {key: "scale", value: "2"}] }]; confluent.type.Decimal b = 2;`,
			`a { value: "\xff" scale: 2 } b { value: "\x05" scale: -2 }`, `"a":"-0.01","b":"500"`, `a DECIMAL(9,2), b VARCHAR`},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			d := fromFile(t, Protobuf, message(tc.fields))
			text, columns := decoded(t, d, encode(t, d, tc.value))
			check.Equal(t, "JSON", text, "{"+tc.json+"}")
			check.Equal(t, "columns", columns, tc.sql)
		})
	}
}

func TestProto2(t *testing.T) {
	d := fromFile(t, Protobuf, `message M { optional int32 a = 1 [default = 5]; repeated group G = 2 { required string b = 3; } }`)
	text, _ := decoded(t, d, encode(t, d, `G { b: "x" } G { b: "y" }`))
	check.Equal(t, "JSON", text, `{"g":[{"b":"x"},{"b":"y"}]}`)
}

func TestFieldsThatTheSchemaLacksAreKept(t *testing.T) {
	newer := fromFile(t, Protobuf, message(`int32 a = 1; int32 b = 2; string c = 3;`))
	text, _ := decoded(t, fromFile(t, Protobuf, message(`int32 a = 1; string b = 2;`)), encode(t, newer, `a: 1 b: 2 c: "x"`))
	check.Equal(t, "JSON", text, `{"a":1,"b":"","_unknown":"EAIaAXg="}`)
}

// Protobuf defines messages laid end to end as one, merged.
func TestPiecesMergeAsInGooglesLibrary(t *testing.T) {
	d := fromFile(t, Protobuf, message(`int32 a = 1; P p = 2; repeated int32 r = 3; oneof o { P first = 4; string second = 5; } M m = 6; repeated P ps = 7;`))
	pieces := [][]byte{{3 << 3, 9}} // a packed field, unpacked
	for _, text := range []string{`a: 1`, `a: 2`, `p { x: 1 }`, `p { y: 2 }`, `r: [1, 2]`, `first { x: 1 }`, `first { y: 1 }`, `second: "s"`, `m { r: 3 }`, `m { p { x: 3 } }`, `ps { x: 1 }`, `ps {}`} {
		pieces = append(pieces, encode(t, d, text))
	}
	rapid.Check(t, func(rt *rapid.T) {
		joined, merged := slices.Concat(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(rt, "pieces")...), blank(d)
		check.OK(t, proto.Unmarshal(joined, merged))
		got, _ := decoded(t, d, joined)
		if want, _ := decoded(t, d, check.Must(proto.Marshal(merged))); got != want {
			rt.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestDamagedProtobufIsRefused(t *testing.T) {
	d := fromFile(t, Protobuf, message(`M m = 1; string s = 2; repeated fixed32 r = 3; repeated google.protobuf.Empty e = 4;`))
	var deep []byte
	for range 1000 {
		deep = protowire.AppendBytes([]byte{1<<3 | 2}, deep)
	}
	refused(t, d, deep, "nested over 128")
	refused(t, d, []byte{2<<3 | 2, 0xff, 0xff, 0xff, 0x7f}, "not valid Protobuf")
	refused(t, d, []byte{2<<3 | 2, 1, 0xff}, "field s: a string is not UTF-8")
	refused(t, d, []byte{3<<3 | 2, 3, 0, 0, 0}, "not valid Protobuf")
	refused(t, d, bytes.Repeat([]byte{9<<3 | 3}, 1<<20), "not valid Protobuf")
	refused(t, d, bytes.Repeat([]byte{4<<3 | 2, 0}, 3<<20), "too large")
	refused(t, d, make([]byte, maxBytes+1), "over 16 MB")
}

func TestAFileOfSeveralMessagesNeedsAName(t *testing.T) {
	const text = `syntax = "proto3"; package p; message A {} message B { message C { int32 x = 1; } }`
	for name, want := range map[string]string{"": "name one: p.A, p.B", "D": "no message D"} {
		if _, err := New(Config{Format: Protobuf, Schema: text, Message: name}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", name, err)
		}
	}
	for _, name := range []string{"B.C", "p.B.C", ".p.B.C"} {
		_, columns := decoded(t, check.Must(New(Config{Format: Protobuf, Schema: text, Message: name})), []byte{})
		check.Equal(t, name, columns, "x INTEGER")
	}
}

var protoOrder = message(`int64 id = 1; string customer = 2; optional string note = 3; google.protobuf.Timestamp at = 4; confluent.type.Decimal total = 5;
	E status = 6; message Line { string sku = 1; double price = 2; } repeated Line lines = 7; map<string, string> tags = 8;
	oneof origin { M replaces = 9; google.protobuf.Value other = 10; google.protobuf.Duration after = 11; } repeated sint32 sizes = 12;`)

const aProtoOrder = `id: 123456789 customer: "customer-0012345" note: "Leave it at the back door, behind the green gate" at { seconds: 1900000000 }
	total { value: "\x07\xcf" scale: 2 } status: ONE lines { sku: "SKU-000123" price: 12.5 } lines { sku: "SKU-000456" price: 7.49 } tags { key: "channel" value: "web" }`

func FuzzProtobuf(f *testing.F) {
	d := fromFile(f, Protobuf, protoOrder)
	fuzz(f, d, encode(f, d, aProtoOrder))
}

func BenchmarkProtobuf(b *testing.B) {
	d := fromFile(b, Protobuf, protoOrder)
	benchmark(b, d, encode(b, d, aProtoOrder))
}
