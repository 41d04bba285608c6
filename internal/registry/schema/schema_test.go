package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func parse(t *testing.T, format Format, text string, imports ...Import) Schema {
	t.Helper()
	s, err := Parse(Source{format, text, imports})
	check.OK(t, err)
	return s
}

func record(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }
func proto3(body string) string   { return `syntax = "proto3"; package p; ` + body }
func message(body string) string  { return proto3(`message M { ` + body + ` }`) }
func closed(properties string) string {
	return `{"type":"object","additionalProperties":false,"properties":{` + properties + `}}`
}
func open(properties string) string { return `{"type":"object","properties":{` + properties + `}}` }

func TestCompatibility(t *testing.T) {
	const a, b, bWithDefault = `{"name":"a","type":"int"}`, `{"name":"b","type":"int"}`, `{"name":"b","type":"int","default":0}`
	const text, texts = `"a":{"type":"string"}`, `"a":{"type":"string"},"b":{"type":"string"}`
	tree := func(leaf string) string {
		return `{"type":"object","properties":{"v":{"type":"` + leaf + `"},"kids":{"type":"array","items":{"$ref":"#"}}}}`
	}
	for _, tc := range []struct {
		name              string
		format            Format
		old, next         string
		backward, forward bool
	}{
		{"a field with a default", FormatAvro, record(a), record(a + "," + bWithDefault), true, true},
		{"a field with none", FormatAvro, record(a), record(a + "," + b), false, true},
		{"a promotion", FormatAvro, `"int"`, `"long"`, true, false},
		{"another branch", FormatAvro, `["null","int"]`, `["null","int","string"]`, true, false},
		{"a field renamed with an alias", FormatAvro, record(a), record(`{"name":"z","aliases":["a"],"type":"int"}`), true, false},
		{"a map with a default", FormatAvro, record(a), record(a + `,{"name":"m","type":{"type":"map","values":"R"},"default":{}}`), true, true},
		{"a wider decimal", FormatAvro, `{"type":"bytes","logicalType":"decimal","precision":9}`, `{"type":"bytes","logicalType":"decimal","precision":12}`, true, true},
		{"a record renamed with an alias", FormatAvro, record(a), `["null",{"type":"record","name":"n.S","aliases":["R"],"fields":[]}]`, true, false},
		{"another size", FormatAvro, `{"type":"fixed","name":"F","size":1}`, `{"type":"fixed","name":"F","size":2}`, false, false},
		{"another symbol", FormatAvro, `{"type":"enum","name":"E","symbols":["A"]}`, `{"type":"enum","name":"E","symbols":["A","B"]}`, true, false},

		{"a field added and one renamed", FormatProtobuf, message(`int32 a = 1;`), message(`int64 z = 1; string b = 2;`), true, true},
		{"another encoding", FormatProtobuf, message(`int32 a = 1;`), message(`sint32 a = 1;`), false, false},
		{"a repeated string", FormatProtobuf, message(`string a = 1;`), message(`repeated bytes a = 1;`), true, true},
		{"a repeated number", FormatProtobuf, message(`int32 a = 1;`), message(`repeated int32 a = 1;`), false, false},
		{"optional", FormatProtobuf, message(`int32 a = 1; int32 b = 2;`), message(`optional int32 a = 1;`), true, true},
		{"another message", FormatProtobuf, message(``), message(``) + ` message N {}`, true, false},
		{"another package", FormatProtobuf, message(``), `syntax = "proto3"; package q; message M {}`, false, false},
		{"a map's values", FormatProtobuf, message(`map<string, int32> a = 1;`), message(`map<string, string> a = 1;`), false, false},
		{"a renamed map", FormatProtobuf, message(`map<string, M> a = 1;`), message(`map<string, M> b = 1;`), true, true},
		{"another member", FormatProtobuf, message(`oneof o { int32 a = 1; }`), message(`oneof o { int32 a = 1; int32 b = 2; }`), true, false},
		{"two fields joined", FormatProtobuf, message(`int32 a = 1; int32 b = 2;`), message(`oneof o { int32 a = 1; int32 b = 2; }`), false, true},
		{"a required field", FormatProtobuf, `message M {}`, `message M { required int32 a = 1; }`, false, false},

		{"a property in a closed object", FormatJSON, closed(text), closed(texts), true, false},
		{"a property in an open object", FormatJSON, open(text), open(texts), false, true},
		{"an object closed", FormatJSON, open(text), closed(text), false, true},
		{"a required property", FormatJSON, open(text), `{"type":"object","required":["a"],"properties":{` + text + `}}`, false, true},
		{"one with a default", FormatJSON, open(text), `{"type":"object","required":["a"],"properties":{"a":{"type":"string","default":""}}}`, true, true},
		{"a property under a pattern", FormatJSON, `{"patternProperties":{"^a":{"type":"string"}}}`, `{"patternProperties":{"^a":{"type":"string"}},"properties":{` + text + `}}`, true, true},
		{"a wider number, deep in a cycle", FormatJSON, tree("integer"), tree("number"), true, false},
		{"a higher maximum", FormatJSON, `{"type":"integer","maximum":5}`, `{"type":"integer","maximum":6}`, true, false},
		{"a divisor", FormatJSON, `{"multipleOf":10}`, `{"multipleOf":5}`, true, false},
		{"a pattern", FormatJSON, `{"type":"string"}`, `{"type":"string","pattern":"^a"}`, false, true},
		{"another value", FormatJSON, `{"enum":["a"]}`, `{"enum":["a",1]}`, true, false},
		{"null allowed", FormatJSON, `{"type":"string"}`, `{"oneOf":[{"type":"null"},{"type":"string"}]}`, true, false},
		{"a union spelled the other way", FormatJSON, `{"type":["null","string"]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`, true, true},
		{"a part dropped", FormatJSON, `{"allOf":[{"type":"string"},{"maxLength":3}]}`, `{"type":"string"}`, true, false},
		{"a longer tuple", FormatJSON, `{"type":"array","items":[true],"additionalItems":false}`, `{"type":"array","prefixItems":[true,true],"items":false}`, true, false},
		{"a description", FormatJSON, open(text), `{"description":"d","$ref":"#/$defs/o","$defs":{"o":` + open(text) + `}}`, true, true},
	} {
		t.Run(string(tc.format)+" "+tc.name, func(t *testing.T) {
			old, next := parse(t, tc.format, tc.old), parse(t, tc.format, tc.next)
			backward, forward := Problems(next, old), Problems(old, next)
			if len(backward) == 0 != tc.backward || len(forward) == 0 != tc.forward {
				t.Errorf("backward %q, forward %q", backward, forward)
			}
			check.Same(t, "problems with itself", len(Problems(next, parse(t, tc.format, tc.next))), 0)
		})
	}
}

