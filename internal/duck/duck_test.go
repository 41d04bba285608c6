package duck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// writeParquet writes the result of sql to a new file in dir.
func writeParquet(t *testing.T, dir, name, sql string) string {
	t.Helper()
	s, err := Open(t.Context(), testLimits)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	path := filepath.Join(dir, name)
	if err := s.exec(fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet)", sql, QuoteText(path))); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesAreCastToTheViewsTypes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's [odd]", "price=7")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "price", Type: arrow.PrimitiveTypes.Float64},
		{Name: `a "note"`, Type: arrow.BinaryTypes.String},
	}, nil)
	s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: schema,
		Files: []FileGroup{
			{Paths: []string{writeParquet(t, dir, "old", "SELECT 10::BIGINT AS price")}, Columns: []string{"price"}},
			{Paths: []string{writeParquet(t, dir, "new", `SELECT 0.25::DOUBLE AS price, 'x' AS "a ""note"""`)}, Columns: []string{"price", `a "note"`}},
		},
		Parts: []Part{repeated(batchOf(t, schema, `[{"price": 1.5}]`), 1)}})
	expect(t, s, "FROM v", `10,null 0.25,"x" 1.5,null`)
}

func TestConfinement(t *testing.T) {
	dir := t.TempDir()
	own, other := writeParquet(t, dir, "own", "SELECT 1 AS n"), writeParquet(t, dir, "other.parquet", "SELECT 2 AS n")
	for _, sql := range []string{
		"FROM " + QuoteText(other),
		"FROM glob(" + QuoteText(dir+"/*") + ")",
		"COPY (SELECT 1) TO " + QuoteText(dir+"/out"),
		"ATTACH " + QuoteText(dir+"/out"),
		"SET enable_external_access = true",
		"SET memory_limit = '1TB'",
		"SELECT 1; SELECT 2",
	} {
		s := open(t.Context(), t, testLimits, View{Schema: "s", Name: "v", Columns: numbers, Files: []FileGroup{{Paths: []string{own}, Columns: []string{"n"}}}})
		expect(t, s, "FROM v", "1")
		if got, err := run(s, sql); err == nil {
			t.Errorf("%s gave %s", sql, got)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder now has %v", entries)
	}
}

func TestCancellationStopsWork(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	s, cause := open(ctx, t, testLimits), errors.New("enough")
	time.AfterFunc(20*time.Millisecond, func() { cancel(cause) })
	if _, err := run(s, "SELECT sum(hash(range)) FROM range(1e15::BIGINT)"); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestWorkBeyondMemory(t *testing.T) {
	const sort = "SELECT count(*) FROM (SELECT hash(range) h, range FROM range(4000000) ORDER BY h OFFSET 1)"
	dir := filepath.Join(t.TempDir(), "spill")
	for name, tc := range map[string]struct {
		limits Limits
		want   error
	}{
		"spills":                  {Limits{48 << 20, 1, dir, 1 << 30}, nil},
		"fails without a folder":  {Limits{48 << 20, 1, "", 0}, ErrMemory},
		"fails when that is full": {Limits{48 << 20, 1, dir, 1 << 20}, ErrMemory},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := run(open(t.Context(), t, tc.limits), sort); !errors.Is(err, tc.want) {
				t.Errorf("got %v; want %v", err, tc.want)
			}
		})
		if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the spill folder outlived the session", name)
		}
	}
}
