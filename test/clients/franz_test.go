package clients

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

var franzCodecs = map[codec]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

var franz = library{name: "franz-go", codecs: everyCodec, produce: franzProduce, consume: franzConsume}

func franzProduce(t *testing.T, b *broker, topic string, c codec, messages []message) {
	producer := b.client(t, kgo.ProducerBatchCompression(franzCodecs[c]), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	var records []*kgo.Record
	for _, m := range messages {
		records = append(records, &kgo.Record{
			Topic: topic, Partition: m.Partition, Key: []byte(m.Key), Value: []byte(m.Value),
			Headers: []kgo.RecordHeader{{Key: headerName, Value: []byte(m.Header)}},
		})
	}
	check.OK(t, producer.ProduceSync(patiently(t), records...).FirstErr())
}

func franzConsume(t *testing.T, b *broker, topic, group string, count int) (messages []message) {
	consumer := b.client(t, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.FetchMaxWait(100*time.Millisecond))
	defer consumer.Close()
	ctx := patiently(t)
	for len(messages) < count {
		fetches := consumer.PollFetches(ctx)
		check.OK(t, fetches.Err())
		for _, r := range fetches.Records() {
			messages = append(messages, message{r.Partition, string(r.Key), string(r.Value), string(r.Headers[0].Value)})
		}
	}
	check.OK(t, consumer.CommitUncommittedOffsets(ctx))
	return messages
}
