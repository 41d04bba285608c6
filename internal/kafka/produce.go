package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/quota"
	"github.com/penstock-io/penstock/internal/topic"
)

// production is a Produce request from its arrival to its reply.
type production struct {
	header
	transactionalID string
	acks            int16
	topics          []producedTopic
	writes          []log.Write // of all the topics, in order
	received        time.Time
	throttleMillis  int32
	append          *log.Append
}

type producedTopic struct {
	name       string
	id         topic.ID // instead, from v13
	partitions int
}

// produce serves Produce v3-13, without waiting for the outcome. Every write is
// synced, so acks=1 and acks=all are the same.
func (c *conn) produce(ctx context.Context, h header) error {
	p := &production{header: h}
	frame, err := c.readProduce(ctx, p)
	if err != nil {
		return err
	}
	p.throttleMillis = c.server.throttle(&c.client, quota.Produce, int64(h.bodyBytes))
	c.screen(p)
	if p.version >= firstProduceThatEnlists && p.transactionalID != "" {
		c.enlist(ctx, p)
	}
	p.received = time.Now()
	p.append = c.stream.Submit(c.ending, frame, p.writes, p.received)

	if c.producing == nil {
		c.producing = make(chan *production, maxProducing)
		c.server.running.Go(c.answerProductions)
	}
	c.unanswered.Add(1)
	c.producing <- p
	return nil
}

// screen refuses what the request's own fields rule out, and what belongs with another broker.
func (c *conn) screen(p *production) {
	router := c.server.routerOf(&c.client)
	for i := range p.writes {
		w := &p.writes[i]
		if w.Err == nil {
			w.Err = p.refusal(w.Batch)
		}
		if w.Err == nil && c.server.Guard.Enabled() && isTransactional(w.Batch) {
			w.Err = c.client.transaction(p.transactionalID)
		}
		// A producer that wants no replies could be told only by losing its batch.
		if w.Err == nil && p.acks != 0 && router.nudges(w.Topic, w.Partition) {
			c.stream.Postpone(w, errNudged)
		}
	}
}

func isTransactional(data []byte) bool {
	b, _, err := batch.Cut(data)
	return err == nil && b.Transactional()
}

func (p *production) refusal(data []byte) error {
	const firstVersionWithBatches, firstVersionWithZstd = 3, 7
	switch {
	case p.acks < -1 || p.acks > 1:
		return refusef(kerr.InvalidRequiredAcks, "acks is %d; it must be 0, 1 or -1", p.acks)
	case p.version < firstVersionWithBatches:
		return kerr.UnsupportedVersion
	case p.version < firstVersionWithZstd:
		if b, _, err := batch.Cut(data); err == nil && b.Codec() == batch.Zstd {
			return kerr.UnsupportedCompressionType
		}
	}
	return nil
}

// answerProductions writes the replies in order. Those that are ready together share a system call.
func (c *conn) answerProductions() {
	var held int // productions whose replies are in c.out
	send := func() {
		if len(c.out) > 0 {
			if err := c.write(c.out); err != nil {
				c.cutOff(err) // so that no later reply waits for the same client
			}
		}
		c.unanswered.Add(-held)
		held = 0
	}
	for p := range c.producing {
		select {
		case <-p.append.Done():
		default:
			if held > 0 {
				send()
			}
			<-p.append.Done()
		}
		c.answer(p)
		if held++; len(c.producing) == 0 || len(c.out) > maxKeptOutBytes/2 {
			send()
		}
	}
}

func (c *conn) answer(p *production) {
	if err := c.stream.Err(); err != nil {
		c.end(err) // the client's retries need a new stream
	}
	if p.acks != 0 {
		c.out = appendReply(c.out, p.header, p.response())
		return
	}
	// As in Kafka, closing is the only way to tell a producer that wants no replies.
	for _, w := range p.writes {
		if w.Err != nil {
			c.end(fmt.Errorf("a write with acks=0 failed: %w", w.Err))
			return
		}
	}
}

func (p *production) response() kmsg.Response {
	resp := &kmsg.ProduceResponse{Version: p.version, ThrottleMillis: p.throttleMillis, Topics: make([]kmsg.ProduceResponseTopic, len(p.topics))}
	results := make([]kmsg.ProduceResponseTopicPartition, len(p.writes))
	for i := range p.writes {
		w, result := &p.writes[i], &results[i]
		result.Default()
		result.Partition, result.BaseOffset = w.Partition, -1
		if w.Err != nil {
			result.ErrorCode, result.ErrorMessage = storageAwareCode(w.Err, p.version >= 4), wireMessage(w.Err)
			result.ErrorRecords = errorRecords(w.Err)
			continue
		}
		result.BaseOffset, result.LogStartOffset = int64(w.Base), int64(w.Start)
		if w.Topic.Settings.LogAppendTime {
			result.LogAppendTime = p.received.UnixMilli()
		}
	}
	for i, t := range p.topics {
		resp.Topics[i], results = kmsg.ProduceResponseTopic{Topic: t.name, TopicID: t.id, Partitions: results[:t.partitions]}, results[t.partitions:]
	}
	return resp
}

// errorRecords lists the records for which a batch was refused, if it was for some and not as a whole.
func errorRecords(err error) (records []kmsg.ProduceResponseTopicPartitionErrorRecord) {
	if culprits, named := errors.AsType[*batch.CulpritsError](err); named {
		for _, index := range culprits.Indexes {
			record := kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: index}
			if reason, given := culprits.Reasons[index]; given {
				record.ErrorMessage = &reason
			}
			records = append(records, record)
		}
	}
	return records
}

// storageAwareCode is wireCode for a request whose early versions predate KAFKA_STORAGE_ERROR.
func storageAwareCode(err error, aware bool) int16 {
	code := wireCode(err)
	if code == kerr.KafkaStorageError.Code && !aware {
		return kerr.NotLeaderForPartition.Code
	}
	return code
}
