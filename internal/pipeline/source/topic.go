package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/sink"
)

const (
	commitInterval = time.Second
	requestTimeout = 15 * time.Second
	fetchBytes     = 8 << 20
	recordsPerPoll = 4096
)

// TopicConfig describes a topic to read.
type TopicConfig struct {
	Client       []kgo.Opt // how to reach the brokers
	Topic, Group string
	FromEnd      bool // where a group without offsets starts
	// Peek reads from the group's offsets, but does not join it or commit.
	Peek  bool
	Notef func(format string, args ...any)
}

// Topic reads a topic's committed messages as a member of a group. It commits
// an offset only when all that came of the messages before it is delivered.
type Topic struct {
	TopicConfig
	client *kgo.Client
	queue  atomic.Pointer[engine.Queue]
}

// OpenTopic checks that the topic exists, and starts to fetch it.
func OpenTopic(ctx context.Context, c TopicConfig) (*Topic, error) {
	t := &Topic{TopicConfig: c}
	start := kgo.NewOffset().AtStart()
	if c.FromEnd {
		start = kgo.NewOffset().AtEnd()
	}
	offsets, err := t.startingOffsets(ctx, start)
	if err != nil {
		return nil, err
	}
	options := []kgo.Opt{kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{c.Topic: offsets})}
	if !c.Peek {
		options = []kgo.Opt{
			kgo.ConsumerGroup(c.Group), kgo.ConsumeTopics(c.Topic), kgo.ConsumeStartOffset(start),
			kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitInterval),
			kgo.BlockRebalanceOnPoll(), kgo.OnPartitionsRevoked(t.handOver),
		}
	}
	t.client, err = kgo.NewClient(slices.Concat(c.Client, options, []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(fetchBytes), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	})...)
	return t, err
}

// startingOffsets looks the topic up, and with Peek also how far the group has come.
func (t *Topic) startingOffsets(ctx context.Context, start kgo.Offset) (map[int32]kgo.Offset, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := kgo.NewClient(t.Client...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := sink.Reach(ctx, client); err != nil {
		return nil, err
	}
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx, t.Topic)
	if err == nil && !topics.Has(t.Topic) {
		return nil, fmt.Errorf("the source topic %s does not exist; create it, or correct source.topic", t.Topic)
	}
	var committed kadm.OffsetResponses
	if err == nil && t.Peek {
		committed, err = admin.FetchOffsets(ctx, t.Group)
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("look up the source topic %s: %w", t.Topic, err)
	}
	offsets := map[int32]kgo.Offset{}
	for partition := range topics[t.Topic].Partitions {
		offsets[partition] = start
		if found, ok := committed.Lookup(t.Topic, partition); ok && found.At >= 0 {
			offsets[partition] = kgo.NewOffset().At(found.At)
		}
	}
	return offsets, nil
}

// Read implements engine.Source.
func (t *Topic) Read(ctx context.Context, q *engine.Queue) error {
	t.queue.Store(q)
	defer t.client.AllowRebalance()
	var r record.Record
	for ctx.Err() == nil {
		fetches := t.client.PollRecords(ctx, recordsPerPoll)
		for m := range fetches.RecordsAll() {
			r.Key, r.Value, r.Headers, r.Time = m.Key, m.Value, m.Headers, m.Timestamp
			if !q.PutAt(&r, engine.Position{Partition: m.Partition, Epoch: m.LeaderEpoch, Offset: m.Offset}) {
				return nil
			}
		}
		t.client.AllowRebalance()
		for _, failure := range fetches.Errors() {
			_, lostGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err)
			_, lostData := errors.AsType[*kgo.ErrDataLoss](failure.Err)
			switch {
			case ctx.Err() != nil:
			case !errors.Is(failure.Err, kerr.GroupAuthorizationFailed) && (lostGroup || lostData):
				t.Notef("Reading topic %s, and carrying on: %v", t.Topic, failure.Err)
			default:
				return fmt.Errorf("read topic %s in group %s: %w", t.Topic, t.Group, failure.Err)
			}
		}
	}
	return nil
}

// Delivered implements engine.Committer.
func (t *Topic) Delivered(positions []engine.Position) {
	if t.Peek {
		return
	}
	next := map[int32]kgo.EpochOffset{}
	for _, at := range positions {
		next[at.Partition] = kgo.EpochOffset{Epoch: at.Epoch, Offset: at.Offset + 1}
	}
	t.client.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{t.Topic: next})
}

// handOver finishes what was read of some partitions before another member gets them, which keeps each key in order.
func (t *Topic) handOver(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	q := t.queue.Load()
	if q == nil || len(revoked) == 0 {
		return
	}
	q.Flush(ctx)
	if err := client.CommitMarkedOffsets(ctx); err != nil && ctx.Err() == nil {
		t.Notef("Could not commit before a rebalance, so some messages will be sent again: %v", err)
	}
}

// Close commits what was delivered, and leaves the group.
func (t *Topic) Close() error {
	defer t.client.CloseAllowingRebalance()
	if t.Peek {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if err := t.client.CommitMarkedOffsets(ctx); err != nil {
		return fmt.Errorf("commit the offsets of group %s: %w; the next run sends some messages again", t.Group, err)
	}
	return nil
}

func (t *Topic) String() string { return fmt.Sprintf("topic %s in group %s", t.Topic, t.Group) }
