// Package sink has the two ends of a pipeline: any Kafka cluster, which is
// written with acks=all by an idempotent producer that never gives up on a
// broker that may come back, and a printer for dry runs.
package sink

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Compressions are the names of what may compress Kafka's batches. The first is the default.
var Compressions = []string{"none", "gzip", "snappy", "lz4", "zstd"}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// Config describes the producer.
type Config struct {
	Client      []kgo.Opt // how to reach the brokers
	Topics      []Topic
	Compression string
	Linger      time.Duration
	Notef       func(format string, args ...any)
}

// Kafka sends messages to a cluster.
type Kafka struct {
	client *kgo.Client
	// MaxMessageBytes is the most that all the topics take.
	MaxMessageBytes int
}

// Connect creates the topics that are missing, and returns a producer for them.
func Connect(ctx context.Context, c Config) (*Kafka, error) {
	maxBytes, err := prepareTopics(ctx, c)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(c.Client, []kgo.Opt{
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // hashes as the Java client does
		kgo.ProducerBatchCompression(codecs[c.Compression]),
		kgo.ProducerLinger(c.Linger),
		kgo.ProducerBatchMaxBytes(int32(maxBytes)),
		kgo.MaxBufferedRecords(math.MaxInt32), // the engine's queue is the bound
		kgo.UnknownTopicRetries(20),           // a new topic takes a moment to reach every broker
		kgo.ProduceRequestTimeout(time.Minute),
	})...)
	if err != nil {
		return nil, err
	}
	return &Kafka{client: client, MaxMessageBytes: maxBytes}, nil
}

// Send implements engine.Sink.
func (k *Kafka) Send(messages []kgo.Record, answer func(*kgo.Record, error)) {
	now := time.Now()
	for i := range messages {
		if messages[i].Timestamp.IsZero() {
			messages[i].Timestamp = now
		}
		k.client.Produce(context.Background(), &messages[i], answer)
	}
}

// Close fails whatever is not yet acknowledged.
func (k *Kafka) Close() { k.client.Close() }
