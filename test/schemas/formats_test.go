package schemas

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

var noon = time.Date(2031, 5, 6, 12, 0, 0, 1000, time.UTC)

// A first message is written out, since it brings columns. The same one sent again is read from the log.
func TestAvroTypesInFilesAndInTheTail(t *testing.T) {
	b := start(t)
	b.createTopics("avro", "all_types")
	b.createTable(wire.TableSpec{Name: "nested", Topic: "all_types", Nested: true})
	write := b.registerAvro("all_types-value", record("All", `
		{"name":"big","type":"long"}, {"name":"f","type":"float"}, {"name":"raw","type":"bytes"},
		{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"clock","type":{"type":"long","logicalType":"time-micros"}},
		{"name":"wall","type":{"type":"long","logicalType":"local-timestamp-micros"}},
		{"name":"price","type":{"type":"fixed","name":"P","size":16,"logicalType":"decimal","precision":38,"scale":2}},
		{"name":"suit","type":{"type":"enum","name":"Suit","symbols":["CLUBS","HEARTS"]}},
		{"name":"count","type":["int","null"],"default":7},
		{"name":"either","type":["null","long","string"]},
		{"name":"scores","type":{"type":"map","values":["null","double"]}},
		{"name":"part","type":["null",`+record("Part", `{"name":"sku","type":"string"},{"name":"next","type":["null","Part"]}`)+`]},
		{"name":"parts","type":{"type":"array","items":"Part"}}`))
	part := fields{"sku": "a", "next": fields{"sku": "b", "next": nil}}
	message := write(fields{
		"big": int64(math.MinInt64), "f": float32(0.1), "raw": []byte{0, 255}, "day": noon, "clock": 90*time.Minute + time.Microsecond, "wall": noon,
		"price": check.Must(parseRat("123456789012345678901234567890123456.78")), "suit": "HEARTS", "count": nil, "either": "5",
		"scores": fields{"k": nil}, "part": part, "parts": []any{part},
	})
	const (
		scalars = `{"big":-9223372036854775808,"f":0.1,"raw":"\\x00\\xFF","day":"2031-05-06","clock":"01:30:00.000001","wall":"2031-05-06T12:00:00.000001Z",` +
			`"price":123456789012345678901234567890123456.78,"suit":"HEARTS","count":null,"either":"5","scores":{"k":null},`
		whole  = `{"sku":"a","next":{"sku":"b","next":null}}`
		flat   = scalars + `"part__sku":"a","part__next":{"sku":"b","next":null},"parts":[` + whole + `]}`
		nested = scalars + `"part":` + whole + `,"parts":[` + whole + `]}`
	)
	for count := 1; count <= 2; count++ {
		b.send("all_types", message)
		b.expectRows("all_types", slices.Repeat([]string{flat}, count)...)
		b.expectRows("nested", slices.Repeat([]string{nested}, count)...)
	}
	b.expectColumns("all_types", "big BIGINT, f FLOAT, raw BLOB, day DATE, clock TIME, wall TIMESTAMP, price DECIMAL(38,2), suit VARCHAR, "+
		`count INTEGER, either JSON, scores MAP(VARCHAR, DOUBLE), part__sku VARCHAR, part__next JSON, parts STRUCT("sku" VARCHAR, "next" JSON)[]`)
}

func parseRat(text string) (*big.Rat, error) {
	r := new(big.Rat)
	return r, r.UnmarshalText([]byte(text))
}

