package bench

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

var largeRows = flag.Int64("rows", 20_000_000, "the rows of BenchmarkLargeTable")

const (
	batchRows = 5000
	tries     = 9
	ingestFor = 30 * time.Second
)

// BenchmarkLargeTable times look-ups, an aggregate, and queries that follow acknowledgements. It needs Linux.
func BenchmarkLargeTable(b *testing.B) {
	s := newShop(b)
	check.OK(b, s.tables.Create(b.Context(), table.Spec{Name: "by_id", Topic: s.topic.Name, SortBy: []string{"id"}}))
	started := time.Now()
	for s.sent < *largeRows {
		s.send()
	}
	check.OK(b, s.tables.Flush(b.Context(), "by_id"))
	topRate := float64(s.sent) / time.Since(started).Seconds()
	check.OK(b, s.tables.Create(b.Context(), table.Spec{Name: "unsorted", Topic: s.topic.Name}))
	check.OK(b, s.tables.Create(b.Context(), table.Spec{Name: "by_ref", Topic: s.topic.Name, SortBy: []string{"ref"}}))
	for _, name := range []string{"by_id", "by_ref", "unsorted"} {
		check.OK(b, s.tables.Flush(b.Context(), name))
		check.OK(b, s.tables.Tidy(b.Context(), name))
		s.milliseconds("SELECT count(id) FROM "+name, 1) // a file is read whole, for its checksum, at its first use
	}
	awaitIdle(b)

	b.Run("LookUpNumber", func(b *testing.B) { s.lookUp(b, "id", func(id int64) string { return fmt.Sprint(id) }) })
	b.Run("LookUpText", func(b *testing.B) { s.lookUp(b, "ref", func(id int64) string { return "'" + refOf(id) + "'" }) })
	b.Run("Aggregate", s.aggregate)
	check.OK(b, errors.Join(s.tables.Drop(b.Context(), "unsorted"), s.tables.Drop(b.Context(), "by_ref")))
	b.Run("AfterAcknowledgement", func(b *testing.B) { s.afterAcknowledgement(b, topRate) })
}

// shop is a topic of orders, whose ids arrive in no order.
type shop struct {
	*logtest.Env
	b      *testing.B
	tables *table.Tables
	engine *query.Engine
	topic  *topic.Topic
	sent   int64
}

func newShop(b *testing.B) *shop {
	env := logtest.New(b, asAServer)
	tables := table.Open(table.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log})
	b.Cleanup(tables.Close)
	engine := check.Must(query.Open(query.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, Tables: tables}))
	b.Cleanup(engine.Close)
	return &shop{Env: env, b: b, tables: tables, engine: engine, topic: env.Topic("orders", partitions)}
}

func asAServer(c *log.Config) {
	c.MemoryBytes, c.SegmentBytes, c.Interval = log.DefaultMemoryBytes, 128<<20, time.Second
}

// idOf scatters numbers over 40 bits, and gives no two the same id.
func idOf(n int64) int64 {
	const mask = 1<<40 - 1
	n = n * 0x5851f42d4d & mask
	return (n ^ n>>21) * 0x14057b7ef7 & mask
}

func refOf(id int64) string { return fmt.Sprintf("%016x", uint64(id)*0x9e3779b97f4a7c15) }

func order(n int64) batch.Record {
	id, now := idOf(n), time.Now().UnixMilli()
	return batch.Record{Timestamp: now, Value: fmt.Appendf(nil, `{"id":%d,"ref":%q,"country":"c%d","user":{"id":%d},"total":%d.5,"page":"/goods/%d"}`,
		id, refOf(id), id%97, id%999_983, id%499, id%50_021)}
}

func (s *shop) send() {
	records := make([]batch.Record, batchRows)
	for i := range records {
		records[i] = order(s.sent + int64(i))
	}
	s.sent += batchRows
	s.write(int32(s.sent/batchRows%partitions), records...)
}

func (s *shop) write(partition int32, records ...batch.Record) {
	encoded := batch.Build(batch.Anonymous, records...)
	check.OK(s.b, s.tables.Admit(s.b.Context(), s.topic, len(encoded)))
	check.OK(s.b, s.Write(s.topic, partition, encoded).Err)
}