func TestSpellingsOfOneSchema(t *testing.T) {
	for _, tc := range []struct {
		name          string
		format        Format
		a, b          string
		exact, normal bool
	}{
		{"names and primitives", FormatAvro, `{"type":"record","name":"R","namespace":"n","fields":[{"name":"a","type":{"type":"int"}},{"name":"r","type":["null","R"]}]}`,
			`{"name":"n.R", "type":"record", "fields":[{"type":"int","name":"a"},{"name":"r","type":["null","n.R"]}]}`, true, true},
		{"a doc", FormatAvro, record(``), `{"type":"record","name":"R","doc":"d","fields":[]}`, false, false},
		{"comments and scopes", FormatProtobuf, message(`M a_b = 1; // c` + "\n"), message(`.p.M   a_b=1;`), true, true},
		{"the order of fields", FormatProtobuf, message(`int32 a = 1; int32 b = 2;`), message(`int32 b = 2; int32 a = 1;`), false, true},
		{"the order of messages", FormatProtobuf, proto3(`message A {} message B {}`), proto3(`message B {} message A {}`), false, false},
		{"a map as Java sends it", FormatProtobuf, message(`map<string, int32> tags = 1;`),
			message(`repeated .p.M.TagsEntry tags = 1; message TagsEntry { option map_entry = true; string key = 1; int32 value = 2; }`), true, true},
		{"the order of keys", FormatJSON, `{"type":"string","title":"t"}`, `{"title":"t", "type":"string"}`, false, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			a, b := parse(t, tc.format, tc.a), parse(t, tc.format, tc.b)
			check.Equal(t, "canonical forms match", a.Canonical() == b.Canonical(), tc.exact)
			check.Equal(t, "normal forms match", a.Normal() == b.Normal(), tc.normal)
		})
	}
}

func TestProtobufSurvivesBothOfItsForms(t *testing.T) {
	first := parse(t, FormatProtobuf, proto3(`import "google/protobuf/timestamp.proto"; import "google/type/money.proto";
		import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "other.proto";
		message Z { map<string, o.Other> m = 1; optional google.protobuf.Timestamp at = 2; oneof o { google.type.Money cost = 3; }
		  confluent.type.Decimal d = 4 [(confluent.field_meta) = { params: [{key: "scale", value: "2"}] }]; }
		message A {}`), Import{"other.proto", `package o; message Other {}`}).(*Protobuf)
	second := parse(t, FormatProtobuf, first.Serialized(), Import{"other.proto", `package o; message Other {}`}).(*Protobuf)
	third := parse(t, FormatProtobuf, check.Must(second.Text()), Import{"other.proto", `package o; message Other {}`})
	check.Equal(t, "from base64", second.Canonical(), first.Canonical())
	check.Equal(t, "from the text of that", third.Canonical(), first.Canonical())
}

