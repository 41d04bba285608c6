package kafka

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

func TestLargeBatchesComeBackIntact(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("large", 1, "max.message.bytes=1000000000")
	conn := b.dial()
	for i, size := range []int{log.LargeFrameBytes + 1, 100, buffer.MaxHeldBytes + 1} {
		value := make([]byte, size)
		check.Must(rand.NewChaCha8([32]byte{byte(i)}).Read(value))
		sent := batch.Build(batch.Anonymous, batch.Record{Timestamp: time.Now().UnixMilli(), Value: value})
		result := produced(conn, produceRequest(9+int16(i), "large", 0, sent))
		hasCode(t, "produce", result.ErrorCode, nil)
		sent.Place(batch.Offset(i))
		check.Equal(t, "the same bytes", bytes.Equal(fetched(conn, fetchRequest(12, "large", int64(i))).RecordBatches, sent), true)
	}
}

func TestALargeBatchOverItsLimitIsPassedOver(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("large", 2, "max.message.bytes=9000000")
	fits := batchOf(strings.Repeat("x", 9_000_000-74))
	check.Equal(t, "size", len(fits), 9_000_000)
	for _, version := range []int16{8, 9} {
		req := produceRequest(version, "large", 0, batchOf(strings.Repeat("x", 9_000_001-74)))
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: 1, Records: fits})
		results := call[*kmsg.ProduceResponse](b.dial(), req).Topics[0].Partitions
		hasCode(t, "one byte over", results[0].ErrorCode, kerr.MessageTooLarge)
		hasCode(t, "at the limit", results[1].ErrorCode, nil)
	}
}

func TestBatchesAreStoredInTheirTopicsCodec(t *testing.T) {
	b := startBroker(t)
	value := []byte(strings.Repeat("compressible ", 10_000))
	for codec, name := range []string{"uncompressed", "gzip", "snappy", "lz4", "zstd"} {
		b.Env.Topic(name, 1, "compression.type="+name)
		for _, sent := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.ZstdCompression()} {
			check.OK(t, b.client(kgo.ProducerBatchCompression(sent)).ProduceSync(t.Context(), &kgo.Record{Topic: name, Value: value}).FirstErr())
		}
		for c, read := b.client(kgo.ConsumeTopics(name)), 0; read < 2; {
			fetches := c.PollFetches(t.Context())
			check.OK(t, fetches.Err())
			for r := range fetches.RecordsAll() {
				check.Equal(t, "codec", int(r.Attrs.CompressionType()), codec)
				check.Equal(t, "the same value", bytes.Equal(r.Value, value), true)
				read++
			}
		}
	}
	b.Env.Topic("tight", 1, "compression.type=uncompressed", "max.message.bytes=50000")
	err := b.client(kgo.ProducerBatchCompression(kgo.ZstdCompression())).ProduceSync(t.Context(), &kgo.Record{Topic: "tight", Value: value}).FirstErr()
	check.Is(t, err, kerr.MessageTooLarge)
}