// milliseconds times a query that must have so many rows.
func (s *shop) milliseconds(sql string, want int) float64 {
	started, rows := time.Now(), 0
	result := check.Must(s.engine.Query(s.b.Context(), sql))
	for result.Next() {
		rows++
	}
	check.OK(s.b, result.Err())
	result.Close()
	check.Equal(s.b, "rows of "+sql, rows, want)
	return time.Since(started).Seconds() * 1000
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// bytesRead counts what the process has read, from the disk or its cache.
func bytesRead() float64 {
	text := regexp.MustCompile(`rchar: (\d+)`).FindSubmatch(check.Must(os.ReadFile("/proc/self/io")))[1]
	return check.Must(strconv.ParseFloat(string(text), 64))
}

func (s *shop) lookUp(b *testing.B, key string, literal func(id int64) string) {
	var sorted, unsorted, read []float64
	for i := range int64(tries) {
		where := " WHERE " + key + " = " + literal(idOf(i*s.sent/tries))
		before := bytesRead()
		sorted, read = append(sorted, s.milliseconds("FROM by_"+key+where, 1)), append(read, bytesRead()-before)
		unsorted = append(unsorted, s.milliseconds("FROM unsorted"+where, 1))
	}
	size := float64(check.Must(s.tables.Describe(b.Context(), "by_"+key)).Bytes)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(size/1e6, "table-MB")
	b.ReportMetric(100*quantile(read, 1)/size, "most-read-%")
	b.ReportMetric(quantile(sorted, 0.5), "sorted-ms")
	b.ReportMetric(quantile(unsorted, 0.5), "unsorted-ms")
	b.ReportMetric(quantile(unsorted, 0.5)/quantile(sorted, 0.5), "times-faster")
}

// aggregate gives DuckDB the threads that a query has.
func (s *shop) aggregate(b *testing.B) {
	const statement, countries = "SELECT country, count(*), sum(total), avg(user__id) FROM %s GROUP BY country", 97
	snapshot := check.Must(s.tables.Snapshot(b.Context(), []table.Request{{Name: "by_id"}}, nil))
	defer snapshot.Close()
	folder := b.TempDir()
	for _, group := range snapshot.Sources["by_id"].View.Files {
		for _, path := range group.Paths {
			check.OK(b, os.Symlink(path, filepath.Join(folder, filepath.Base(path))))
		}
	}
	db := check.Must(sql.Open("duckdb", fmt.Sprint("?threads=", max(1, runtime.GOMAXPROCS(0)-1))))
	defer db.Close()
	var ours, theirs []float64
	for range tries {
		ours = append(ours, s.milliseconds(fmt.Sprintf(statement, "by_id"), countries))
		started := time.Now()
		check.Must(db.ExecContext(b.Context(), fmt.Sprintf(statement, "'"+folder+"/*.parquet'")))
		theirs = append(theirs, time.Since(started).Seconds()*1000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(quantile(ours, 0.5), "penstock-ms")
	b.ReportMetric(quantile(theirs, 0.5), "duckdb-ms")
	b.ReportMetric(quantile(ours, 0.5)/quantile(theirs, 0.5), "ratio")
}

func (s *shop) afterAcknowledgement(b *testing.B, topRate float64) {
	ingesting, stop := context.WithTimeout(b.Context(), ingestFor)
	defer stop()
	var producer sync.WaitGroup
	before := s.sent
	producer.Go(func() {
		for started := time.Now(); ingesting.Err() == nil; s.send() {
			time.Sleep(time.Duration(float64(s.sent-before)/(topRate/2)*float64(time.Second)) - time.Since(started))
		}
	})
	var times []float64
	for n := int64(1 << 39); ingesting.Err() == nil; n++ {
		s.write(0, order(n))
		times = append(times, s.milliseconds(fmt.Sprint("FROM by_id WHERE id = ", idOf(n)), 1))
	}
	producer.Wait()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(topRate, "top-rows/s")
	b.ReportMetric(float64(s.sent-before)/ingestFor.Seconds(), "rows/s")
	b.ReportMetric(float64(len(times)), "queries")
	b.ReportMetric(quantile(times, 0.5), "p50-ms")
	b.ReportMetric(quantile(times, 0.99), "p99-ms")
}
