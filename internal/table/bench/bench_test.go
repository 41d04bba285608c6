// Package bench measures tables, mostly against DuckDB doing the same
// work. It is apart from package table so that those tests need not link DuckDB.
package bench

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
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
	// A short age writes out the end of the input, which may not fill a tail.
	tailAge = 2 * time.Second
)

// BenchmarkJSONToTable reports the megabytes of JSON that each side turns into
// zstd Parquet per second of the process's CPU time, and the ratio of the two.
// Penstock's side includes appending to the log, reading it back and all upkeep.
// The rate is the sustained one: each side's first pass is not counted.
func BenchmarkJSONToTable(b *testing.B) {
	input := readInput(b)
	penstock, duckDB := newPenstock(b, input), newDuckDB(b, input)
	ourBytes, theirBytes := penstock(), duckDB()
	awaitIdle(b)

	var ours, theirs time.Duration
	for b.Loop() {
		theirs += cpuTime(b, duckDB)
		ours += cpuTime(b, penstock)
	}
	megabytes := float64(b.N*len(input)) / 1e6
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(megabytes/ours.Seconds(), "penstock-MB/cpu-s")
	b.ReportMetric(megabytes/theirs.Seconds(), "duckdb-MB/cpu-s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "speed-ratio")
	b.ReportMetric(float64(ourBytes)/float64(theirBytes), "size-ratio")
}

// A pass turns the whole input into Parquet once, and returns the size of all its side's files.
type pass func() (fileBytes int64)

// cpuTime charges a pass with the merges and the garbage that it leaves behind.
func cpuTime(b *testing.B, run pass) time.Duration {
	start := cpuSoFar(b)
	run()
	awaitIdle(b)
	return cpuSoFar(b) - start
}

func awaitIdle(b *testing.B) {
	runtime.GC()
	for busy := true; busy; {
		before := cpuSoFar(b)
		time.Sleep(tailAge / 3) // longer than upkeep waits between its rounds
		busy = cpuSoFar(b)-before > 20*time.Millisecond
	}
}

func cpuSoFar(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check.OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func countLines(input []byte) int64 { return int64(bytes.Count(input, []byte("\n"))) }

func newDuckDB(b *testing.B, input []byte) pass {
	// DuckDB does the most for each CPU-second on one thread.
	db := check.Must(sql.Open("duckdb", "?threads=1"))
	b.Cleanup(func() { db.Close() })
	from, to := filepath.Join(b.TempDir(), "input.jsonl"), filepath.Join(b.TempDir(), "output.parquet")
	check.OK(b, os.WriteFile(from, input, 0o600))
	rows := countLines(input)

	return func() int64 {
		result, err := db.ExecContext(b.Context(), "COPY (FROM read_ndjson($1)) TO $2 (FORMAT parquet, COMPRESSION zstd)", from, to)
		check.OK(b, err)
		check.Equal(b, "rows", check.Must(result.RowsAffected()), rows)
		return check.Must(os.Stat(to)).Size()
	}
}

func newPenstock(b *testing.B, input []byte) pass {
	env := logtest.New(b, asAServer)
	tables := table.Open(table.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, TailAge: tailAge})
	b.Cleanup(tables.Close)
	source := env.Topic("events", partitions, "table.format=json")
	batches, rows, sent := encode(input), countLines(input), int64(0)

	return func() int64 {
		for i, encoded := range batches {
			check.OK(b, tables.Admit(b.Context(), source, len(encoded)))
			check.OK(b, env.Write(source, int32(i%partitions), encoded).Err)
		}
		info := table.Info{TailRows: rows}
		for info.TailRows > 0 {
			time.Sleep(100 * time.Millisecond) // a closer watch would add to the cost
			check.OK(b, env.Catalog.View(b.Context(), func(r catalog.Reader) error {
				info = check.Must(table.List(b.Context(), r))[0]
				return nil
			}))
		}
		sent += rows
		check.Equal(b, "rows", info.Rows, sent)
		return info.Bytes
	}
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
