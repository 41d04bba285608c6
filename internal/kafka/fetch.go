package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

const (
	// maxFetchBytes is Kafka's fetch.max.bytes.
	maxFetchBytes = 55 << 20
	// repeatDamageAfter is how often a failure to read is logged, while consumers keep asking.
	repeatDamageAfter = 10 * time.Second

	firstFetchWithTopicIDs = 13
	readCommitted          = 1 // an isolation level
)

// fetchResponse is a reply whose batches are lent by the log until it is sent.
type fetchResponse struct {
	kmsg.FetchResponse
	topics  []kmsg.FetchRequestTopic
	reads   []log.Read // of all the topics, in order
	release func()
}

// fetch serves Fetch v4-18. It declines sessions, so every request names all its partitions.
func (s *Server) fetch(ctx context.Context, req *kmsg.FetchRequest) kmsg.Response {
	if req.SessionEpoch > 0 {
		return &kmsg.FetchResponse{Version: req.Version, ErrorCode: kerr.FetchSessionIDNotFound.Code}
	}
	resp := &fetchResponse{FetchResponse: kmsg.FetchResponse{Version: req.Version}, topics: req.Topics}
	count := 0
	for _, t := range req.Topics {
		count += len(t.Partitions)
	}
	resp.reads = make([]log.Read, 0, count)
	router := s.routerOf(clientFrom(ctx))
	for _, t := range req.Topics {
		var found lookup
		if req.Version >= firstFetchWithTopicIDs {
			found = s.lookUpID(ctx, t.TopicID)
		} else {
			found = s.lookUp(ctx, t.Topic)
		}
		for i := range t.Partitions {
			asked := &t.Partitions[i]
			p, err := found.partition(ctx, asked.Partition)
			if err == nil {
				err = router.fetchFrom(found.topic, asked.Partition, req.Rack)
			}
			resp.reads = append(resp.reads, log.Read{Partition: p, Offset: log.Offset(asked.FetchOffset), MaxBytes: int(asked.PartitionMaxBytes), Err: err})
		}
	}
	limits := log.Limits{MaxBytes: int(min(req.MaxBytes, maxFetchBytes)), MaxWait: min(time.Duration(req.MaxWaitMillis)*time.Millisecond, idleTimeout)}
	limits.Committed = req.IsolationLevel == readCommitted
	limits.MinBytes = min(int(req.MinBytes), limits.MaxBytes)
	resp.release = s.Log.Fetch(s.draining, resp.reads, limits)
	s.reportDamage(ctx, resp.reads)
	var sent int64
	for i := range resp.reads {
		sent += int64(resp.reads[i].Bytes)
	}
	s.Traffic.OutBytes.Add(sent)
	return resp
}

// reportDamage logs what a Fetch reply has no room to say.
func (s *Server) reportDamage(ctx context.Context, reads []log.Read) {
	for i := range reads {
		r := &reads[i]
		if r.Err == nil || !errors.Is(r.Err, log.ErrStorage) {
			continue
		}
		last, now := s.damageReported.Load(), time.Now().UnixNano()
		if t, err := s.Topics.GetByID(ctx, r.Topic); err == nil && now-last > int64(repeatDamageAfter) && s.damageReported.CompareAndSwap(last, now) {
			s.Logger.Error("cannot read the log", "topic", t.Name, "partition", r.Index, "error", r.Err)
		}
	}
}

func (f *fetchResponse) encode(e *replyEncoder) {
	e.int32(0) // throttle time
	if f.Version >= 7 {
		e.int16(0) // error code
		e.int32(0) // session id
	}
	e.length(len(f.topics))
	reads := f.reads
	for _, t := range f.topics {
		if f.Version >= firstFetchWithTopicIDs {
			e.head = append(e.head, t.TopicID[:]...)
		} else {
			e.string(t.Topic)
		}
		e.length(len(t.Partitions))
		for i := range t.Partitions {
			f.encodePartition(e, &reads[i])
		}
		reads = reads[len(t.Partitions):]
		e.endStruct()
	}
	e.endStruct()
}

func (f *fetchResponse) encodePartition(e *replyEncoder, r *log.Read) {
	start, stable, end := int64(r.Bounds.Start), int64(r.Bounds.Stable), int64(r.Bounds.End)
	var code int16
	replica := redirectError(-1)
	if r.Err != nil {
		start, stable, end = -1, -1, -1
		if near, redirected := errors.AsType[redirectError](r.Err); redirected {
			replica = near
		} else {
			code = storageAwareCode(r.Err, f.Version >= 6)
		}
	}
	e.int32(r.Index)
	e.int16(code)
	e.int64(end) // high watermark
	e.int64(stable)
	if f.Version >= 5 {
		e.int64(start)
	}
	e.length(len(r.Aborted))
	for _, aborted := range r.Aborted {
		e.int64(aborted.Producer)
		e.int64(int64(aborted.First))
		e.endStruct()
	}
	if f.Version >= 11 {
		e.int32(int32(replica))
	}
	e.length(r.Bytes) // never null, which librdkafka cannot read
	for _, batches := range r.Batches {
		e.splice(batches)
	}
	e.endStruct()
}
