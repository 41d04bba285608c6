package decode

import (
	"encoding/binary"
	"encoding/json"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
)

func fromFile(t testing.TB, format Format, text string) *Decoder {
	t.Helper()
	d, err := New(Config{Format: format, Schema: text})
	check.OK(t, err)
	return d
}

// decoded returns a message's JSON and its columns, as SQL would declare them.
func decoded(t *testing.T, d *Decoder, value []byte) (text, columns string) {
	t.Helper()
	const before = "kept"
	data, writer, err := d.Decode(t.Context(), []byte(before), value, nil)
	check.OK(t, err)
	text, kept := strings.CutPrefix(string(data), before)
	if !kept || !json.Valid([]byte(text)) {
		t.Fatalf("not JSON after what was there: %s", data)
	}
	if writer != nil {
		columns = strings.TrimSuffix(strings.TrimPrefix(strings.ReplaceAll(column.StructOf(writer.Fields...).String(), `"`, ""), "STRUCT("), ")")
	}
	return text, columns
}

func refused(t *testing.T, d *Decoder, value []byte, want string) {
	t.Helper()
	_, _, err := d.Decode(t.Context(), nil, value, nil)
	if check.Is(t, err, expand.ErrUndecodable); !strings.Contains(err.Error(), want) {
		t.Errorf("%.300v does not say %q", err, want)
	}
}

// longs encodes numbers as Avro and message indexes do.
func longs(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return data
}

// fuzz checks that a decoder makes JSON of any bytes, or blames them.
func fuzz(f *testing.F, d *Decoder, seed []byte) {
	f.Add(seed)
	f.Add(seed[:len(seed)/2])
	f.Fuzz(func(t *testing.T, value []byte) {
		if text, _, err := d.Decode(t.Context(), nil, value, nil); err != nil {
			check.Is(t, err, expand.ErrUndecodable)
		} else if !json.Valid(text) {
			t.Fatalf("not JSON: %s", text)
		}
	})
}

func benchmark(b *testing.B, d *Decoder, value []byte) {
	b.SetBytes(int64(len(value)))
	b.ReportAllocs()
	var text []byte
	for b.Loop() {
		var err error
		if text, _, err = d.Decode(b.Context(), text[:0], value, nil); err != nil {
			b.Fatal(err)
		}
	}
}
