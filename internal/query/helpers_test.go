package query

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/table"
)

// fixture is an engine over a real log and real tables.
type fixture struct {
	*logtest.Env
	t      *testing.T
	store  *storetest.Faulty
	engine *Engine
}

func newFixture(t *testing.T, options ...func(*Config)) *fixture {
	t.Helper()
	faulty := storetest.NewFaulty(storetest.New(t))
	env := logtest.New(t, func(c *log.Config) { c.Store = faulty })
	tables := table.Open(table.Config{
		Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log,
		Logger: slog.New(slog.DiscardHandler), Leads: func(string) bool { return true },
	})
	t.Cleanup(tables.Close)
	config := Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, Tables: tables}
	for _, option := range options {
		option(&config)
	}
	engine, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	return &fixture{env, t, faulty, engine}
}

func messages(values ...string) []batch.Record {
	records := make([]batch.Record, len(values))
	for i, value := range values {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)}
	}
	return records
}

// run returns a result as JSON values, with commas between columns and spaces between rows.
func (f *fixture) run(sql string) (string, error) {
	result, err := f.engine.Query(f.t.Context(), sql)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var lines []string
	for result.Next() {
		var line []byte
		for i := range result.Columns() {
			line = append(result.AppendJSON(line, i), ',')
		}
		lines = append(lines, string(line[:len(line)-1]))
	}
	return strings.Join(lines, " "), result.Err()
}

// begin starts a query and reads its first row.
func (f *fixture) begin(ctx context.Context, sql string) *Result {
	f.t.Helper()
	result, err := f.engine.Query(ctx, sql)
	check.OK(f.t, err)
	f.t.Cleanup(result.Close)
	if !result.Next() {
		f.t.Fatalf("%s has no rows: %v", sql, result.Err())
	}
	return result
}

func (f *fixture) expect(sql, want string) {
	f.t.Helper()
	if got, err := f.run(sql); got != want || err != nil {
		f.t.Errorf("%s\n got %s, %v\nwant %s", sql, got, err, want)
	}
}

func (f *fixture) expectError(sql string, kind error, text string) {
	f.t.Helper()
	if got, err := f.run(sql); !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		f.t.Errorf("%s\n got %s, %v\nwant %v with %q", sql, got, err, kind, text)
	}
}
