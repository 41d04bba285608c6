package bench

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/bench"
	"github.com/penstock-io/penstock/internal/check"
)

// untilAcknowledged starts a broker that has stopped, and times it up to its first acknowledgement.
func (p *broker) untilAcknowledged(ctx context.Context) time.Duration {
	began := time.Now()
	p.start()
	client := check.Must(kgo.NewClient(kgo.SeedBrokers(p.addr), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0)))
	defer client.Close()
	check.OK(p.b, client.ProduceSync(ctx, &kgo.Record{Topic: "first"}).FirstErr())
	return time.Since(began)
}

// BenchmarkRestart fills 192 partitions, kills the broker, times its return, and reads everything back from the disk.
func BenchmarkRestart(b *testing.B) {
	broker := startBroker(b, nil)
	c := workload(keyed)
	c.Brokers, c.Duration, c.MaxBytes = []string{broker.addr}, time.Hour, int64(*gigabytes*1e9)
	c.BeforeReading = func() {
		time.Sleep(5 * time.Second) // for the last extents to be folded
		broker.stop(syscall.SIGKILL)
		b.ReportMetric(broker.untilAcknowledged(b.Context()).Seconds(), "s-to-first-ack")
		b.ReportMetric(broker.folderBytes("catalog")/1e6, "catalog-MB")
		b.ReportMetric(broker.folderBytes("store")/1e6, "store-MB")
	}
	result, err := bench.Run(b.Context(), c)
	check.OK(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(result.Read.MBPerSecond, "catch-up-MB/s")
}
