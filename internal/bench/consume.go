package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	fetchBytes          = 16 << 20
	fetchPartitionBytes = 4 << 20
)

// reads reports whether a partition is in a consumer's share.
func (r *run) reads(consumer int, partition int32) bool {
	sharers := len(r.read) / r.Copies
	return int(partition)%sharers == consumer%sharers
}

func (r *run) newConsumer(opts ...kgo.Opt) (*kgo.Client, error) {
	return r.newClient(append(opts,
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(fetchPartitionBytes),
		kgo.FetchMaxWait(500*time.Millisecond),
	)...)
}

// consume reads and checks one consumer's share of the partitions until ctx ends.
func (r *run) consume(ctx context.Context, consumer int) error {
	if r.Groups {
		return r.poll(ctx, consumer, r.members[consumer])
	}
	partitions := map[int32]kgo.Offset{}
	for p := range r.Partitions {
		if r.reads(consumer, p) {
			partitions[p] = kgo.NewOffset().At(0)
		}
	}
	client, err := r.newConsumer(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.topic: partitions}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	return r.poll(ctx, consumer, client)
}

func (r *run) poll(ctx context.Context, consumer int, client *kgo.Client) error {
	v := verifier{messages: r.messages, next: map[stream]int64{}}
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("consume: %w", err)
		}
		now := r.now()
		for record := range fetches.RecordsAll() {
			s, err := v.verify(record)
			if err != nil {
				return fmt.Errorf("partition %d, offset %d: %w", record.Partition, record.Offset, err)
			}
			r.read[consumer].add(s, now)
		}
	}
}

// A stream is what one producer sent to one partition; Kafka keeps its order.
type stream struct {
	partition int32
	producer  int32
}

// A verifier checks each message's content, and its order within its stream.
type verifier struct {
	messages messages
	next     map[stream]int64 // the lowest sequence that may follow
}

func (v verifier) verify(record *kgo.Record) (stamp, error) {
	s, intact := v.messages.check(record.Value)
	if !intact {
		return s, fmt.Errorf("%w: the message was changed", ErrVerification)
	}
	key := stream{record.Partition, int32(s.producer)}
	if next := v.next[key]; s.sequence < next {
		return s, fmt.Errorf("%w: producer %d's message %d follows its message %d (without idempotence, a retry can cause this)",
			ErrVerification, s.producer, s.sequence, next-1)
	}
	v.next[key] = s.sequence + 1
	return s, nil
}
