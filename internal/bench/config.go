// Package bench measures any Kafka-compatible cluster. It writes to a topic of
// its own, reads everything back, checks each message's content and order, and
// deletes the topic. Its memory does not grow with the length of a run.
package bench

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/client/login"
)

// Config is a workload.
type Config struct {
	Brokers           []string
	Login             login.Login
	Partitions        int32
	ReplicationFactor int16 // -1: the cluster's default
	TopicConfigs      map[string]*string

	Duration     time.Duration
	Rate         int // messages a second in all; 0: as fast as possible
	MessageBytes int64
	BatchBytes   int64
	Linger       time.Duration
	Codec        string
	Keyed        bool // spread messages over all partitions, instead of filling one batch at a time
	Idempotent   bool
	Producers    int
	Consumers    int  // 0: nothing is read back
	Copies       int  // how many times everything is read, each by its own consumers
	Groups       bool // each copy is read by a consumer group of one member, which commits its offsets

	// Prebuilt sends one batch again and again, and checks only checksums and offsets. These two need it.
	Prebuilt      bool
	MaxBytes      int64  // if set, writing ends at about this much
	BeforeReading func() // if set, called between writing and reading, which then do not overlap

	Progress  func(Progress)    // if set, called once a second
	Measuring func(begins bool) // if set, called as the measurement begins and as it ends
}

// DefaultConfig is the standard workload, less the brokers.
func DefaultConfig() Config {
	return Config{
		Partitions: 192, ReplicationFactor: -1,
		Duration: 30 * time.Second, MessageBytes: 1 << 10, BatchBytes: 1_000_000, Linger: 4 * time.Millisecond,
		Codec: "none", Producers: 2, Consumers: 2, Copies: 1,
	}
}

const (
	maxClients    = 1000
	maxBatchBytes = 64 << 20

	// batchOverheadBytes covers the framing of a batch that holds one message.
	batchOverheadBytes = 256
)

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func (c Config) validate() error {
	_, knownCodec := codecs[c.Codec]
	switch {
	case len(c.Brokers) == 0:
		return errors.New("no brokers were given")
	case !knownCodec:
		return fmt.Errorf("unknown codec %q: use none, gzip, snappy, lz4 or zstd", c.Codec)
	case c.Partitions < 1:
		return errors.New("the topic needs at least one partition")
	case c.Duration <= 0:
		return errors.New("the duration must be above zero")
	case c.Rate < 0:
		return errors.New("the rate cannot be negative")
	case c.Producers < 1 || c.Producers > maxClients:
		return fmt.Errorf("there must be 1 to %d producers", maxClients)
	case c.Consumers < 0 || c.Consumers > maxClients:
		return fmt.Errorf("there must be 0 to %d consumers", maxClients)
	case c.Copies < 1 || c.Copies*c.Consumers > maxClients:
		return fmt.Errorf("there must be at least one copy, and at most %d consumers in all", maxClients)
	case c.Groups && (c.Prebuilt || c.Consumers != 1):
		return errors.New("groups need exactly one consumer each, and cannot read prebuilt batches")
	case c.MessageBytes < int64(minMessageBytes):
		return fmt.Errorf("a message needs at least %d bytes, to hold what is verified", minMessageBytes)
	case c.BatchBytes > maxBatchBytes:
		return fmt.Errorf("a batch can have at most %d bytes", maxBatchBytes)
	case c.MessageBytes+batchOverheadBytes > c.BatchBytes:
		return fmt.Errorf("a message of %d bytes does not fit a batch of %d: raise the batch size, and the topic's max.message.bytes with it",
			c.MessageBytes, c.BatchBytes)
	}
	return nil
}
