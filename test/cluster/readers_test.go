package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// startConsumer runs an ordinary consumer outside any group, which no rebalance can shake loose if it is stuck.
func (w *workload) startConsumer() {
	const name = "consumer"
	w.expectConsumer(name, nil, everyPartition...)
	consumer := w.newClient(impatient(kgo.ConsumeTopics(topicName), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()))...)
	w.readers.run(func(ctx context.Context) {
		for fetches := consumer.PollFetches(ctx); ctx.Err() == nil; fetches = consumer.PollFetches(ctx) {
			w.addFetches(name, "", fetches)
		}
	})
}

func (w *workload) addFetches(consumer, session string, fetches kgo.Fetches) {
	fetches.EachError(func(_ string, _ int32, err error) {
		w.complain(consumer, w.now(), err, errors.Is(err, kerr.OffsetOutOfRange))
	})
	fetches.EachRecord(func(r *kgo.Record) { w.addRead(consumer, session, r.Partition, r.Offset, r.Value) })
}

// startPinnedReader follows the contested partition through one broker.
func (w *workload) startPinnedReader(b *broker) {
	name, from := "reader-on-"+b.name, w.pin(b)
	w.expectConsumer(name, b, contested)
	w.readers.run(func(ctx context.Context) {
		for offset := int64(0); pause(ctx, writePause/2); {
			records, _, err := w.fetch(ctx, from, contested, offset)
			if _, refused := errors.AsType[*kerr.Error](err); refused && !kerr.IsRetriable(err) {
				w.complain(name, w.now(), err, true)
			}
			for _, r := range records {
				w.addRead(name, "", contested, r.Offset, r.Value)
				offset = r.Offset + 1
			}
		}
	})
}

// fetch makes one Fetch request, and returns the partition's end too.
func (w *workload) fetch(ctx context.Context, from *kgo.Broker, partition int32, offset int64) (_ []*kgo.Record, end int64, _ error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, 1<<20
	req := kmsg.NewPtrFetchRequest()
	req.MinBytes, req.MaxWaitMillis = 1, 5000
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topicName, TopicID: w.topicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	resp, err := req.RequestWith(ctx, from)
	if err != nil {
		return nil, 0, err
	}
	got, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: offset, Partition: partition},
		&resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return got.Records, got.HighWatermark, got.Err
}

// readLog puts the whole log, as one broker serves it, in the history.
func (w *workload) readLog(b *broker) {
	const name = "final-reader"
	from := w.pin(b)
	for _, partition := range everyPartition {
		var log []message
		await(w.t, fmt.Sprint("partition ", partition, " is read"), func(ctx context.Context) error {
			records, end, err := w.fetch(ctx, from, partition, int64(len(log)))
			for _, r := range records {
				w.addRead(name, "", partition, r.Offset, r.Value)
				log = append(log, parseMessage(r.Value))
			}
			return errors.Join(err, unless(int64(len(log)) >= end, "it has %d of %d records", len(log), end))
		})
		w.with(func(h *history) { h.Log[partition] = log })
	}
}
