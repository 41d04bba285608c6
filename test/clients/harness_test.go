package clients

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// message is what a client sends, and what it must get back.
type message struct {
	Partition  int32
	Key, Value string
	Header     string // the value of headerName
}

const headerName = "origin"

// codec is a compression as Kafka's clients spell it.
type codec string

// library is one way of driving one client.
type library struct {
	name   string
	codecs []codec
	// produce returns once the messages, all of one partition, are acknowledged.
	produce func(t *testing.T, b *broker, topic string, c codec, messages []message)
	// consume reads count messages as a group's only member, commits, and leaves.
	consume func(t *testing.T, b *broker, topic, group string, count int) []message
}

type broker struct {
	addr  string
	admin *kadm.Client
}

func startBroker(t *testing.T, options ...func(*server.Config)) *broker {
	t.Helper()
	s := servertest.Start(t, options...)
	b := &broker{addr: s.KafkaAddr()}
	b.admin = kadm.NewClient(b.client(t))
	return b
}

func (b *broker) client(t *testing.T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	c, err := kgo.NewClient(append(opts, kgo.SeedBrokers(b.addr))...)
	check.OK(t, err)
	t.Cleanup(c.Close)
	return c
}

func (b *broker) createTopic(t *testing.T, name string, partitions int32) {
	t.Helper()
	_, err := b.admin.CreateTopic(t.Context(), partitions, -1, nil, name)
	check.OK(t, err)
}

// patiently gives a context that ends a broken test. No working one comes near its limit.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}
