package clients

import (
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"

	"github.com/penstock-io/penstock/internal/check"
)

// kafkaGo is the one client that can write snappy both ways.
var kafkaGo = library{
	name:    "kafka-go",
	codecs:  []codec{"none", "gzip", rawSnappy, framedSnappy, "lz4", "zstd"},
	produce: kafkaGoProduce,
	consume: kafkaGoConsume,
}

func kafkaGoProduce(t *testing.T, b *broker, topic string, c codec, messages []message) {
	transport := &kafka.Transport{}
	defer transport.CloseIdleConnections()
	w := &kafka.Writer{
		Addr: kafka.TCP(b.addr), Transport: transport, Topic: topic, RequiredAcks: kafka.RequireAll, BatchSize: len(messages),
		Balancer: kafka.BalancerFunc(func(kafka.Message, ...int) int { return int(messages[0].Partition) }),
	}
	defer w.Close()
	check.OK(t, w.Compression.UnmarshalText([]byte(c.family())))
	compress.SnappyCodec.Framing = snappy.Framed // kafka-go has no setting for one writer
	if c == rawSnappy {
		compress.SnappyCodec.Framing = snappy.Unframed
	}

	var batch []kafka.Message
	for _, m := range messages {
		batch = append(batch, kafka.Message{
			Key: []byte(m.Key), Value: []byte(m.Value), Headers: []kafka.Header{{Key: headerName, Value: []byte(m.Header)}},
		})
	}
	check.OK(t, w.WriteMessages(patiently(t), batch...))
}

func kafkaGoConsume(t *testing.T, b *broker, topic, group string, count int) (messages []message) {
	r := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{b.addr}, Topic: topic, GroupID: group, MaxWait: 500 * time.Millisecond})
	defer r.Close()
	ctx := patiently(t)
	var read []kafka.Message
	for range count {
		m, err := r.FetchMessage(ctx)
		check.OK(t, err)
		read = append(read, m)
		messages = append(messages, message{int32(m.Partition), string(m.Key), string(m.Value), string(m.Headers[0].Value)})
	}
	check.OK(t, r.CommitMessages(ctx, read...))
	return messages
}
