package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
)

// roamer sends each request of a transaction to another broker, with a new epoch for each transaction (KIP-890).
type roamer struct {
	*workload
	topicID  kadm.TopicID
	pins     map[*broker]*kgo.Broker
	producer *batch.Origin       // nil after an error
	lastEnd  *kmsg.EndTxnRequest // of the transaction before
}

func (w *workload) startRoamingTransactor(topicID kadm.TopicID) {
	r := &roamer{workload: w, topicID: topicID, pins: map[*broker]*kgo.Broker{}}
	for _, b := range w.brokers {
		r.pins[b] = w.pin(b)
	}
	w.transact(roamingTransactor, func(ctx context.Context, t *transaction, commit bool) {
		if r.run(ctx, t, commit) != nil {
			r.producer = nil
		}
	})
}

func (r *roamer) anywhere() *kgo.Broker {
	first := rand.IntN(len(r.brokers))
	from := slices.Concat(r.brokers[first:], r.brokers[:first])
	return r.pins[from[max(0, slices.IndexFunc(from, func(b *broker) bool { return b.inService.Load() }))]]
}

func (r *roamer) run(ctx context.Context, t *transaction, commit bool) error {
	if r.producer == nil {
		if err := r.start(ctx); err != nil {
			return err
		}
	}
	t.Follows = r.committedOffset(ctx)
	for _, p := range everyPartition {
		if err := r.produce(ctx, p, t.Message); err != nil {
			return err
		}
		if p == 0 && r.lastEnd != nil {
			t.Late = r.endAgain(ctx)
		}
	}
	if err := r.commitOffset(ctx, t.Message.N); err != nil {
		return err
	}
	r.lastEnd = &kmsg.EndTxnRequest{TransactionalID: roamingTransactor, ProducerID: r.producer.ProducerID, ProducerEpoch: r.producer.Epoch, Commit: commit}
	err := r.end(ctx)
	if err != nil || t.Message.N%2 == 0 { // as if the reply had been lost
		err = r.end(ctx)
	}
	t.Outcome = outcomeOfEnd(commit, err)
	return err
}

// start aborts whatever is open.
func (r *roamer) start(ctx context.Context) error {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = new(roamingTransactor), int32(patience.Milliseconds())
	resp, err := req.RequestWith(ctx, r.anywhere())
	if err != nil {
		return err
	}
	r.producer = &batch.Origin{ProducerID: resp.ProducerID, Epoch: resp.ProducerEpoch}
	return kerr.ErrorForCode(resp.ErrorCode)
}

func (r *roamer) produce(ctx context.Context, partition int32, m message) error {
	req := kmsg.NewPtrProduceRequest()
	req.TransactionID = new(roamingTransactor)
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: ledgerTopic, TopicID: r.topicID, Partitions: []kmsg.ProduceRequestTopicPartition{{
		Partition: partition, Records: transactional(batch.Build(*r.producer, batch.Record{Timestamp: time.Now().UnixMilli(), Value: m.value()})),
	}}}}
	return r.unnudged(ctx, func() (int16, error) {
		resp, err := req.RequestWith(ctx, r.anywhere())
		if err != nil {
			return 0, err
		}
		return resp.Topics[0].Partitions[0].ErrorCode, nil
	})
}

func transactional(b batch.Batch) batch.Batch {
	const checksumAt, attributesAt, transactionalBit = 17, 21, 1 << 4
	b[attributesAt+1] |= transactionalBit
	binary.BigEndian.PutUint32(b[checksumAt:], crc32.Checksum(b[attributesAt:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

// unnudged repeats a request until a broker does something other than send it elsewhere.
func (r *roamer) unnudged(ctx context.Context, try func() (code int16, _ error)) error {
	for {
		code, err := try()
		elsewhere := code == kerr.NotLeaderForPartition.Code || code == kerr.NotCoordinator.Code
		if !elsewhere || !pause(ctx, writePause/10) {
			return cmp.Or(err, kerr.ErrorForCode(code))
		}
	}
}

func (r *roamer) commitOffset(ctx context.Context, n int) error {
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.Group, req.ProducerID, req.ProducerEpoch = roamingTransactor, roamingTransactor, r.producer.ProducerID, r.producer.Epoch
	req.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: ledgerTopic, TopicID: r.topicID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: int64(n)}}}}
	return r.unnudged(ctx, func() (int16, error) {
		resp, err := req.RequestWith(ctx, r.anywhere())
		if err != nil {
			return 0, err
		}
		return resp.Topics[0].Partitions[0].ErrorCode, nil
	})
}

// committedOffset returns nil if there was no prompt answer.
func (r *roamer) committedOffset(ctx context.Context) *int {
	ctx, cancel := context.WithTimeout(ctx, twinPatience)
	defer cancel()
	offsets, err := r.admin.FetchOffsets(ctx, roamingTransactor)
	if errors.Join(err, offsets.Error()) != nil {
		return nil
	}
	if found, ok := offsets.Lookup(ledgerTopic, 0); ok {
		return new(int(found.At))
	}
	return new(-1)
}

func (r *roamer) end(ctx context.Context) error {
	resp, err := r.lastEnd.RequestWith(ctx, r.anywhere())
	if err != nil {
		return err
	}
	r.producer.ProducerID, r.producer.Epoch = resp.ProducerID, resp.ProducerEpoch
	return kerr.ErrorForCode(resp.ErrorCode)
}

// endAgain is the last EndTxn, arriving late.
func (r *roamer) endAgain(ctx context.Context) outcome {
	switch resp, err := r.lastEnd.RequestWith(ctx, r.anywhere()); {
	case err != nil:
		return unknown
	case resp.ErrorCode != 0:
		return failed
	}
	return succeeded
}
