package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/render"
)

const (
	sendBufferBytes = 32 << 20
	minBatchBytes   = 512 // the least that the client takes
	maxBatchBytes   = 512 << 20

	// batchOverheadBytes covers the framing of a batch that holds one message.
	batchOverheadBytes = 128

	// A refused batch is tried for a few seconds. A slow one gets longer, since
	// a table that is catching up holds its topic's producers back.
	sendRetries = 6
	sendTimeout = time.Minute
)

// A sender produces an input's messages in order, and counts those acknowledged.
type sender struct {
	produceOptions
	connection      *connection
	client          *kgo.Client
	maxMessageBytes int
	stopReading     context.CancelCauseFunc

	messages, bytes atomic.Int64
}

func newSender(ctx context.Context, c *connection, o produceOptions, maxMessageBytes int, stopReading context.CancelCauseFunc) (*sender, error) {
	batchBytes := min(max(maxMessageBytes, minBatchBytes), maxBatchBytes)
	partitioner := kgo.ManualPartitioner()
	if o.key != "" {
		partitioner = kgo.StickyKeyPartitioner(nil) // hashes as the Java client does
	}
	client, err := c.newKafkaClient(
		kgo.WithContext(ctx),
		kgo.DefaultProduceTopic(o.topic),
		kgo.RecordPartitioner(partitioner),
		kgo.ProducerLinger(2*time.Millisecond),
		kgo.ProducerBatchMaxBytes(int32(batchBytes)),
		kgo.BrokerMaxWriteBytes(int32(batchBytes+sendBufferBytes)),
		kgo.MaxBufferedBytes(max(sendBufferBytes, batchBytes)),
		kgo.MaxBufferedRecords(50_000),
		kgo.RecordRetries(sendRetries),
		kgo.ProduceRequestTimeout(sendTimeout),
		kgo.RecordDeliveryTimeout(sendTimeout),
		kgo.AllowIdempotentProduceCancellation(),
		kgo.StopProducerOnDataLossDetected(),
	)
	return &sender{produceOptions: o, connection: c, client: client, maxMessageBytes: maxMessageBytes, stopReading: stopReading}, err
}

// sendAll sends until the input ends or something fails, waits for every
// answer, and closes the sender.
func (s *sender) sendAll(ctx context.Context, reader *input.Reader) error {
	defer s.client.Close()
	sending, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	answered := func(r *kgo.Record, err error) {
		if err != nil {
			fail(err)
			s.stopReading(err)
			return
		}
		s.messages.Add(1)
		s.bytes.Add(int64(len(r.Value)))
	}
	var readErr error
	for readErr == nil && sending.Err() == nil {
		var record *kgo.Record
		if record, readErr = s.readRecord(reader.Next, s.maxMessageBytes); readErr == nil {
			s.client.Produce(sending, record, answered)
		}
	}
	if err := s.client.Flush(ctx); err != nil {
		return err
	}
	switch {
	case sending.Err() != nil:
		return s.explain(ctx, context.Cause(sending))
	case errors.Is(readErr, io.EOF):
		return nil
	case errors.Is(readErr, input.ErrTooLarge):
		return fmt.Errorf("%w for topic %s, which takes %s: raise that with `penstock topic alter %[2]s -c max.message.bytes=N`",
			readErr, s.topic, render.Count(s.maxMessageBytes, "byte"))
	}
	return readErr
}

// readRecord refuses an oversized message itself: the client would fail only that one, and leave a gap.
func (o *produceOptions) readRecord(read func(maxBytes int) (input.Message, error), maxMessageBytes int) (*kgo.Record, error) {
	room := min(maxMessageBytes, maxBatchBytes) - batchOverheadBytes
	m, err := read(room)
	if err != nil {
		return nil, err
	}
	record := &kgo.Record{Value: m.Value, Partition: o.partition}
	if o.key != "" {
		if record.Key, err = m.Key(o.key); err != nil {
			return nil, err
		}
		if len(record.Key)+len(record.Value) > room {
			return nil, fmt.Errorf("line %d: %w", m.Line, input.ErrTooLarge)
		}
	}
	return record, nil
}

// explain asks the server why a delivery failed, since the client drops the broker's own message.
func (s *sender) explain(ctx context.Context, err error) error {
	ctx, cancel := context.WithTimeout(ctx, retryLimit)
	defer cancel()
	var strict []string
	reason := s.connection.api.Ready(ctx)
	switch refused := errors.As(err, new(*kerr.Error)); {
	case !refused && reason != nil:
		return fmt.Errorf("the last messages went unanswered, and some may be stored: %w", reason)
	case errors.Is(err, kerr.KafkaStorageError) && reason != nil:
		return fmt.Errorf("the server refuses messages: %w", reason)
	case errors.Is(err, kerr.InvalidRecord):
		if configs, _ := s.connection.topicConfigs(ctx, s.topic); s.key == "" && strings.Contains(configValue(configs, "cleanup.policy"), "compact") {
			return fmt.Errorf("topic %s is compacted, so each message needs a key: name its field with --key", s.topic)
		}
		tables, _ := s.connection.api.Tables(ctx) // the refusal stands without them
		for _, t := range tables {
			if t.Topic == s.topic && t.Reject {
				strict = append(strict, t.Name)
			}
		}
	}
	if strict != nil {
		return fmt.Errorf("a message does not fit table %s, which rejects misfits: `penstock table describe %s` shows its columns", strings.Join(strict, " or "), strict[0])
	}
	return topicError(s.topic, err, "")
}

func (s *sender) totals() string {
	return fmt.Sprintf("%s (%s)", render.Count(s.messages.Load(), "message"), render.Bytes(s.bytes.Load()))
}
