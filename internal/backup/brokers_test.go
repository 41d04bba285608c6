package backup_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
)

const (
	topic      = "events"
	partitions = 3
)

// place is where a cluster keeps its data.
type place struct{ dataDir, catalogURL, storeURL string }

// startS3 runs a server at which this process finds s3:// URLs.
func startS3(t *testing.T) *s3test.Server {
	s := s3test.Start(t, 1)
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return s
}

// broker is a whole server, and clients of it.
type broker struct {
	*server.Server
	t     *testing.T
	ctx   context.Context // it ends a broken test
	api   *client.Client
	kafka *kgo.Client
	admin *kadm.Client
}

func (p place) start(t *testing.T) *broker {
	s := servertest.Start(t, func(c *server.Config) {
		if c.CatalogURL, c.StoreURL = p.catalogURL, p.storeURL; p.dataDir != "" {
			c.DataDir = p.dataDir
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	b := &broker{Server: s, t: t, ctx: ctx, api: check.Must(client.New(s.HTTPAddr(), login.Login{}))}
	b.kafka = b.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	b.admin = kadm.NewClient(b.kafka)
	return b
}

func (b *broker) newClient(options ...kgo.Opt) *kgo.Client {
	c := check.Must(kgo.NewClient(append(options, kgo.SeedBrokers(b.KafkaAddr()), kgo.MetadataMinAge(50*time.Millisecond))...))
	b.t.Cleanup(c.Close)
	return c
}

func (b *broker) createTopic() {
	check.Must(b.admin.CreateTopic(b.ctx, partitions, -1, map[string]*string{"table.format": new("json")}, topic))
}

// value is the nth message. Now and then one needs a new column, so that a query writes the table out.
func value(n int64) string { return fmt.Sprintf(`{"n":%d,"c%d":true}`, n, min(n/20, 30)) }

// produce sends messages one at a time, so those of any moment are the first so many.
func (b *broker) produce(from, to int64) error {
	for n := from; n < to; n++ {
		record := &kgo.Record{Topic: topic, Partition: int32(n % partitions), Value: []byte(value(n))}
		if err := b.kafka.ProduceSync(b.ctx, record).FirstErr(); err != nil {
			return err
		}
	}
	return nil
}

func (b *broker) commit(offset int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	return b.admin.CommitAllOffsets(b.ctx, "readers", offsets)
}

func (b *broker) committed() int64 {
	return check.Must(b.admin.FetchOffsets(b.ctx, "readers"))[topic][0].At
}

func (b *broker) sql(query string) (string, error) {
	var out strings.Builder
	err := b.api.QueryCSV(b.ctx, query, &out)
	_, rows, _ := strings.Cut(out.String(), "\n")
	return strings.TrimSpace(rows), err
}

// count checks that the topic and its table hold the first so many messages, each in its place, and says how many.
func (b *broker) count() (count int64) {
	b.t.Helper()
	for _, end := range check.Must(b.admin.ListEndOffsets(b.ctx, topic))[topic] {
		check.OK(b.t, end.Err)
		count += end.Offset
	}
	consumer := b.newClient(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))
	defer consumer.Close()
	for read := int64(0); read < count; {
		fetches := consumer.PollFetches(b.ctx)
		check.OK(b.t, fetches.Err())
		for _, r := range fetches.Records() {
			n := r.Offset*partitions + int64(r.Partition)
			check.Equal(b.t, "a message", string(r.Value), value(n))
			check.Equal(b.t, "it follows no gap", n < count, true)
			read++
		}
	}
	rows := check.Must(b.sql(fmt.Sprintf("select count(*), count(distinct n) from events where n = _offset * %d + _partition", partitions)))
	check.Equal(b.t, "rows", rows, fmt.Sprintf("%d,%d", count, count))
	return count
}
