package clients

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"

	"github.com/penstock-io/penstock/internal/check"
)

// saramaAt is sarama told that the broker is a given release of Kafka, which
// caps the versions of its requests.
func saramaAt(release sarama.KafkaVersion) library {
	s := saramaRelease{release}
	codecs := everyCodec
	if !release.IsAtLeast(sarama.V2_1_0_0) {
		codecs = slices.DeleteFunc(slices.Clone(codecs), func(c codec) bool { return c == "zstd" })
	}
	return library{name: "sarama-" + release.String(), codecs: codecs, produce: s.produce, consume: s.consume}
}

type saramaRelease struct{ sarama.KafkaVersion }

func (s saramaRelease) produce(t *testing.T, b *broker, topic string, c codec, messages []message) {
	config := sarama.NewConfig()
	config.Version = s.KafkaVersion
	config.Producer.Return.Successes = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Idempotent, config.Producer.RequiredAcks, config.Net.MaxOpenRequests = true, sarama.WaitForAll, 1
	check.OK(t, config.Producer.Compression.UnmarshalText([]byte(c)))
	producer, err := sarama.NewSyncProducer([]string{b.addr}, config)
	check.OK(t, err)
	defer producer.Close()

	var batch []*sarama.ProducerMessage
	for _, m := range messages {
		batch = append(batch, &sarama.ProducerMessage{
			Topic: topic, Partition: m.Partition, Key: sarama.StringEncoder(m.Key), Value: sarama.StringEncoder(m.Value),
			Headers: []sarama.RecordHeader{{Key: []byte(headerName), Value: []byte(m.Header)}},
		})
	}
	check.OK(t, producer.SendMessages(batch))
}

func (s saramaRelease) consume(t *testing.T, b *broker, topic, group string, count int) []message {
	config := sarama.NewConfig()
	config.Version = s.KafkaVersion
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.MaxWaitTime = 100 * time.Millisecond
	consumer, err := sarama.NewConsumerGroup([]string{b.addr}, group, config)
	check.OK(t, err)

	ctx, stop := context.WithCancel(patiently(t))
	defer stop()
	h := &saramaHandler{count: count, done: stop}
	err = consumer.Consume(ctx, []string{topic}, h) // it commits as it returns
	check.OK(t, consumer.Close())
	check.OK(t, err)
	return h.messages
}

// saramaHandler gathers count messages from all its partitions.
type saramaHandler struct {
	count int
	done  func()

	mu       sync.Mutex
	messages []message
}

func (*saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (h *saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for m := range claim.Messages() {
		session.MarkMessage(m, "")
		h.mu.Lock()
		h.messages = append(h.messages, message{m.Partition, string(m.Key), string(m.Value), string(m.Headers[0].Value)})
		if len(h.messages) == h.count {
			h.done()
		}
		h.mu.Unlock()
	}
	return nil
}
