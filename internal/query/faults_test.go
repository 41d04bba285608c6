package query

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/topic"
)

// emptyCache makes the next query read the store.
func (f *fixture) emptyCache() {
	f.t.Helper()
	check.OK(f.t, f.Log.Upkeep(f.t.Context(), time.Now().Add(2*time.Minute)))
}

func (f *fixture) onlyFile(folder string) (name string) {
	f.t.Helper()
	found := storetest.Sizes(f.t, f.store, folder)
	check.Equal(f.t, "files in "+folder, len(found), 1)
	for name = range found {
		break
	}
	return name
}

// fill appends a hundred messages of a kilobyte, that many times.
func (f *fixture) fill(to *topic.Topic, batches int) {
	for range batches {
		f.Append(to, 0, messages(slices.Repeat([]string{strings.Repeat("x", 1000)}, 100)...)...)
	}
}

func TestADamagedSegmentIsNamedAndNeverSkipped(t *testing.T) {
	for name, tc := range map[string]struct {
		harm func(path string) error
		want error
	}{
		"a changed byte": {func(path string) error {
			data := check.Must(os.ReadFile(path))
			return os.WriteFile(path, []byte(strings.Replace(string(data), `{"n":2}`, `{"n":7}`, 1)), 0o600)
		}, codec.ErrDamaged},
		"a file cut short": {func(path string) error { return os.Truncate(path, store.Alignment) }, codec.ErrDamaged},
		"a missing file":   {os.Remove, store.ErrNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			events := f.Topic("t", 1, "table.format=json")
			f.Append(events, 0, messages(`{"n":1}`)...)
			f.expect("SELECT n FROM t", "1") // the rest stay in the tail
			f.Append(events, 0, messages(`{"n":2}`)...)
			f.Append(events, 0, messages(`{"n":3}`)...)
			f.emptyCache()
			segment := f.onlyFile("log")
			check.OK(t, tc.harm(f.store.Path(segment)))

			for _, sql := range []string{"FROM topics.t", "SELECT count(*) FROM topics.t", "SELECT sum(n) FROM t", "SELECT count(*) FROM t"} {
				f.expectError(sql, tc.want, segment)
			}
			f.expect("SELECT count(*) FROM topics.t WHERE _offset > 2", "0")
		})
	}
}

func TestADamagedTableFileIsNamed(t *testing.T) {
	f := newFixture(t)
	f.Append(f.Topic("t", 1, "table.format=json"), 0, messages(`{"n":1}`)...)
	f.expect("SELECT n FROM t", "1")
	check.OK(t, f.Files.Sweep(t.Context())) // of the attempt that found the column missing
	file := f.onlyFile("tables")
	check.OK(t, os.Truncate(f.store.Path(file), 100))
	f.expectError("SELECT n FROM t", codec.ErrDamaged, file)
	f.expect("SELECT _value FROM topics.t", `"{\"n\":1}"`)
}

func TestAQueryKeepsWhatItBeganWith(t *testing.T) {
	f := newFixture(t)
	events := f.Topic("t", 1)
	f.fill(events, 100)
	f.emptyCache()
	result := f.begin(t.Context(), "SELECT _value FROM topics.t")

	f.fill(events, 1)
	check.Must(f.Log.DeleteRecords(t.Context(), log.Partition{Topic: events.ID}, -1))
	check.Eventually(t, "no segment is live", func() bool {
		for u, err := range files.Live(t.Context(), f.Catalog) {
			if check.OK(t, err); u.Kind == files.Segment {
				return false
			}
		}
		return true
	})
	check.OK(t, f.Files.Sweep(t.Context()))

	rows := 1
	for result.Next() {
		rows++
	}
	check.OK(t, result.Err())
	check.Equal(t, "rows", rows, 10_000)
	result.Close()
	check.Eventually(t, "the segments are deleted", func() bool { return len(storetest.Sizes(t, f.store, "log")) == 0 })
}

func TestStalledQueriesHoldUpNoProducer(t *testing.T) {
	f := newFixture(t)
	events := f.Topic("t", 1)
	f.fill(events, 100)
	f.emptyCache()
	for range MaxRunning - 1 {
		f.begin(t.Context(), "SELECT _value FROM topics.t") // whose reader goes no further
	}
	reading, resume := make(chan struct{}, 100), make(chan struct{})
	f.store.Inject(func(op storetest.Op, _ string) storetest.Fault {
		if op == storetest.Read {
			reading <- struct{}{}
			<-resume
		}
		return storetest.None
	})
	counted := make(chan string)
	go func() { counted <- fmt.Sprint(f.run("SELECT count(*) FROM topics.t")) }()
	<-reading

	f.fill(events, 700) // more than the log's whole memory
	f.store.Inject(nil)
	close(resume)
	check.Equal(t, "the query that the store held up", <-counted, "10000<nil>")
}

func TestACancelledScanStopsAndGivesUpItsTurn(t *testing.T) {
	f := newFixture(t)
	f.fill(f.Topic("t", 1), 30)
	for range MaxRunning + 1 {
		ctx, cancel := context.WithCancel(t.Context())
		result := f.begin(ctx, "SELECT _value FROM topics.t, range(1000000) r WHERE r.range <> _offset")
		cancel()
		for result.Next() {
		}
		check.Is(t, result.Err(), ErrCanceled)
		result.Close()
	}
}

func TestSpillingLeavesRoomForTheLog(t *testing.T) {
	const sort = "SELECT count(*) FROM (SELECT hash(range) h, range FROM range(4000000) ORDER BY h OFFSET 1)"
	f := newFixture(t, func(c *Config) { c.MemoryBytes, c.SpillDir = 48<<20, t.TempDir() })
	spare := func(bytes int64) {
		f.store.SetSpace(func() store.Space { return store.Space{FreeBytes: f.Files.ReserveBytes() + bytes, TotalBytes: 1 << 40} })
		check.Eventually(t, "the space is measured", func() bool { return f.Files.SpareBytes() == bytes })
	}
	spare(10 << 30)
	f.expect(sort, "3999999")
	spare(10 << 20)
	f.expectError(sort, ErrMemory, "2 MiB on disk")
}
