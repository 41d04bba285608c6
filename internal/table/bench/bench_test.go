// Package bench compares the CPU cost of a table with DuckDB's for the same
// work. It is apart from package table so that those tests need not link DuckDB.
package bench

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/table"
)

const (
	// inputVariable names a file of JSON lines to use instead of generated ones.
	inputVariable = "PENSTOCK_BENCH_JSONL"
	// A shorter file is repeated, so that start-up costs count for little.
	inputBytes = 256 << 20
	batchBytes = 1_000_000
	partitions = 8
)

// BenchmarkJSONToTable reports the megabytes of JSON that each side turns into
// zstd Parquet per second of the process's CPU time, and the ratio of the two.
// Penstock's side includes appending to the log, reading it back and all upkeep.
func BenchmarkJSONToTable(b *testing.B) {
	input := readInput(b)
	path := filepath.Join(b.TempDir(), "input.jsonl")
	check.OK(b, os.WriteFile(path, input, 0o600))

	var ours, theirs cost
	for b.Loop() {
		rows := int64(bytes.Count(input, []byte("\n")))
		theirs.add(withDuckDB(b, path, rows))
		ours.add(withPenstock(b, input, rows))
	}
	megabytes := float64(b.N*len(input)) / 1e6
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(megabytes/ours.cpu.Seconds(), "penstock-MB/cpu-s")
	b.ReportMetric(megabytes/theirs.cpu.Seconds(), "duckdb-MB/cpu-s")
	b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "speed-ratio")
	b.ReportMetric(float64(ours.fileBytes)/float64(theirs.fileBytes), "size-ratio")
}

type cost struct {
	cpu       time.Duration
	fileBytes int64
}

func (c *cost) add(more cost) { c.cpu, c.fileBytes = c.cpu+more.cpu, c.fileBytes+more.fileBytes }

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func withDuckDB(b *testing.B, path string, rows int64) cost {
	db := check.Must(sql.Open("duckdb", ""))
	defer db.Close()
	check.OK(b, db.PingContext(b.Context()))
	output := filepath.Join(b.TempDir(), "output.parquet")

	start := cpuTime(b)
	result, err := db.ExecContext(b.Context(), "COPY (FROM read_ndjson($1)) TO $2 (FORMAT parquet, COMPRESSION zstd)", path, output)
	cpu := cpuTime(b) - start
	check.OK(b, err)
	check.Equal(b, "rows", check.Must(result.RowsAffected()), rows)
	return cost{cpu, check.Must(os.Stat(output)).Size()}
}

func withPenstock(b *testing.B, input []byte, rows int64) cost {
	env := logtest.New(b, func(c *log.Config) {
		c.MemoryBytes, c.SegmentBytes, c.Interval = log.DefaultMemoryBytes, 128<<20, time.Second // as a server has them
	})
	// The short age is for the end of the input, which may not fill a tail.
	tables := table.Open(table.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, TailAge: 2 * time.Second})
	defer tables.Close()
	source := env.Topic("events", partitions, "table.format=json")
	batches := encode(input)

	start := cpuTime(b)
	for i, encoded := range batches {
		check.OK(b, tables.Admit(b.Context(), source, len(encoded)))
		check.OK(b, env.Write(source, int32(i%partitions), encoded).Err)
	}
	var info table.Info
	for info.Rows == 0 || info.TailRows > 0 {
		time.Sleep(100 * time.Millisecond) // a closer watch would add to the cost
		check.OK(b, env.Catalog.View(b.Context(), func(r catalog.Reader) error {
			info = check.Must(table.List(b.Context(), r))[0]
			return nil
		}))
	}
	cpu := cpuTime(b) - start
	check.Equal(b, "rows", info.Rows, rows)
	return cost{cpu, info.Bytes}
}

// encode does a producer's work.
func encode(input []byte) (batches []batch.Batch) {
	var records []batch.Record
	var size int
	for line := range bytes.Lines(input) {
		records = append(records, batch.Record{Timestamp: time.Now().UnixMilli(), Value: line[:len(line)-1]})
		if input, size = input[len(line):], size+len(line); size >= batchBytes*9/10 || len(input) == 0 {
			batches = append(batches, batch.Build(batch.Anonymous, records...))
			records, size = records[:0], 0
		}
	}
	return batches
}

func readInput(b *testing.B) []byte {
	path := os.Getenv(inputVariable)
	if path == "" {
		return generate()
	}
	lines, err := os.ReadFile(path)
	check.OK(b, err)
	lines = append(bytes.TrimSpace(lines), '\n')
	return bytes.Repeat(lines, max(1, inputBytes/len(lines)))
}

// generate returns orders of about 450 bytes, with nested objects, a list, a
// time, and strings both repeated and unique.
func generate() (lines []byte) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(choices string) string {
		words := strings.Fields(choices)
		return words[r.IntN(len(words))]
	}
	const goods = "kettle lamp chair rug mirror clock vase shelf stool basket blanket teapot"
	for at := time.Date(2031, 5, 6, 0, 0, 0, 0, time.UTC); len(lines) < inputBytes; at = at.Add(time.Duration(r.IntN(20e6))) {
		user := r.IntN(1e6)
		lines = fmt.Appendf(lines, `{"id":"%016x%016x","at":%q,"status":%q,"user":{"id":%d,"email":"user%d@example.com","member":%t,`,
			r.Uint64(), r.Uint64(), at.Format("2006-01-02T15:04:05.000Z"), pick("placed paid shipped returned"), user, user, user%3 == 0)
		lines = fmt.Appendf(lines, `"place":{"country":%q,"lat":%.5f,"lon":%.5f}},"items":%d,"total":%.2f,"coupon":%s,"tags":[%q,%q],`,
			pick("BR DE FR IN JP NG US"), r.Float64()*180-90, r.Float64()*360-180, 1+r.IntN(9), r.Float64()*500, pick(`null null null "SPRING"`), pick(goods), pick(goods))
		lines = fmt.Appendf(lines, `"url":"https://shop.example.com/%s/%d?from=%s","note":"Please leave the %s and the %s by the %s door","ms":%d}`+"\n",
			pick(goods), r.IntN(1e5), pick("search mail advert"), pick(goods), pick(goods), pick("front back side"), r.IntN(2000))
	}
	return lines
}
