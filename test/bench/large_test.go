package bench

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

// BenchmarkLargeMessage passes 950 MiB through a broker, twice under one key, while small
// messages flow. It then has the topic queried and compacted, and reports the broker's peak memory.
func BenchmarkLargeMessage(b *testing.B) {
	const limit = 1_000_000_000
	broker, ctx := startBroker(b, nil), b.Context()
	newClient := func(options ...kgo.Opt) *kgo.Client {
		c := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(broker.addr), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))...))
		b.Cleanup(c.Close)
		return c
	}
	admin := kadm.NewClient(newClient())
	check.Must(admin.CreateTopic(ctx, 1, -1, map[string]*string{"max.message.bytes": new("1000000000"), "cleanup.policy": new("compact")}, "large"))
	large := newClient(kgo.ConsumeTopics("large"), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProduceRequestTimeout(time.Minute),
		kgo.ProducerBatchMaxBytes(limit), kgo.BrokerMaxWriteBytes(1<<30), kgo.BrokerMaxReadBytes(1<<30), kgo.RequestTimeoutOverhead(time.Minute))

	var waits []time.Duration
	var flowing sync.WaitGroup
	small, stopSmall := context.WithCancel(ctx)
	flowing.Go(func() {
		for c := newClient(); small.Err() == nil; time.Sleep(5 * time.Millisecond) {
			began := time.Now()
			if c.ProduceSync(small, &kgo.Record{Topic: "small"}).FirstErr() == nil {
				waits = append(waits, time.Since(began))
			}
		}
	})
	value := make([]byte, 950<<20)
	check.Must(rand.NewChaCha8([32]byte{}).Read(value))
	for range 2 {
		check.OK(b, large.ProduceSync(ctx, &kgo.Record{Topic: "large", Key: []byte("key"), Value: value}).FirstErr())
		fetches := large.PollRecords(ctx, 1)
		check.OK(b, fetches.Err())
		check.Equal(b, "the message is intact", bytes.Equal(fetches.Records()[0].Value, value), true)
	}
	stopSmall()
	flowing.Wait()

	check.Eventually(b, "a query finds that compaction has left the second", func() bool {
		resp, err := http.Post("http://"+broker.http+"/v1/sql?format=csv", "text/plain", strings.NewReader("SELECT _offset, _key FROM topics.large"))
		check.OK(b, err)
		defer resp.Body.Close()
		return string(check.Must(io.ReadAll(resp.Body))) == "_offset,_key\n1,key\n"
	})
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(broker.peakMB(), "peak-MB")
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "small-p50-ms")
	b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "small-max-ms")
}
