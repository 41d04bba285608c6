package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// AnyPartition leaves a message's partition to its key.
	AnyPartition = -1
	// MaxSendBytes bounds the messages that a caller gathers for one Send, as Message.Bytes counts them.
	MaxSendBytes = 64 << 20

	// recordBytes and headerBytes are the most that a batch adds to a message, and to each of its headers.
	recordBytes, headerBytes = 32, 10
	// fullBatchBytes keeps a batch within what a consumer fetches at once.
	fullBatchBytes = 1 << 20
)

// Message is a record from a door that does not speak Kafka's protocol.
type Message struct {
	Topic *topic.Topic
	// Send replaces AnyPartition, and sets the record's offset.
	Partition int32
	batch.Record
}

// Bytes returns a little more than the message takes in a batch.
func (m *Message) Bytes() int {
	bytes := recordBytes + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		bytes += headerBytes + len(h.Key) + len(h.Value)
	}
	return bytes
}

// AddHeaders takes names and values in turn.
func (m *Message) AddHeaders(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		m.Headers = append(m.Headers, batch.Header{Key: []byte(pair[0]), Value: []byte(pair[1])})
	}
}

// Send appends all of the messages or none, and returns once they are durable. Those of one
// partition keep their order. A carried batch, unless nil, is applied in the same commit,
// and should one of its checks fail the error wraps catalog.ErrConflict.
func (in *Ingest) Send(ctx context.Context, messages []Message, carried *catalog.Batch) error {
	if len(messages) == 0 {
		return nil
	}
	place(messages)
	parcels := pack(messages)
	writes := make([]log.Write, len(parcels))
	for i, p := range parcels {
		writes[i] = p.write(messages)
	}
	frame, err := in.Log.FrameOf(ctx, writes)
	if err != nil {
		return err
	}
	stream := &Stream{ingest: in, appends: in.Log.NewStream()}
	stream.admit(ctx, frame, writes, time.Now())
	for i, w := range writes {
		if w.Err != nil {
			frame.Release()
			return parcels[i].blame(w.Err)
		}
	}
	<-stream.submit(ctx, frame, writes, carried).Done()
	for i, w := range writes {
		if w.Err != nil {
			return w.Err
		}
		for n, index := range parcels[i] {
			messages[index].Offset = w.Base + batch.Offset(n)
		}
	}
	return nil
}

// PartitionOf returns where the Java client would send a key.
func PartitionOf(key []byte, partitions int32) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, int(partitions)))
}

// place keeps together the messages that have no key, in a partition that is picked at random.
func place(messages []Message) {
	pick := rand.Uint32()
	for i := range messages {
		switch m := &messages[i]; {
		case m.Partition != AnyPartition:
		case m.Key != nil:
			m.Partition = PartitionOf(m.Key, m.Topic.Partitions)
		default:
			m.Partition = int32(pick % uint32(m.Topic.Partitions))
		}
	}
}

// parcel is the indexes of the messages that make one batch.
type parcel []int

func pack(messages []Message) (parcels []parcel) {
	compare := func(a, b int) int {
		return cmp.Or(messages[a].Topic.ID.Compare(messages[b].Topic.ID), cmp.Compare(messages[a].Partition, messages[b].Partition))
	}
	order := make([]int, len(messages))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, compare)
	for len(order) > 0 {
		first := &messages[order[0]]
		count, room := 1, min(first.Topic.Settings.MaxMessageBytes, fullBatchBytes)-batch.HeaderBytes-first.Bytes()
		for ; count < len(order) && compare(order[0], order[count]) == 0; count++ {
			if room -= messages[order[count]].Bytes(); room < 0 {
				break
			}
		}
		parcels, order = append(parcels, order[:count]), order[count:]
	}
	return parcels
}

func (p parcel) write(messages []Message) log.Write {
	records := make([]batch.Record, len(p))
	for i, index := range p {
		records[i] = messages[index].Record
	}
	first := &messages[p[0]]
	return log.Write{Topic: first.Topic, Partition: first.Partition, Batch: batch.Build(batch.Anonymous, records...)}
}

// blame names the message, counted from 1, that a batch was refused for.
func (p parcel) blame(err error) error {
	if culprits, found := errors.AsType[*batch.CulpritsError](err); found && len(culprits.Indexes) > 0 {
		return fmt.Errorf("message %d: %w", p[culprits.Indexes[0]]+1, err)
	} else if errors.Is(err, batch.ErrTooLarge) {
		return fmt.Errorf("message %d: %w", p[0]+1, err)
	}
	return err
}

// IsRefusal reports whether Send failed because of the messages, so that sending them again is of no use.
func IsRefusal(err error) bool {
	return errors.Is(err, batch.ErrInvalid) || errors.Is(err, batch.ErrTooLarge) || errors.Is(err, batch.ErrTimestamp) || errors.Is(err, topic.ErrUnknown)
}
