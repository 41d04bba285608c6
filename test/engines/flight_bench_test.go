//go:build engines && duckdb_arrow

package engines

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/duckdb/duckdb-go/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

// BenchmarkFlight reads a table by Flight SQL, and its Parquet files by DuckDB's own
// Arrow interface in this process, with as many threads as a broker gives a query.
func BenchmarkFlight(b *testing.B) {
	const rows, columns = 10_000_000, "SELECT id, placed, page, amount, visitor FROM "
	store := b.TempDir()
	u := servertest.Use(b, servertest.Start(b, func(c *server.Config) { c.StoreURL = store }), login.Login{})
	u.CreateTable("visits", wire.TableSpec{})
	u.SQL(fmt.Sprintf(`INSERT INTO topics.visits SELECT range AS id, to_timestamp(1700000000 + range / 10) AS placed,
		'/products/' || hash(range) %% 5000 AS page, (hash(range + 1) %% 100000) / 100 AS amount, hash(range + 2) %% 1000000 AS visitor FROM range(%d)`, rows))
	files := filepath.Join(store, "tables", "*.parquet")
	for settled := 0; settled < 10; time.Sleep(time.Second) { // until it is written out, and upkeep has nothing to merge
		if info := check.Must(u.API.Table(b.Context(), "visits")); info.TailRows == 0 && info.Files == len(check.Must(filepath.Glob(files))) {
			settled++
		} else {
			settled = 0
		}
	}

	flight := check.Must(flightsql.NewClient(u.Broker.FlightAddr(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer flight.Close()
	connector := check.Must(duckdb.NewConnector(fmt.Sprint("?threads=", max(1, runtime.GOMAXPROCS(0)-1)), nil))
	defer connector.Close()
	inProcess := check.Must(duckdb.NewArrowFromConn(check.Must(connector.Connect(b.Context()))))
	timed := func(start func() array.RecordReader) time.Duration {
		began, count := time.Now(), int64(0)
		stream := start()
		defer stream.Release()
		for stream.Next() {
			count += stream.RecordBatch().NumRows()
		}
		check.OK(b, stream.Err())
		check.Equal(b, "rows", count, rows)
		return time.Since(began)
	}

	var ours, theirs time.Duration
	for b.Loop() {
		theirs += timed(func() array.RecordReader {
			return check.Must(inProcess.QueryContext(b.Context(), columns+"'"+files+"'"))
		})
		ours += timed(func() array.RecordReader {
			return check.Must(flight.DoGet(b.Context(), check.Must(flight.Execute(b.Context(), columns+"visits")).Endpoint[0].Ticket))
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N)*rows/1e6/ours.Seconds(), "flight-Mrows/s")
	b.ReportMetric(float64(b.N)*rows/1e6/theirs.Seconds(), "duckdb-Mrows/s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "ratio")
}
