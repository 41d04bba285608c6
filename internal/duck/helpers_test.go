package duck

import (
	"context"
	"iter"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

var testLimits = Limits{MemoryBytes: 256 << 20, Threads: 4}

// open returns a confined session in whose schema s the views are found.
func open(ctx context.Context, t *testing.T, limits Limits, views ...View) *Session {
	t.Helper()
	s, err := Open(ctx, limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if err := s.Confine("s", views); err != nil {
		t.Fatal(err)
	}
	return s
}

// run returns a result as JSON values, with commas between columns and spaces between rows.
func run(s *Session, sql string) (string, error) {
	rows, err := s.Query(sql)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		var line []byte
		for i := range rows.Columns() {
			line = append(rows.AppendJSON(line, i), ',')
		}
		lines = append(lines, string(line[:len(line)-1]))
	}
	return strings.Join(lines, " "), rows.Err()
}

func expect(t *testing.T, s *Session, sql, want string) {
	t.Helper()
	if got, err := run(s, sql); got != want || err != nil {
		t.Errorf("%s\n got %s, %v\nwant %s", sql, got, err, want)
	}
}

func batchOf(t *testing.T, schema *arrow.Schema, rows string) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

// repeated yields batch so many times, or for ever if times is negative.
func repeated(batch arrow.RecordBatch, times int) Part {
	return func(_ context.Context, columns []int) iter.Seq2[arrow.RecordBatch, error] {
		fields, values := make([]arrow.Field, len(columns)), make([]arrow.Array, len(columns))
		for i, column := range columns {
			fields[i], values[i] = batch.Schema().Field(column), batch.Column(column)
		}
		projected := array.NewRecordBatch(arrow.NewSchema(fields, nil), values, batch.NumRows())
		return func(yield func(arrow.RecordBatch, error) bool) {
			for i := 0; i != times && yield(projected, nil); i++ {
			}
		}
	}
}
