package query

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const endless = "SELECT * FROM range(1e15::BIGINT)"

func TestTimeLimit(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.Timeout = 100 * time.Millisecond })
	f.expectError("SELECT sum(hash(range)) FROM range(1e15::BIGINT)", ErrTimeout, "the limit is 100ms")
}

func TestMemoryLimit(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.MemoryBytes = 32 << 20 })
	f.expectError("SELECT list(range) FROM range(100000000)", ErrMemory, "the limit is 32 MiB")
	f.expect("SELECT 1", "1")
}

func TestQueriesWaitForATurn(t *testing.T) {
	f := newFixture(t)
	var last *Result
	for range MaxRunning {
		result, err := f.engine.Query(t.Context(), endless)
		if err != nil {
			t.Fatal(err)
		}
		defer result.Close()
		last = result
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := f.engine.Query(ctx, "SELECT 1"); !errors.Is(err, ErrCanceled) {
		t.Errorf("with every turn taken, got %v", err)
	}
	last.Close()
	f.expect("SELECT 1", "1")
}

func TestCloseStopsQueries(t *testing.T) {
	f := newFixture(t)
	result, err := f.engine.Query(t.Context(), endless)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	go f.engine.Close()
	for result.Next() {
	}
	if err := result.Err(); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
	f.expectError("SELECT 1", ErrClosed, "")
}

func TestOpenRemovesOnlyWhatQueriesSpilled(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{spillPrefix + "crashed", "other"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	newFixture(t, func(c *Config) { c.SpillDir = dir })
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != "other" {
		t.Errorf("the folder has %v", entries)
	}
}
