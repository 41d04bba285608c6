package table

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	events     = "events"
	withTable  = "table.format=json"
	smallTails = 4 << 10
	never      = 24 * time.Hour
)

// fixture is a real log with the topic events, and what its table should hold.
type fixture struct {
	*logtest.Env
	t             *testing.T
	faultyCatalog *catalogtest.Faulty
	faultyStore   *storetest.Faulty
	tables        *Tables
	topic         *topic.Topic

	want map[string]string // the column n, by partition and offset
}

// manual leaves all upkeep to the test.
func manual() Config { return Config{Leads: func(string) bool { return false }} }

// eager writes out and merges within milliseconds.
func eager() Config { return Config{TailBytes: smallTails, TailAge: 20 * time.Millisecond} }

func newFixture(t *testing.T, config Config, partitions int32, configs ...string) *fixture {
	f := newGround(t)
	f.start(t, config)
	f.topic = f.Topic(events, partitions, configs...)
	return f
}

// newGround returns a fixture with only what outlasts a broker.
func newGround(t *testing.T) *fixture {
	return &fixture{
		faultyCatalog: &catalogtest.Faulty{Catalog: catalogtest.New(t)},
		faultyStore:   storetest.NewFaulty(storetest.New(t)),
		want:          map[string]string{},
	}
}

// start runs a broker until t ends.
func (f *fixture) start(t *testing.T, config Config) {
	f.t, f.Env = t, logtest.New(t, func(c *log.Config) {
		c.Catalog, c.Store, c.SegmentBytes, c.Interval = f.faultyCatalog, f.faultyStore, 128<<10, 20*time.Millisecond
	})
	f.tables = f.open(config)
}

func (f *fixture) open(c Config) *Tables {
	c.Catalog, c.Files, c.Topics, c.Log, c.Logger = f.Catalog, f.Files, f.Topics, f.Log, slog.New(slog.DiscardHandler)
	tables := Open(c)
	f.t.Cleanup(tables.Close)
	return tables
}

// send appends a message for each value of n, with the given other fields.
func (f *fixture) send(partition int32, others string, values ...string) {
	records := make([]batch.Record, len(values))
	end := check.Must(f.Log.Bounds(f.t.Context(), f.partition(partition))).End
	for i, n := range values {
		records[i] = batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(`{"n":` + n + others + `}`)}
		f.want[fmt.Sprintf("%d/%d", partition, end+log.Offset(i))] = n
	}
	f.Append(f.topic, partition, records...)
}

// produce appends count messages, all different.
func (f *fixture) produce(partition int32, count int) {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprint(len(f.want) + i)
	}
	f.send(partition, "", values...)
}

func (f *fixture) partition(index int32) log.Partition {
	return log.Partition{Topic: f.topic.ID, Index: index}
}

func (f *fixture) alter(name, value string) {
	f.topic = check.Must(f.Topics.Alter(f.t.Context(), f.topic.ID, topic.Alteration{Edits: []topic.Edit{{Name: name, Value: value}}}))
}

func (f *fixture) snapshot() (*Snapshot, error) {
	return f.tables.Snapshot(f.t.Context(), []Request{{Name: events}}, nil)
}

// verify requires that a query would see every message exactly once.
func (f *fixture) verify() {
	f.t.Helper()
	snapshot, err := f.snapshot()
	check.OK(f.t, err)
	defer snapshot.Close()
	f.compare(snapshot.Sources[events], f.want)
}

func (f *fixture) compare(source *Source, want map[string]string) {
	f.t.Helper()
	got := f.read(source)
	if !maps.Equal(got, want) {
		f.t.Fatalf("got %d rows, want %d:\ngot  %.500s\nwant %.500s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) read(source *Source) map[string]string {
	found := map[string]string{}
	add := func(rows arrow.RecordBatch) error {
		cell := func(name string, row int) string {
			return rows.Column(rows.Schema().FieldIndices(name)[0]).ValueStr(row)
		}
		for row := range int(rows.NumRows()) {
			place := cell("_partition", row) + "/" + cell("_offset", row)
			if found[place] != "" {
				return fmt.Errorf("row %s is there twice", place)
			}
			found[place] = cell("n", row)
		}
		return nil
	}
	for _, group := range source.View.Files {
		for _, path := range group.Paths {
			check.OK(f.t, parquetfile.Read(f.t.Context(), path, add))
		}
	}
	columns := slices.Concat(source.View.Columns.FieldIndices("n"), []int{1, 0})
	for _, part := range source.View.Parts {
		for rows, err := range part(f.t.Context(), columns) {
			check.OK(f.t, err)
			check.OK(f.t, add(rows))
		}
	}
	return found
}

func (f *fixture) list() (infos []Info) {
	check.OK(f.t, f.Catalog.View(f.t.Context(), func(r catalog.Reader) (err error) {
		infos, err = List(f.t.Context(), r)
		return err
	}))
	return infos
}

func (f *fixture) info() Info { return f.list()[0] }

func (f *fixture) state() (s state, t tail) {
	check.OK(f.t, f.Catalog.View(f.t.Context(), func(r catalog.Reader) (err error) {
		s, t, err = readTail(f.t.Context(), r, events)
		return err
	}))
	return s, t
}

// writeOut moves about that many bytes of the tail into a file.
func (f *fixture) writeOut(bytes int64) error {
	s, t := f.state()
	_, err := f.tables.keeper(events).writeOut(f.t.Context(), demand{id: s.ID, target: t.ends(), inputBytes: bytes})
	return err
}

func (f *fixture) merge() (bool, error) {
	return f.tables.tidy(f.t.Context(), events, false, time.Now())
}

// addFiles writes out that many files of a few rows each.
func (f *fixture) addFiles(count int) {
	for range count {
		f.produce(0, 3)
		check.OK(f.t, f.writeOut(1<<20))
	}
}

func (f *fixture) awaitWriteOut() {
	check.Eventually(f.t, "the tail is written out", func() bool { return f.info().TailRows == 0 })
}

// storedFiles sweeps the store, and counts the Parquet files that are left.
func (f *fixture) storedFiles() int {
	for range 2 { // the first may only finish what an earlier one began
		check.OK(f.t, f.Files.Sweep(f.t.Context()))
	}
	entries, _ := os.ReadDir(f.Files.LocalDir()) // there is no folder until the first file
	return len(entries)
}

// retain lets the log free what it may.
func (f *fixture) retain() { check.OK(f.t, f.Log.Upkeep(f.t.Context(), time.Now())) }

// logBytes returns how many bytes of segments are live.
func (f *fixture) logBytes() (bytes int64) {
	for u, err := range files.Live(f.t.Context(), f.Catalog) {
		if check.OK(f.t, err); u.Kind == files.Segment {
			bytes += u.Live
		}
	}
	return bytes
}

// onPut decides the fate of each Parquet file that is written.
func (f *fixture) onPut(choose func() storetest.Fault) {
	f.faultyStore.Inject(func(op storetest.Op, name string) storetest.Fault {
		if op == storetest.Put && strings.HasSuffix(name, ".parquet") {
			return choose()
		}
		return storetest.None
	})
}

// onCommit decides the fate of each commit that changes a table's files.
func (f *fixture) onCommit(choose func() catalogtest.Fault) {
	f.faultyCatalog.Inject(func(b *catalog.Batch) catalogtest.Fault {
		if slices.ContainsFunc(b.Writes, func(w catalog.Write) bool { return strings.HasPrefix(w.Key, "x/file/") }) {
			return choose()
		}
		return catalogtest.None
	})
}
