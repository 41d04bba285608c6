package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
)

const (
	impatientProducer = "impatient-producer"
	defaultProducer   = "default-producer"
	twinWriter        = "twin-writer"
	twinPartition     = 1

	writePause = 100 * time.Millisecond
	rawPause   = 300 * time.Millisecond
	// twinPatience is how long the twin writer waits for the slower of two brokers.
	twinPatience = 500 * time.Millisecond
)

// startProducer runs an ordinary idempotent producer, which tries for ever. No error should reach it.
func (w *workload) startProducer(name string, options ...kgo.Opt) {
	producer := w.newClient(append(options,
		kgo.DefaultProduceTopic(topicName), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.StopProducerOnDataLossDetected())...)
	w.producers = append(w.producers, producer)
	w.writers.run(func(ctx context.Context) {
		for n := 0; pause(ctx, writePause); {
			for _, partition := range everyPartition {
				m := message{name, n}
				finish := w.beginWrite(m, partition)
				producer.Produce(context.Background(), &kgo.Record{Partition: partition, Value: m.value()}, func(r *kgo.Record, err error) {
					if err == nil {
						finish(succeeded, r.Offset, nil)
						return
					}
					finish(unknown, 0, err)
					// franz-go gives up if a broker dies before its first answer on a connection.
					_, excusable := errors.AsType[*kgo.ErrFirstReadEOF](err)
					w.complain(name, w.now(), err, !excusable)
				})
				n++
			}
		}
	})
}

// pin returns a way to send requests to one broker, whatever Metadata says, and with no retries.
func (w *workload) pin(b *broker) *kgo.Broker {
	// Its patience lets a broker that is cut off give an answer of its own.
	return w.newClient(kgo.SeedBrokers(b.kafka), kgo.ProduceRequestTimeout(patience)).SeedBrokers()[0]
}

func pinnedWriter(b *broker) string { return "writer-on-" + b.name }

// startPinnedWriter writes the contested partition through one broker, and tries each message once.
func (w *workload) startPinnedWriter(b *broker) {
	w.expect(pinnedWriter(b), b, contested)
	to := w.pin(b)
	w.writers.run(func(ctx context.Context) {
		for n := 0; ctx.Err() == nil; n++ {
			if !w.send(ctx, to, message{pinnedWriter(b), n}, contested, batch.Anonymous) || !slices.Contains(*w.rushing.Load(), b) {
				pause(ctx, rawPause)
			}
		}
	})
}

// startTwinWriter sends each idempotent batch to two brokers at once, as a retry may race its original.
func (w *workload) startTwinWriter() {
	w.expect(twinWriter, nil, twinPartition)
	id, epoch, err := w.newClient().ProducerID(w.t.Context())
	check.OK(w.t, err)
	var pins []*kgo.Broker
	for _, b := range w.brokers {
		pins = append(pins, w.pin(b))
	}
	w.writers.run(func(ctx context.Context) {
		for n, try := 0, 0; pause(ctx, rawPause); try++ {
			var sending sync.WaitGroup
			var stored atomic.Bool
			ctx, cancel := context.WithTimeout(ctx, twinPatience<<min(try, 4))
			for i := range 2 {
				sending.Go(func() {
					origin := batch.Origin{ProducerID: id, Epoch: epoch, Sequence: int32(n)}
					if w.send(ctx, pins[(n+try+i)%len(pins)], message{twinWriter, n}, twinPartition, origin) {
						stored.Store(true)
					}
				})
			}
			sending.Wait()
			if cancel(); stored.Load() {
				n, try = n+1, -1
			}
		}
	})
}

// send makes one Produce request, records it, and reports whether it succeeded.
func (w *workload) send(ctx context.Context, to *kgo.Broker, m message, partition int32, origin batch.Origin) bool {
	req := kmsg.NewPtrProduceRequest()
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: topicName, TopicID: w.topicID, Partitions: []kmsg.ProduceRequestTopicPartition{{
		Partition: partition, Records: batch.Build(origin, batch.Record{Timestamp: time.Now().UnixMilli(), Value: m.value()}),
	}}}}
	finish := w.beginWrite(m, partition)
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		finish(unknown, 0, err)
		return false
	}
	result := resp.Topics[0].Partitions[0]
	switch err = kerr.ErrorForCode(result.ErrorCode); {
	case err == nil:
		finish(succeeded, result.BaseOffset, nil)
	case errors.Is(err, kerr.RequestTimedOut): // the only code that leaves the outcome open
		finish(unknown, 0, err)
	default:
		if finish(failed, 0, err); !kerr.IsRetriable(err) {
			w.complain(m.Writer, w.now(), err, true)
		}
	}
	return err == nil
}
