package log_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
)

// TestRandomHistories checks the log against lists of values, while two
// brokers append to it and upkeep trims, folds and rewrites beside them.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			f := newFixture(t)
			brokers := []*fixture{f, f, f, f.anotherBroker()}
			orders := f.Topic("orders", 3)
			values, starts := make([][]string, orders.Partitions), make([]log.Offset, orders.Partitions)
			for step := range 400 {
				upkeep := make(chan error)
				go func() { upkeep <- f.Log.Upkeep(t.Context(), time.Now()) }()

				broker, index := brokers[random.IntN(len(brokers))], random.Int32N(orders.Partitions)
				p, end := log.Partition{Topic: orders.ID, Index: index}, log.Offset(len(values[index]))
				from := starts[index] + log.Offset(random.Int64N(int64(end-starts[index]+1)))
				switch n := random.IntN(100); {
				case n < 2:
					starts[index] = check.Must(broker.Log.DeleteRecords(t.Context(), p, from))
				case n < 4:
					broker.Log.EmptyCache()
				case n < 12:
					to := from + log.Offset(random.Int64N(int64(end-from+1)))
					check.Same(t, "a scan", check.Must(broker.scan(p, from, to)), append([]string{}, values[index][from:to]...))
				case n < 20:
					got := broker.consume(p, from, 1<<random.IntN(21))
					check.Same(t, "what a consumer sees", got, append([]string{}, values[index][from:][:len(got)]...))
				default:
					var writes []log.Write
					for range 1 + random.IntN(6) {
						to := random.Int32N(orders.Partitions)
						records := make([]batch.Record, 1+random.IntN(3))
						for i := range records {
							value := numbered(log.Offset(len(values[to])), 6+random.IntN(1<<random.IntN(16)))
							records[i], values[to] = record(value), append(values[to], value)
						}
						writes = append(writes, log.Write{Topic: orders, Partition: to, Batch: batch.Build(batch.Anonymous, records...)})
					}
					<-logtest.Submit(broker.Log, broker.Log.NewStream(), writes).Done()
				}
				if check.OK(t, <-upkeep); step%20 == 0 {
					check.OK(t, f.Log.Audit(t.Context()))
				}
			}
			f.settle(0)
			f.Log.EmptyCache()
			for i, want := range values {
				check.Same(t, "at the end", f.consume(log.Partition{Topic: orders.ID, Index: int32(i)}, starts[i], 1<<20), want[starts[i]:])
			}
		})
	}
}
