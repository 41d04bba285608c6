package query

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/table"
)

// join starts tables and an engine with a table cache of their own, as another broker would have.
func join(t *testing.T, env *logtest.Env, cacheBytes int64, upkeep bool) *fixture {
	manager := check.Must(files.Open(t.Context(), files.Config{
		Catalog: env.Catalog, Store: env.Store, Interval: 20 * time.Millisecond, DeadAfter: time.Hour, CacheDir: t.TempDir(), CacheBytes: cacheBytes,
	}))
	ctx := context.WithoutCancel(t.Context())
	t.Cleanup(func() { check.OK(t, manager.Close(ctx)) })
	tables := table.Open(table.Config{
		Catalog: env.Catalog, Files: manager, Topics: env.Topics, Log: env.Log, TailAge: 20 * time.Millisecond,
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)), Leads: func(string) bool { return upkeep },
	})
	t.Cleanup(tables.Close)
	engine := check.Must(Open(Config{Catalog: env.Catalog, Files: manager, Topics: env.Topics, Log: env.Log, Tables: tables}))
	t.Cleanup(engine.Close)
	return &fixture{Env: env, t: t, engine: engine}
}

func (f *fixture) onlyTable() (info table.Info) {
	check.OK(f.t, f.Catalog.View(f.t.Context(), func(r catalog.Reader) error {
		info = check.Must(table.List(f.t.Context(), r))[0]
		return nil
	}))
	return info
}

func (f *fixture) cachedFiles() int {
	return len(check.Must(os.ReadDir(f.engine.config.Files.LocalDir())))
}

func TestTablesOnS3(t *testing.T) {
	bucket := s3test.Start(t, 1).NewStore(t)
	env := logtest.New(t, func(c *log.Config) { c.Store = bucket })
	keeper, reader, cramped := join(t, env, 0, true), join(t, env, 0, false), join(t, env, 100, false)
	events := env.Topic("t", 2, "table.format=json")

	// Eight files fill the first tier.
	for n := 1; n <= 8; n++ {
		env.Append(events, int32(n%2), messages(fmt.Sprintf(`{"n":%d}`, n))...)
		reader.expect("SELECT count(*), max(n) FROM t", fmt.Sprintf("%d,%[1]d", n))
		check.Eventually(t, "the tail is written out", func() bool { return keeper.onlyTable().TailRows == 0 })
	}
	check.Eventually(t, "the files are merged, and the old ones and their copies are deleted", func() bool {
		return keeper.onlyTable().Files == 1 && len(storetest.Sizes(t, bucket, "tables")) == 1 && reader.cachedFiles() <= 1
	})
	env.Append(events, 0, messages(`{"n":0.5,"note":"wider"}`)...)
	reader.expect("SELECT count(*), sum(n), max(note) FROM t", `9,36.5,"wider"`)
	keeper.expect("SELECT count(*) FROM t JOIN topics.t m USING (_partition, _offset)", "9")

	cramped.expectError("SELECT n FROM t", files.ErrCacheTooSmall, "raise the server's --cache")
	cramped.expect("SELECT count(*) FROM topics.t", "9")
	check.OK(t, check.Must(cramped.engine.config.Tables.Describe(t.Context(), "t")).Failure)
	check.Equal(t, "copies in a cache that is too small", cramped.cachedFiles(), 0)
}