func TestInvalidSchemasAreRefused(t *testing.T) {
	long := strings.Repeat("n", 2000)
	for _, tc := range []struct {
		format     Format
		text, want string
	}{
		{"XML", `<a/>`, "must be AVRO"},
		{FormatAvro, ``, "empty"},
		{FormatAvro, `{"type":`, "its JSON is wrong"},
		{FormatAvro, `"Missing"`, "Missing"},
		{FormatAvro, strings.Repeat("[", 100_000), "nested over"},
		{FormatAvro, `{"type":"record","name":"R","namespace":"` + long + `","fields":[]}`, "full name"},
		{FormatAvro, `"int"` + strings.Repeat(" ", MaxBytes), "limit"},
		{FormatProtobuf, message(`Missing a = 1;`), "Missing"},
		{FormatProtobuf, message(`int32 a = 1; int32 b = 1;`), "same tag"},
		{FormatProtobuf, proto3(`import "absent.proto";`), "absent.proto"},
		{FormatProtobuf, proto3(`import "default";`), "cycle"},
		{FormatProtobuf, strings.Repeat("message A { ", 50_000), "nested over"},
		{FormatProtobuf, proto3(`message ` + long + ` {}`), "full name"},
		{FormatProtobuf, strings.Repeat("message A {/*}*/", 50_000), "nested over"},
		{FormatProtobuf, message(strings.Repeat(`optional int32 a = 1;`, 4000)), "two fields named a"},
		{FormatProtobuf, message(series(5000, `optional int32 a# = @;`, " ")), "over 4096 fields"},
		{FormatProtobuf, `AAAA`, "base64"},
		{FormatJSON, `{"type":"text"}`, "not a type"},
		{FormatJSON, `{"properties":{"a":7}}`, "object or a boolean"},
		{FormatJSON, `{"$ref":"#"}`, "leads to itself"},
		{FormatJSON, `{"$ref":"#/nowhere"}`, "nothing is there"},
		{FormatJSON, `{"$ref":"other.json"}`, "no reference is named"},
		{FormatJSON, `{"maximum":"5"}`, "must be a number"},
	} {
		_, err := Parse(Source{Format: tc.format, Text: tc.text})
		if check.Is(t, err, ErrInvalid); !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s %.40s: %.200v does not say %q", tc.format, tc.text, err, tc.want)
		}
	}
}

// Each level has two of the next, so a parse or a comparison that unfolded them would take 2^60 steps.
func TestSharedTypesAreComparedOnce(t *testing.T) {
	build := func(format Format, leaf string) Schema {
		avro, definitions := record(`{"name":"v","type":["null","`+leaf+`"],"default":null}`), `"d0":{"type":"`+leaf+`"}`
		for i, name := 1, "R"; i <= 60; i, name = i+1, fmt.Sprint("R", i) {
			avro = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s,"default":{}},{"name":"b","type":%q,"default":{}}]}`, i, avro, name)
			definitions += fmt.Sprintf(`,"d%d":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/d%d"}},{"type":"array","items":{"$ref":"#/$defs/d%[2]d"}}]}`, i, i-1)
		}
		if format == FormatAvro {
			return parse(t, format, avro)
		}
		return parse(t, format, `{"$ref":"#/$defs/d60","$defs":{`+definitions+`}}`)
	}
	for _, format := range []Format{FormatAvro, FormatJSON} {
		check.Equal(t, "problems when alike", len(Problems(build(format, "string"), build(format, "string"))), 0)
		check.Equal(t, "problems when not", len(Problems(build(format, "string"), build(format, "boolean"))), 1)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{record(`{"name":"r","type":["null","R"]}`), message(`map<int32, M> m = 1;`), `message M { optional group G = 1 {} }`, closed(`"a":{"$ref":"#"}`), "CgFhIgMKAU0="} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{FormatAvro, FormatProtobuf, FormatJSON} {
			if s, err := Parse(Source{Format: format, Text: text}); err == nil {
				check.Equal(t, "the normal form of a second parse", parse(t, format, text).Normal(), s.Normal())
				Problems(s, s)
			}
		}
	})
}
