package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/quota"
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
	topics  []fetchedTopic
	reads   []log.Read // of all the topics, in order
	release func()
}

// fetch serves Fetch v4-18, in a session if the consumer asks for one and there is room.
func (s *Server) fetch(ctx context.Context, req *kmsg.FetchRequest) kmsg.Response {
	session, err := s.sessions.begin(req, may(ctx).who.Principal, time.Now())
	if err != nil {
		return &kmsg.FetchResponse{Version: req.Version, ErrorCode: wireCode(err)}
	}
	defer s.sessions.end(session)
	consumer := clientFrom(ctx)
	limits := log.Limits{
		MaxBytes:  min(int(req.MaxBytes), s.fetchRoom(consumer)),
		MaxWait:   min(time.Duration(req.MaxWaitMillis)*time.Millisecond, idleTimeout),
		Committed: req.IsolationLevel == readCommitted,
	}
	limits.MinBytes = min(int(req.MinBytes), limits.MaxBytes)
	resp := &fetchResponse{FetchResponse: kmsg.FetchResponse{Version: req.Version, SessionID: session.id}}
	resp.release = s.Log.Fetch(s.draining, s.addressReads(ctx, req, session), limits)
	resp.topics, resp.reads = session.news()
	s.reportDamage(ctx, resp.reads)
	var sent int64
	for i := range resp.reads {
		sent += int64(resp.reads[i].Bytes)
	}
	resp.ThrottleMillis = s.throttle(consumer, quota.Consume, sent)
	return resp
}

// addressReads returns a read for each of a session's partitions, with an error if it cannot be served here.
func (s *Server) addressReads(ctx context.Context, req *kmsg.FetchRequest, session *fetchSession) []log.Read {
	reads, router := session.blankReads(), s.routerOf(clientFrom(ctx))
	var found lookup
	for i, asked := range session.partitions {
		switch {
		case i > 0 && asked.fetchTopic == session.partitions[i-1].fetchTopic:
		case req.Version >= firstFetchWithTopicIDs:
			found = s.lookUpID(ctx, asked.id)
		default:
			found = s.lookUp(ctx, asked.name)
		}
		p, err := found.partition(ctx, asked.index)
		if err == nil {
			err = router.fetchFrom(found.topic, asked.index, req.Rack)
		}
		reads[i] = log.Read{Partition: p, Offset: asked.offset, MaxBytes: int(asked.maxBytes), Err: err}
	}
	return reads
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
	e.int32(f.ThrottleMillis)
	if f.Version >= 7 {
		e.int16(f.ErrorCode)
		e.int32(f.SessionID)
	}
	e.length(len(f.topics))
	reads := f.reads
	for _, t := range f.topics {
		if f.Version >= firstFetchWithTopicIDs {
			e.head = append(e.head, t.id[:]...)
		} else {
			e.string(t.name)
		}
		e.length(t.partitions)
		for i := range t.partitions {
			f.encodePartition(e, &reads[i])
		}
		reads = reads[t.partitions:]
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
