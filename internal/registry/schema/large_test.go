package schema

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// series joins count copies of a text, with each one's number for # and the next one's for @.
func series(count int, text, between string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i)), "@", strconv.Itoa(i+1))
	}
	return strings.Join(items, between)
}

// Each pair is within the limits on size, and gets a verdict although the product of its two sides is vast.
func TestLargeSchemasGetAVerdict(t *testing.T) {
	const intricate = "too intricate"
	long := strings.Repeat("n", 400_000)
	manyParts := `{"allOf":[` + series(20_000, `{"title":"#"}`, ",") + `]}`
	chain := `{"$ref":"%/$defs/d0","$defs":{` + series(5000, `"d#":{"items":{"$ref":"%/$defs/d@"}}`, ",") + `,"d5000":true}}`
	for _, tc := range []struct {
		name                 string
		format               Format
		reader, writer, want string
	}{
		{"many parts that allow anything", FormatJSON, `{"allOf":[` + series(100_000, "true", ",") + `,false]}`, manyParts, intricate},
		{"a long tuple", FormatJSON, `{"prefixItems":[` + series(100_000, "true", ",") + `,false]}`, manyParts, intricate},
		{"a long name", FormatJSON, `{"properties":{"` + long + `":false}}`, manyParts, intricate},
		{"many patterns", FormatJSON, `{"patternProperties":{` + series(20_000, `"^p#$":true`, ",") + `}}`, open(series(20_000, `"a#":true`, ",")), intricate},
		{"many alternatives", FormatJSON, `{"anyOf":[` + series(5000, `{"const":#}`, ",") + `]}`, `{"anyOf":[` + series(5000, `{"const":#}`, ",") + `]}`, intricate},
		{"a long chain", FormatJSON, strings.ReplaceAll(chain, "%", "#"), "", intricate},
		{"many properties", FormatJSON, open(series(20_000, `"a#":{"type":"string"}`, ",")), "", ""},

		{"many fields", FormatAvro, record(series(20_000, `{"name":"a#","type":"int"}`, ",")), "", ""},
		{"many symbols", FormatAvro, `{"type":"enum","name":"E","symbols":[` + series(50_000, `"S#"`, ",") + `]}`, "", ""},
		{"many branches", FormatAvro, `[` + series(10_000, `{"type":"fixed","name":"F#","size":1}`, ",") + `]`, "", intricate},
		{"many aliases", FormatAvro, `{"type":"fixed","name":"G","size":1,"aliases":[` + series(50_000, `"A#"`, ",") + `,"F"]}`,
			`[` + series(10_000, `{"type":"fixed","name":"n#.F","size":1}`, ",") + `]`, intricate},
		{"a long chain", FormatAvro, record(`{"name":"a","type":{"type":"fixed","name":"R0","size":1}},` +
			series(5000, `{"name":"a#","type":{"type":"record","name":"R@","fields":[{"name":"a","type":"R#"}]}}`, ",")), "", ""},

		{"a long chain", FormatProtobuf, proto3(series(5000, `message M# { M@ a = 1; M@ b = 2; }`, " ") + ` message M5000 {}`), "", ""},
		{"many values", FormatProtobuf, proto3(`enum E { ` + series(20_000, `V# = #;`, " ") + ` }`), "", ""},
		{"many oneofs", FormatProtobuf, message(series(4000, `oneof o# { int32 a# = @; }`, " ")), "", ""},
		{"many reserved values", FormatProtobuf, proto3(`enum E { ` + series(20_000, `V# = #; reserved -@;`, " ") + ` }`), "", ""},
	} {
		t.Run(string(tc.format)+" "+tc.name, func(t *testing.T) {
			reader := parse(t, tc.format, tc.reader)
			writer := reader
			if tc.writer != "" {
				writer = parse(t, tc.format, tc.writer)
			}
			got := strings.Join(Problems(reader, writer), "; ")
			check.Equal(t, fmt.Sprintf("%.200q is as expected", got), strings.Contains(got, tc.want) && (got == "") == (tc.want == ""), true)
		})
	}
}
