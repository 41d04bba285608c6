package expand

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func TestMessagesThatAreNotObjects(t *testing.T) {
	marked := func(extra, reason string) []row {
		return []row{{"_extra": extra, "_error": "the message is " + reason}}
	}
	runExamples(t, []example{
		{"a tombstone", []string{tombstone}, "", []row{{}}},
		{"a byte order mark and white space", []string{"\uFEFF \t{ \"a\" : 1 }\r\n"}, "a BIGINT", []row{{"a": "1"}}},
		{"nothing", []string{""}, "", marked(`{"_value":""}`, "not JSON: it ends too soon")},
		{"a cut message makes no column", []string{`{"a":1,"b`}, "", marked(`{"_value":"{\"a\":1,\"b"}`, "not JSON: it ends too soon")},
		{"two objects", []string{"{}\n{}"}, "", marked(`{"_value":"{}\u000a{}"}`, "not JSON: unexpected '{' at byte 3")},
		{"a scalar", []string{"12"}, "", marked(`{"_value":"12"}`, "JSON but not an object")},
		{"bytes that are not UTF-8", []string{"{\"a\":\"\xff\"}"}, "", marked(`{"_value_base64":"eyJhIjoi/yJ9"}`, "not JSON: it is not valid UTF-8")},
		{"one that is too large is only marked", []string{`{"a":"` + strings.Repeat("x", maxMessageBytes) + `"}`}, "",
			[]row{{"_error": "the message is over 16 MB"}}},
	})
}

func TestNestingIsBounded(t *testing.T) {
	for _, level := range [][2]string{{`{"a":`, "}"}, {"[", "]"}} {
		nested := func(depth int) string {
			return `{"a":` + strings.Repeat(level[0], depth-1) + "1" + strings.Repeat(level[1], depth-1) + "}"
		}
		messages := []string{nested(maxDepth), nested(maxDepth + 1), nested(500_000)}
		schema := infer(column.Schema{}, messages...)
		check.Equal(t, "fields", len(schema.Fields), 1)
		for i, r := range rowsOf(t, schema, messages...) {
			check.Equal(t, "marked", r["_error"] == errTooDeep.Error(), i > 0)
		}
	}
}

// sameName returns an object in which 2^levels paths flatten to one name.
func sameName(levels int) string {
	fields := []string{`"` + strings.Repeat("x__", levels) + `x":1`}
	for taken := range levels {
		fields = append(fields, `"`+strings.Repeat("x__", taken)+`x":`+sameName(levels-taken-1))
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestHugeMessagesTakeBoundedMemory(t *testing.T) {
	longKey := strings.Repeat("p", maxNameBytes-10)
	for _, tc := range []struct {
		name, message string
		values        int // in the row's columns and _extra together
	}{
		{"distinct fields", object(100_000, `"f%d":1`), 100_000},
		{"distinct objects", object(100_000, `"f%d":{"g":{"h":1}}`), 100_000},
		{"one key repeated", `{` + strings.Repeat(`"":1,`, 300_000) + `"":1}`, 1},
		{"paths with one name", sameName(14), 1 << 14},
		{"a long prefix to every name", `{"` + longKey + `":` + object(200_000, `"%d":1`) + `}`, 200_000 + maxNestedKeys},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before := heapBytes()
			in := Format{}.NewInferrer(column.Schema{})
			in.Observe([]byte(tc.message))
			schema := in.Schema()
			builder := column.NewBuilder(fromMessage(schema))
			e := newExpander(Format{}, schema, builder)
			check.OK(t, e.append(t.Context(), &column.Message{Value: []byte(tc.message)}))
			if held := heapBytes() - before; held > 4<<20+32*len(tc.message) {
				t.Errorf("holding %d MB for a message of %d kB", held>>20, len(tc.message)>>10)
			}
			runtime.KeepAlive([]any{in, e})

			r := appendRows(nil, builder.Take())[0]
			extra, spilled := r["_extra"]
			delete(r, "_extra")
			check.Equal(t, "_error", r["_error"], "")
			check.Equal(t, "values", len(r)+strings.Count(extra, ":1"), tc.values)
			check.Equal(t, "_extra is JSON", json.Valid([]byte(extra)), spilled)
		})
	}
}

func TestNamesInExtraAreDistinct(t *testing.T) {
	full := infer(column.Schema{}, object(maxColumns, `"f%d":1`))
	message := `{"f0":"x","a__b":1,"a__b_2":2,"f1":{"":3},"f1__":4,"f1___2":5}`
	check.Equal(t, "_extra", rowsOf(t, full, message)[0]["_extra"], `{"f0":"x","a__b":1,"a__b_2":2,"f1__":3,"f1___2":4,"f1___2_2":5}`)
}