func TestVersionsAndFormatsMixInOneTopic(t *testing.T) {
	b := start(t)
	b.createTopics("avro", "mixed")
	b.createTable(wire.TableSpec{Name: "chosen", Topic: "mixed", Columns: "id BIGINT NOT NULL, v VARCHAR"})
	first := b.registerAvro("mixed-value", record("R", `{"name":"id","type":"int"},{"name":"v","type":"int"}`))
	wider := b.registerAvro("mixed-value", record("R", `{"name":"id","type":"long"},{"name":"v","type":"int"},{"name":"added","type":"int","default":9}`))
	other := b.registerAvro("other", record("S", `{"name":"id","type":"int"},{"name":"v","type":"string"}`))
	proto := b.register("proto", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message A {} message B { int64 id = 1; int32 added = 2; }`}, 1)
	json := b.register("json", sr.Schema{Type: sr.TypeJSON, Schema: `{"properties":{"id":{"type":"integer"}}}`})

	b.send("mixed", first(fields{"id": 1, "v": 1}))
	b.expectRows("mixed", `{"id":1,"v":1}`)
	b.send("mixed", wider(fields{"id": 1 << 40, "v": 2, "added": 3}), first(fields{"id": 3, "v": 3}), other(fields{"id": 4, "v": "four"}),
		appendVarint(proto, 1, 5), append(json, `{"id":6}`...))
	b.expectRows("mixed", `{"id":1,"v":1,"added":null,"v_2":null}`, `{"id":1099511627776,"v":2,"added":3,"v_2":null}`,
		`{"id":3,"v":3,"added":null,"v_2":null}`, `{"id":4,"v":null,"added":null,"v_2":"four"}`,
		`{"id":5,"v":null,"added":0,"v_2":null}`, `{"id":6,"v":null,"added":null,"v_2":null}`)
	b.expectRows("chosen", `{"id":1,"v":"1"}`, `{"id":1099511627776,"v":"2"}`, `{"id":3,"v":"3"}`, `{"id":4,"v":"four"}`, `{"id":5,"v":null}`, `{"id":6,"v":null}`)
}

func appendVarint(message []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(slices.Clone(message), field, protowire.VarintType), value)
}

func TestBareMessagesWithASchemaFile(t *testing.T) {
	b := start(t)
	b.createTopics("", "a", "p", "j")
	older, newer := record("R", `{"name":"id","type":["null","int"]}`), record("R", `{"name":"id","type":["null","int"]},{"name":"s","type":"string"}`)
	b.createTable(wire.TableSpec{Name: "a", Topic: "a", Format: "avro", Schema: older})
	b.send("a", avroWriter(older, nil)(fields{"id": nil}), avroWriter(older, nil)(fields{"id": 1}))
	b.expectRows("a", `{"id":null}`, `{"id":1}`)
	b.send("a", avroWriter(older, nil)(fields{"id": 2}))
	check.Must(b.api.AlterTable(t.Context(), "a", wire.TableAlteration{Schema: &newer}))
	b.send("a", avroWriter(newer, nil)(fields{"id": 3, "s": "x"}))
	b.expectRows("a", `{"id":null,"s":null}`, `{"id":1,"s":null}`, `{"id":2,"s":null}`, `{"id":3,"s":"x"}`)

	b.createTable(wire.TableSpec{Name: "p", Topic: "p", Format: "protobuf", Message: "B",
		Schema: `syntax = "proto3"; package p; message A {} message B { uint64 id = 1; optional int32 n = 2; }`})
	b.send("p", appendVarint(nil, 1, math.MaxUint64-1), []byte{}, appendVarint(nil, 2, 0), nil)
	b.expectRows("p", `{"id":18446744073709551614,"n":null}`, `{"id":0,"n":null}`, `{"id":0,"n":0}`, `{"id":null,"n":null}`)

	b.createTable(wire.TableSpec{Name: "j", Topic: "j", Schema: `{"properties":{"n":{"type":"number"},"on":{"type":"string","format":"date"}}}`})
	b.send("j", []byte(`{"n":1,"on":"2031-05-06","more":true}`), []byte(`{"n":"many"}`))
	b.expect(`SELECT n, "on", _extra, _error IS NOT NULL AS marked FROM j ORDER BY _offset`,
		`{"n":1,"on":"2031-05-06","_extra":{"more":true},"marked":false}`, `{"n":null,"on":null,"_extra":{"n":"many"},"marked":true}`)
	b.expectColumns("j", "n DOUBLE, on DATE")

	_, err := b.api.CreateTable(t.Context(), wire.TableSpec{Name: "bad", Topic: "a", Format: "avro", Schema: `"Missing"`})
	check.Equal(t, "a bad schema is refused by name", err != nil && strings.Contains(err.Error(), "Missing"), true)
}

func TestATableCanRejectWhatItCannotDecode(t *testing.T) {
	b := start(t)
	b.createTopics("", "strict")
	b.createTable(wire.TableSpec{Name: "strict", Topic: "strict", Format: "avro", Reject: true})
	write := b.registerAvro("strict-value", record("R", `{"name":"id","type":"int"}`))
	for _, value := range [][]byte{[]byte(`{"id":1}`), prefix(1), append(prefix(2), 2)} {
		check.Is(t, b.kafka.ProduceSync(t.Context(), &kgo.Record{Topic: "strict", Value: value}).FirstErr(), kerr.InvalidRecord)
	}
	b.send("strict", write(fields{"id": 1}))
	b.expectRows("strict", `{"id":1}`)
}

func TestDebeziumInAvro(t *testing.T) {
	b := start(t)
	b.createTopics("debezium", "customers")
	key := b.registerAvro("customers-key", record("Key", `{"name":"id","type":"int"}`))
	event := b.registerAvro("customers-value", record("Envelope", `{"name":"before","default":null,"type":["null",`+record("Value", `
		{"name":"id","type":"int"}, {"name":"bio","type":["null","string"]},
		{"name":"born","type":["null",{"type":"int","connect.name":"io.debezium.time.Date"}]},
		{"name":"seen","type":["null",{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}]},
		{"name":"owes","type":["null",{"type":"bytes","logicalType":"decimal","scale":2,"precision":10,"connect.name":"org.apache.kafka.connect.data.Decimal"}]}`)+`]},
		{"name":"after","default":null,"type":["null","Value"]}, {"name":"op","type":"string"}`))
	change := func(id int, op, side, bio string, cents int64) {
		row := fields{"id": id, "bio": bio, "born": 1, "seen": noon.UnixMicro(), "owes": big.NewRat(cents, 100)}
		r := &kgo.Record{Topic: "customers", Key: key(fields{"id": id}), Value: event(fields{side: row, "op": op})}
		check.OK(t, b.kafka.ProduceSync(t.Context(), r).FirstErr())
	}
	const times = `"born":"1970-01-02","seen":"2031-05-06T12:00:00.000001Z"`
	change(1, "c", "after", "long", 150)
	change(2, "r", "after", "short", 1)
	b.expectRows("customers", `{"id":1,"bio":"long",`+times+`,"owes":1.50}`, `{"id":2,"bio":"short",`+times+`,"owes":0.01}`)
	change(1, "u", "after", "__debezium_unavailable_value", -275)
	change(2, "d", "before", "short", 1)
	b.expectRows("customers", `{"id":1,"bio":"long",`+times+`,"owes":-2.75}`)
	b.expectColumns("customers", "id INTEGER, bio VARCHAR, born DATE, seen TIMESTAMP, owes DECIMAL(10,2)")
}
