package pipelines

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

const (
	steadyRate    = 5000 // a second
	datagramBytes = 256
	runTime       = 4 * time.Second
)

// due returns how many datagrams should have been sent. A burst is the last tenth of each second, at ten times the rate.
func due(elapsed time.Duration, bursts bool) int {
	count := elapsed.Seconds() * steadyRate
	if bursts {
		inBursts := elapsed.Truncate(time.Second)/10 + max(0, elapsed%time.Second-900*time.Millisecond)
		count += 9 * inBursts.Seconds() * steadyRate
	}
	return int(count)
}

// BenchmarkLatency times each datagram from its sending until a consumer has it from the topic.
// The baseline hands the same messages, on the same schedule, straight to a Kafka producer.
func BenchmarkLatency(b *testing.B) {
	for _, load := range []string{"steady", "bursts"} {
		b.Run(load+"/pipeline", func(b *testing.B) {
			broker := startBroker(b)
			r := broker.start(b, writePipeline(b, `
source: {udp: "127.0.0.1:0"}
stages:
  - route: {default: out, rules: [{pattern: '(?i)alarm level \d+', topic: alarms}]}
output: {partitions: 1}`), nil)
			conn := check.Must(net.Dial("udp", r.address()))
			defer conn.Close()
			measureLatency(b, broker, load == "bursts", func(data []byte) { check.Must(conn.Write(data)) })
		})
		b.Run(load+"/baseline", func(b *testing.B) {
			broker := startBroker(b)
			check.Must(broker.admin.CreateTopic(b.Context(), 1, 1, nil, "out"))
			producer := broker.newClient(b, kgo.ProducerBatchCompression(kgo.NoCompression()))
			measureLatency(b, broker, load == "bursts", func(data []byte) {
				producer.Produce(b.Context(), &kgo.Record{Topic: "out", Value: bytes.Clone(data)}, nil)
			})
		})
	}
}

func measureLatency(b *testing.B, broker broker, bursts bool, send func([]byte)) {
	consumer := broker.newClient(b, kgo.ConsumeTopics("out"))
	data := bytes.Repeat([]byte("."), datagramBytes)
	send(data) // which makes the connections
	check.OK(b, consumer.PollFetches(b.Context()).Err())

	var latencies []time.Duration
	total, lost := due(runTime, bursts), 0
	for b.Loop() {
		started, want := time.Now(), len(latencies)+total
		go func() {
			for sent := 0; sent < total; time.Sleep(100 * time.Microsecond) {
				for ; sent < min(due(time.Since(started), bursts), total); sent++ {
					binary.BigEndian.PutUint64(data, uint64(time.Since(started)))
					send(data)
				}
			}
		}()
		ctx, cancel := context.WithTimeout(b.Context(), 2*runTime)
		for len(latencies) < want && ctx.Err() == nil {
			for m := range consumer.PollFetches(ctx).RecordsAll() {
				latencies = append(latencies, time.Since(started)-time.Duration(binary.BigEndian.Uint64(m.Value)))
			}
		}
		cancel()
		lost += want - len(latencies)
	}
	slices.Sort(latencies)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1e3, "p50-ms")
	b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1e3, "p99-ms")
	b.ReportMetric(float64(lost), "lost")
}

// BenchmarkThroughput routes lines from standard input to a topic. The baseline gives the
// same lines to a Kafka producer. The allocations are the whole process's, the broker's included.
func BenchmarkThroughput(b *testing.B) {
	const count = 500_000
	line := fmt.Appendf(nil, "%-*s\n", datagramBytes-1, "valve 3 is open")
	lines := bytes.Repeat(line, 1000)
	measure := func(b *testing.B, run func()) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		b.SetBytes(count * datagramBytes)
		for b.Loop() {
			run()
		}
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(after.Mallocs-before.Mallocs)/float64(b.N*count), "allocs/record")
	}
	b.Run("pipeline", func(b *testing.B) {
		broker, path := startBroker(b), writePipeline(b, `
source: {file: "-"}
stages:
  - route: {default: other, rules: [{pattern: 'valve \d+', topic: out}]}
output: {partitions: 1}`)
		measure(b, func() {
			var parts []io.Reader
			for range count / 1000 {
				parts = append(parts, bytes.NewReader(lines))
			}
			check.OK(b, broker.start(b, path, io.MultiReader(parts...)).wait())
		})
	})
	b.Run("baseline", func(b *testing.B) {
		broker := startBroker(b)
		check.Must(broker.admin.CreateTopic(b.Context(), 1, 1, nil, "out"))
		producer := broker.newClient(b, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
		measure(b, func() {
			for range count {
				producer.Produce(b.Context(), &kgo.Record{Topic: "out", Value: line}, nil)
			}
			check.OK(b, producer.Flush(b.Context()))
		})
	})
}
