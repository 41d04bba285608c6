package decode

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"

	"github.com/penstock-io/penstock/internal/check"
)

func record(fieldType string) string {
	return `{"type":"record","name":"n.R","fields":[{"name":"v","type":` + fieldType + `}]}`
}

func logical(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }

func decimalOf(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

type object = map[string]any

func TestAvroTypes(t *testing.T) {
	const point = `{"type":"record","name":"P","fields":[{"name":"x","type":"int"}]}`
	huge, _ := new(big.Rat).SetString("-123456789012345678901234567890.12")
	for _, tc := range []struct {
		avro      string
		value     any
		json, sql string
	}{
		{`"boolean"`, true, `true`, "BOOLEAN"},
		{`"int"`, math.MinInt32, `-2147483648`, "INTEGER"},
		{`"long"`, math.MaxInt64, `9223372036854775807`, "BIGINT"},
		{`"float"`, float32(0.1), `0.1`, "FLOAT"},
		{`"double"`, math.Inf(-1), `"-Infinity"`, "DOUBLE"},
		{`"double"`, 1e300, `1e+300`, "DOUBLE"},
		{`"string"`, "é\"\\\n\x01", `"é\"\\\n\u0001"`, "VARCHAR"},
		{`"bytes"`, []byte{0xff}, `"/w=="`, "BLOB"},
		{`{"type":"fixed","name":"F","size":2}`, []byte{1, 2}, `"AQI="`, "BLOB"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "B", `"B"`, "VARCHAR"},
		{`{"type":"array","items":["null","int"]}`, []any{1, nil}, `[1,null]`, "INTEGER[]"},
		{`{"type":"map","values":` + point + `}`, object{"k": object{"x": 1}}, `{"k":{"x":1}}`, "MAP(VARCHAR, STRUCT(x INTEGER))"},
		{`["string","null"],"default":"not null"`, nil, `null`, "VARCHAR"},
		{`["null","int","long"]`, int64(1) << 40, `1099511627776`, "BIGINT"},
		{`["long","double"]`, int64(1), `1`, "JSON"},
		{`["string",` + point + `]`, object{"x": 1}, `{"x":1}`, "JSON"},
		{`["null","R"]`, object{"v": object{"v": nil}}, `{"v":{"v":null}}`, "JSON"},
		{logical("int", "date"), -1, `"1969-12-31"`, "DATE"},
		{logical("int", "time-millis"), 3_600_001, `"01:00:00.001"`, "TIME"},
		{logical("long", "time-micros"), 0, `"00:00:00"`, "TIME"},
		{logical("long", "timestamp-millis"), -1, `"1969-12-31T23:59:59.999Z"`, "TIMESTAMPTZ"},
		{logical("long", "timestamp-micros"), 1, `"1970-01-01T00:00:00.000001Z"`, "TIMESTAMPTZ"},
		{logical("long", "local-timestamp-millis"), 1000, `"1970-01-01T00:00:01"`, "TIMESTAMP"},
		{logical("long", "local-timestamp-nanos"), 1, `"1970-01-01T00:00:00.000000001"`, "TIMESTAMP_NS"},
		{logical("string", "date"), "soon", `"soon"`, "VARCHAR"},
		{logical("string", "uuid"), "123e4567-e89b-12d3-a456-426614174000", `"123e4567-e89b-12d3-a456-426614174000"`, "UUID"},
		{`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, [16]byte{15: 1}, `"00000000-0000-0000-0000-000000000001"`, "UUID"},
		{`{"type":"fixed","name":"F","size":12,"logicalType":"duration"}`, avro.Duration{Months: 1, Days: 2, Milliseconds: 3},
			`{"months":1,"days":2,"milliseconds":3}`, "STRUCT(months BIGINT, days BIGINT, milliseconds BIGINT)"},
		{decimalOf(9, 3), big.NewRat(-5, 100), `-0.050`, "DECIMAL(9,3)"},
		{decimalOf(38, 2), huge, `-123456789012345678901234567890.12`, "DECIMAL(38,2)"},
		{decimalOf(60, 2), huge, `"-123456789012345678901234567890.12"`, "VARCHAR"},
		{logical("bytes", "big-decimal"), big.NewRat(25, 10), `"2.5"`, "VARCHAR"},
	} {
		t.Run(tc.avro, func(t *testing.T) {
			message, err := avro.MustParse(record(tc.avro)).Encode(object{"v": tc.value})
			check.OK(t, err)
			text, columns := decoded(t, fromFile(t, Avro, record(tc.avro)), message)
			check.Equal(t, "JSON", text, `{"v":`+tc.json+`}`)
			check.Equal(t, "columns", columns, "v "+tc.sql)
		})
	}
}

func TestEachBranchOfAWholeMessageHasItsOwnColumns(t *testing.T) {
	d := fromFile(t, Avro, `["null","long",`+record(`"int"`)+`]`)
	for i, want := range [][2]string{{`{"value":null}`, ""}, {`{"value":7}`, "value BIGINT"}, {`{"v":7}`, "v INTEGER"}} {
		text, columns := decoded(t, d, longs(int64(i), 7)[:min(i+1, 2)])
		check.Equal(t, "JSON and columns", [2]string{text, columns}, want)
	}
}

func TestAvroBlocksMayCarryTheirSize(t *testing.T) {
	text, _ := decoded(t, fromFile(t, Avro, record(`{"type":"array","items":"int"}`)), longs(-2, 2, 1, 2, 1, 3, 0))
	check.Equal(t, "JSON", text, `{"v":[1,2,3]}`)
}

func TestDamagedAvroIsRefused(t *testing.T) {
	for _, tc := range []struct {
		avro    string
		message []byte
		want    string
	}{
		{`"string"`, longs(math.MaxInt64), "field v: it ends early"},
		{`"string"`, longs(-1), "ends early"},
		{`"string"`, append(longs(1), 0xff), "not UTF-8"},
		{`"int"`, longs(1 << 31), "an int is"},
		{`"int"`, longs(1, 2), "1 bytes follow"},
		{`"int"`, []byte{0, 0, 0, 0, 1, 2}, "use the registry"},
		{`"long"`, bytes.Repeat([]byte{0xff}, 11), "over 64 bits"},
		{`"double"`, []byte{1}, "ends early"},
		{`["null","int"]`, longs(2), "choice 2"},
		{`{"type":"array","items":"null"}`, longs(math.MaxInt64), "too large"},
		{`{"type":"array","items":"null"}`, longs(math.MinInt64, 0), "too large"},
		{`{"type":"array","items":"int"}`, longs(math.MaxInt64), "ends early"},
		{`["null","R"]`, bytes.Repeat(longs(1), 1<<20), "nested over 128"},
		{`"R"`, []byte{}, "nested over 128"},
		{decimalOf(9, 0), slices.Concat(longs(1<<20), make([]byte, 1<<20)), "a decimal has"},
	} {
		refused(t, fromFile(t, Avro, record(tc.avro)), tc.message, tc.want)
	}
}

// Each level has two of the next, so the whole tree would have 2^60 leaves.
func TestASchemaThatDoublesIsCutShort(t *testing.T) {
	text, name := record(`"null"`), "n.R"
	for i := range 60 {
		text = fmt.Sprintf(`{"type":"record","name":"n.R%d","fields":[{"name":"a","type":%s},{"name":"b","type":%q}]}`, i, text, name)
		name = fmt.Sprint("n.R", i)
	}
	d := fromFile(t, Avro, `{"type":"record","name":"Top","fields":[{"name":"v","type":["null",`+text+`]}]}`)
	_, columns := decoded(t, d, longs(0))
	check.Equal(t, "a bounded tree", strings.Count(columns, "JSON") < maxTypes, true)
	refused(t, d, longs(1), "too large")
}

const avroOrder = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"}, {"name":"customer","type":"string"}, {"name":"note","type":["null","string"]},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
	{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},
	{"name":"status","type":{"type":"enum","name":"Status","symbols":["NEW","PAID"]}},
	{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[{"name":"sku","type":"string"},{"name":"price","type":"double"}]}}},
	{"name":"tags","type":{"type":"map","values":"string"}}, {"name":"replaces","type":["null","Order"]}]}`

func anAvroOrder() []byte {
	return check.Must(avro.MustParse(avroOrder).Encode(object{
		"id": 123456789, "customer": "customer-0012345", "note": "Leave it at the back door, behind the green gate", "at": 1_900_000_000_123,
		"total": big.NewRat(1999, 100), "status": "PAID", "tags": object{"channel": "web"}, "replaces": nil,
		"lines": []any{object{"sku": "SKU-000123", "price": 12.5}, object{"sku": "SKU-000456", "price": 7.49}},
	}))
}

func FuzzAvro(f *testing.F)      { fuzz(f, fromFile(f, Avro, avroOrder), anAvroOrder()) }
func BenchmarkAvro(b *testing.B) { benchmark(b, fromFile(b, Avro, avroOrder), anAvroOrder()) }
