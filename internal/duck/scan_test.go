package duck

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

var numbers = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)

func TestPartsCarryEveryType(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "b", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "i", Type: arrow.PrimitiveTypes.Int32},
		{Name: "d", Type: &arrow.Decimal128Type{Precision: 38}},
		{Name: "f", Type: arrow.PrimitiveTypes.Float64},
		{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_us},
		{Name: "s", Type: arrow.BinaryTypes.String},
		{Name: "x", Type: arrow.BinaryTypes.Binary},
		{Name: "j", Type: arrow.BinaryTypes.String, Metadata: arrow.MetadataFrom(map[string]string{"sql": "JSON"})},
		{Name: "l", Type: arrow.ListOf(arrow.BinaryTypes.String)},
	}, nil)
	batch := batchOf(t, schema, `[
		{"s": "sliced away, and not inline", "l": ["gone"], "i": 0},
		{"b": true, "i": 1, "d": "-18446744073709551616", "f": 0.25, "t": "2025-03-01T10:00:00Z", "s": "thirteen long", "x": "/w==", "j": "{}", "l": ["a", null, "longer than twelve"]},
		{},
		{"b": false, "s": "twelve bytes", "l": []}]`).NewSlice(1, 4)
	s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: schema, Parts: []Part{repeated(batch, 1)}})

	expect(t, s, "FROM v", `true,1,-18446744073709551616,0.25,"2025-03-01T10:00:00Z","thirteen long","\\xFF",{},["a",null,"longer than twelve"] `+
		`null,null,null,null,null,null,null,null,null false,null,null,null,null,"twelve bytes",null,null,[]`)
	expect(t, s, "SELECT l[3], i FROM v WHERE s = 'thirteen long'", `"longer than twelve",1`)
	expect(t, s, "SELECT b FROM v WHERE s = 'twelve bytes'", `false`)
}

func TestPartsAreScannedInParallelAndAgain(t *testing.T) {
	batch := batchOf(t, numbers, "["+strings.Repeat(`{"n": 2},`, BatchRows-1)+`{"n": 2}]`)
	parts := append([]Part{repeated(batch.NewSlice(0, 0), 2)}, slices.Repeat([]Part{repeated(batch, 10)}, 9)...)
	s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: numbers, Parts: parts})
	expect(t, s, "SELECT count(*), (SELECT sum(n) FROM v) FROM v", "184320,368640")
}

func TestLongListsOutgrowAChunk(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "l", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64)}}, nil)
	short := batchOf(t, schema, `[{"l": [null]}]`)
	long := batchOf(t, schema, `[{"l": [`+strings.Repeat("1,null,", 5000)+`1]}]`)
	s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: schema,
		Parts: []Part{repeated(short, 1), repeated(long, 2), repeated(short, 1), repeated(long, 1)}})
	expect(t, s, "SELECT list_sum(l) FROM v", "null 5001 5001 null 5001")
}

func TestAnEndlessPartIsReadOnlyAsFarAsNeeded(t *testing.T) {
	var batches, running atomic.Int64
	endless := repeated(batchOf(t, numbers, `[{"n": 1}]`), -1)
	counted := func(ctx context.Context, columns []int) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			running.Add(1)
			defer running.Add(-1)
			endless(ctx, columns)(func(b arrow.RecordBatch, err error) bool { batches.Add(1); return yield(b, err) })
		}
	}
	t.Run("session", func(t *testing.T) {
		s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: numbers, Parts: []Part{counted}})
		expect(t, s, "FROM v LIMIT 2", "1 1")
		rows, err := s.Query("FROM v WHERE n > 0")
		if err != nil || !rows.Next() {
			t.Fatal(err)
		}
		rows.Close()
	})
	if batches.Load() > 50 || running.Load() != 0 {
		t.Errorf("%d batches were read for 3 rows, and %d scans outlived the session", batches.Load(), running.Load())
	}
}

func TestAFailingPartFailsTheQuery(t *testing.T) {
	damaged := errors.New("damaged")
	text := batchOf(t, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.BinaryTypes.String}}, nil), `[{"n": "a"}]`)
	for want, part := range map[string]iter.Seq2[arrow.RecordBatch, error]{
		"read s.v: damaged":     func(yield func(arrow.RecordBatch, error) bool) { yield(nil, damaged) },
		"read s.v: panic: oops": func(func(arrow.RecordBatch, error) bool) { panic("oops") },
		"is utf8; want int64":   func(yield func(arrow.RecordBatch, error) bool) { yield(text, nil) },
	} {
		s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: numbers,
			Parts: []Part{func(context.Context, []int) iter.Seq2[arrow.RecordBatch, error] { return part }}})
		_, err := run(s, "SELECT sum(n) FROM v")
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, damaged) != strings.HasSuffix(want, "damaged") {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
