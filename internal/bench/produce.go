package bench

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// bufferedBytes is shared by all the producers.
	bufferedBytes  = 64 << 20
	maxInFlight    = 5 // the Java client's default
	produceRetries = 8
)

func (r *run) newProducer() (*kgo.Client, error) {
	buffered := max(bufferedBytes/int64(r.Producers), 2*r.BatchBytes)
	opts := []kgo.Opt{
		kgo.DefaultProduceTopic(r.topic),
		kgo.ProducerBatchMaxBytes(int32(r.BatchBytes)),
		kgo.ProducerLinger(r.Linger),
		kgo.ProducerBatchCompression(codecs[r.Codec]),
		kgo.MaxBufferedRecords(int(buffered / max(r.MessageBytes, 256))),
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(int(r.BatchBytes), false, true, nil)),
		kgo.RecordRetries(produceRetries),
		kgo.UnknownTopicRetries(produceRetries),
		kgo.RecordDeliveryTimeout(stallLimit),
	}
	if r.Idempotent {
		return r.newClient(append(opts, kgo.AllowIdempotentProduceCancellation())...)
	}
	return r.newClient(append(opts, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(maxInFlight))...)
}

// produce sends one producer's share until the duration is over, and waits for the answers.
func (r *run) produce(ctx context.Context, producer int) error {
	client, err := r.newProducer()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	records := sync.Pool{New: func() any { return &kgo.Record{Value: make([]byte, r.MessageBytes)} }}
	answered := func(record *kgo.Record, err error) { // the client makes these calls one at a time
		if err != nil {
			fail(fmt.Errorf("produce: %w", err))
			return
		}
		r.written[producer].add(readStamp(record.Value), r.now())
		*record = kgo.Record{Key: record.Key, Value: record.Value}
		records.Put(record)
	}
	pace := pacer{run: r, producer: producer}
	for sequence := int64(0); ctx.Err() == nil; sequence++ {
		sent, more := pace.wait(ctx, sequence)
		if !more {
			break
		}
		record := records.Get().(*kgo.Record)
		r.messages.fill(record.Value, stamp{producer, sequence, sent})
		if r.Keyed {
			record.Key = strconv.AppendInt(record.Key[:0], sequence, 10)
		}
		client.Produce(ctx, record, answered)
	}
	_ = client.Flush(ctx) // fails only with ctx, whose cause says more
	return context.Cause(ctx)
}

// A pacer holds one producer to its share of the rate.
type pacer struct {
	run      *run
	producer int
	woke     time.Duration
}

// wait returns when a message is due, with the time from which its latency
// counts. A message that the cluster delayed counts from when it was due, so a
// stall shows in full; a timer's lateness does not count.
func (p *pacer) wait(ctx context.Context, sequence int64) (sent time.Duration, more bool) {
	r := p.run
	now := r.now()
	if r.Rate == 0 || now >= r.Duration {
		return now, now < r.Duration
	}
	turn := sequence*int64(r.Producers) + int64(p.producer)
	due := time.Duration(float64(turn) / float64(r.Rate) * float64(time.Second))
	if due >= r.Duration {
		return 0, false
	}
	if due > now {
		select {
		case <-time.After(due - now):
		case <-ctx.Done():
			return 0, false
		}
		p.woke = r.now()
	}
	return max(due, p.woke), true
}
