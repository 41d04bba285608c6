package migrate

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// side is a broker that plays the source or the target.
type side struct {
	t        *testing.T
	addr     string
	api      *client.Client
	producer *kgo.Client
	admin    *kadm.Client
}

func newSide(t *testing.T, options ...func(*server.Config)) *side {
	broker := servertest.Start(t, options...)
	s := &side{t: t, addr: broker.KafkaAddr(), api: check.Must(client.New(broker.HTTPAddr(), login.Login{}))}
	s.producer = s.client()
	s.admin = kadm.NewClient(s.producer)
	return s
}

func (s *side) client(options ...kgo.Opt) *kgo.Client {
	c := check.Must(kgo.NewClient(append(options,
		kgo.SeedBrokers(s.addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))...))
	s.t.Cleanup(c.Close)
	return c
}

func (s *side) create(name string, partitions int32, configs ...string) {
	set := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		set[key] = &value
	}
	check.Must(s.admin.CreateTopic(s.t.Context(), partitions, 1, set, name))
}

func (s *side) set(name, key, value string) {
	altered := check.Must(s.admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, name))
	check.OK(s.t, altered[0].Err)
}

func (s *side) config(name, key string) string {
	for _, c := range check.Must(s.admin.DescribeTopicConfigs(s.t.Context(), name))[0].Configs {
		if c.Key == key {
			return c.MaybeValue()
		}
	}
	return ""
}

// records makes one of each "key=value", and a tombstone of each "key".
func records(topic string, pairs ...string) (made []*kgo.Record) {
	for _, pair := range pairs {
		r := &kgo.Record{Topic: topic}
		key, value, found := strings.Cut(pair, "=")
		if r.Key = []byte(key); found {
			r.Value = []byte(value)
		}
		made = append(made, r)
	}
	return made
}

func (s *side) produce(all ...*kgo.Record) {
	check.OK(s.t, s.producer.ProduceSync(s.t.Context(), all...).FirstErr())
}

// begin leaves a transaction open, and returns what ends it.
func (s *side) begin(id string, all ...*kgo.Record) func(kgo.TransactionEndTry) {
	c := s.client(kgo.TransactionalID(id))
	check.OK(s.t, c.BeginTransaction())
	check.OK(s.t, c.ProduceSync(s.t.Context(), all...).FirstErr())
	return func(how kgo.TransactionEndTry) {
		open := s.bounds(all[0].Topic)[1]
		check.OK(s.t, c.EndTransaction(s.t.Context(), how))
		check.Eventually(s.t, "the marker is written", func() bool { return s.bounds(all[0].Topic)[1] > open })
	}
}

// place starts partition 0 with batches at their own offsets.
func (s *side) place(topic string, batches ...batch.Batch) {
	check.OK(s.t, s.api.Skip(s.t.Context(), topic, 0, int64(batches[0].BaseOffset())))
	for _, b := range batches {
		check.Must(s.api.Import(s.t.Context(), topic, 0, b))
	}
}

func (s *side) deleteBefore(topic string, at int64) {
	var before kadm.Offsets
	before.AddOffset(topic, 0, at, -1)
	check.OK(s.t, check.Must(s.admin.DeleteRecords(s.t.Context(), before)).Error())
}

// bounds returns the start and the end of partition 0.
func (s *side) bounds(topic string) [2]int64 {
	return [2]int64{
		check.Must(s.admin.ListStartOffsets(s.t.Context(), topic))[topic][0].Offset,
		check.Must(s.admin.ListEndOffsets(s.t.Context(), topic))[topic][0].Offset,
	}
}

// consume describes what an ordinary read_committed consumer gets of a partition, up to the key "last".
func (s *side) consume(topic string, index int32) (lines []string) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	c := s.client(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(20*time.Millisecond),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {index: kgo.NewOffset().AtStart()}}))
	defer c.Close()
	for {
		fetches := c.PollFetches(ctx)
		check.OK(s.t, fetches.Err())
		for _, r := range fetches.Records() {
			lines = append(lines, fmt.Sprintf("%d %d %#v %#v %#v", r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers))
			if string(r.Key) == "last" {
				return lines
			}
		}
	}
}

func (s *side) compactTo(topic string, left int) {
	s.set(topic, "max.compaction.lag.ms", "1")
	check.Eventually(s.t, "the topic is compacted", func() bool { return len(s.consume(topic, 0)) == left })
}

func (s *side) commit(group, topic string, at int64) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, At: at, LeaderEpoch: 7, Metadata: "note"})
	check.OK(s.t, s.admin.CommitAllOffsets(s.t.Context(), group, offsets))
}

func (s *side) committed(group, topic string) kadm.Offset {
	offsets, _ := s.admin.FetchOffsets(s.t.Context(), group) // there may be no such group yet
	return offsets[topic][0].Offset
}

// move is two brokers, and what imports between them have said.
type move struct {
	t              *testing.T
	source, target *side
	config         Config

	mu   sync.Mutex
	said string
}

func newMove(t *testing.T, targetOptions ...func(*server.Config)) *move {
	t.Parallel()
	m := &move{t: t, source: newSide(t), target: newSide(t, targetOptions...)}
	m.config = Config{
		Source: Endpoint{Brokers: []string{m.source.addr}}, Target: Endpoint{Brokers: []string{m.target.addr}},
		Appender: m.target.api, Interval: 20 * time.Millisecond,
		Notify: func(line string) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.said += line + "\n"
			t.Log(line)
		},
	}
	return m
}

func (m *move) open() *Import {
	opened := check.Must(Open(m.t.Context(), m.config))
	m.t.Cleanup(opened.Close)
	return opened
}

// run copies and verifies as a new process would.
func (m *move) run(problems int) Tally {
	m.t.Helper()
	opened := m.open()
	check.Must(opened.Copy(m.t.Context()))
	return m.verifyWith(opened, problems)
}

func (m *move) verify(problems int) Tally {
	m.t.Helper()
	return m.verifyWith(m.open(), problems)
}

func (m *move) verifyWith(opened *Import, problems int) Tally {
	m.t.Helper()
	tally := check.Must(opened.Verify(m.t.Context()))
	check.Equal(m.t, "problems", opened.Problems(), problems)
	return tally
}

func (m *move) mustHaveSaid(text string) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !strings.Contains(m.said, text) {
		m.t.Fatalf("%q is not in:\n%s", text, m.said)
	}
}

func (m *move) mustMatch(topic string, index int32) {
	m.t.Helper()
	check.Same(m.t, "what consumers get of "+topic, m.target.consume(topic, index), m.source.consume(topic, index))
}

// intercepted is an Appender that can put faults in the way of another.
type intercepted struct {
	Appender
	instead func(ctx context.Context, topic string, partition int32, batches []byte) (int64, error)
}

func (i intercepted) Import(ctx context.Context, topic string, partition int32, batches []byte) (int64, error) {
	return i.instead(ctx, topic, partition, batches)
}

// batchAt builds a batch with records of the given offsets, the last with the key "last".
func batchAt(base, end offset, offsets ...offset) batch.Batch {
	return check.Must(batch.BuildBetween(base, end, batch.Zstd, func(yield func(*batch.Record, error) bool) {
		for i, at := range offsets {
			r := batch.Record{Offset: at, Timestamp: time.Now().UnixMilli(), Key: fmt.Append(nil, at), Value: fmt.Appendf(nil, `{"at":%d}`, at)}
			if i == len(offsets)-1 {
				r.Key = []byte("last")
			}
			yield(&r, nil)
		}
	}))
}
