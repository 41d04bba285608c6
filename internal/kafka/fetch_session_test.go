package kafka

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// sessionReader reads one topic in a session, through raw requests.
type sessionReader struct {
	conn      *rawConn
	version   int16
	topic     *topic.Topic
	id, epoch int32
	maxBytes  int32
}

type positions = map[int32]int64

func (s *sessionReader) request(moved positions, forgotten ...int32) *kmsg.FetchRequest {
	req := fetchRequest(s.version, s.topic.Name)
	req.SessionID, req.SessionEpoch, req.MaxBytes, req.Topics[0].TopicID = s.id, s.epoch, s.maxBytes, s.topic.ID
	for index := range s.topic.Partitions {
		if offset, found := moved[index]; found {
			p := kmsg.NewFetchRequestTopicPartition()
			p.Partition, p.FetchOffset, p.PartitionMaxBytes = index, offset, 1<<20
			req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
		}
	}
	req.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: s.topic.Name, TopicID: s.topic.ID, Partitions: forgotten}}
	return req
}

// fetch writes each partition of the reply as INDEX:START-END, with + if it has records, or as INDEX!ERROR.
func (s *sessionReader) fetch(moved positions, forgotten ...int32) string {
	return s.take(call[*kmsg.FetchResponse](s.conn, s.request(moved, forgotten...)))
}

func (s *sessionReader) take(resp *kmsg.FetchResponse) string {
	if resp.ErrorCode != 0 {
		return kerr.TypedErrorForCode(resp.ErrorCode).Message
	}
	s.id, s.epoch = resp.SessionID, s.epoch+1
	var told []string
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				told = append(told, fmt.Sprintf("%d!%d", p.Partition, p.ErrorCode))
			} else {
				told = append(told, fmt.Sprintf("%d:%d-%d%s", p.Partition, p.LogStartOffset, p.HighWatermark, strings.Repeat("+", min(1, len(p.RecordBatches)))))
			}
		}
	}
	return strings.Join(told, " ")
}

func TestASessionTellsOnlyOfNews(t *testing.T) {
	b := startBroker(t)
	for _, version := range []int16{7, 12, 13, b.server.apis[int16(kmsg.Fetch)].maxVersion} {
		read := b.Env.Topic(fmt.Sprint("v", version), 4)
		s := &sessionReader{conn: b.dial(), version: version, topic: read, maxBytes: 1 << 20}
		write := func(index int32) { check.OK(t, b.Env.Write(read, index, batchOf("x")).Err) }
		check.Equal(t, "opening", s.fetch(positions{0: 0, 1: 0, 2: 0}), "0:0-0 1:0-0 2:0-0")
		check.Equal(t, "with no news", s.fetch(nil), "")
		write(1)
		check.Equal(t, "records", s.fetch(nil), "1:0-1+")
		check.Equal(t, "until the consumer moves on", s.fetch(nil), "1:0-1+")
		check.Equal(t, "once it has", s.fetch(positions{1: 1}), "")
		check.Must(b.Env.Log.DeleteRecords(t.Context(), log.Partition{Topic: read.ID, Index: 1}, 1))
		check.Equal(t, "a new start", s.fetch(nil), "1:1-1")
		check.Equal(t, "an added partition", s.fetch(positions{3: 0}), "3:0-0")
		check.Equal(t, "an error", s.fetch(positions{2: 9}), "2!1")
		check.Equal(t, "for as long as it lasts", s.fetch(nil), "2!1")
		check.Equal(t, "and its end", s.fetch(positions{2: 0}), "2:0-0")
		write(0)
		check.Equal(t, "a forgotten partition", s.fetch(nil, 0, 77), "")

		waiting := s.request(nil)
		waiting.MinBytes, waiting.MaxWaitMillis = 1, 600_000
		s.conn.send(waiting)
		write(3)
		check.Equal(t, "a wait for a partition that the request does not name", s.take(receive[*kmsg.FetchResponse](s.conn, waiting)), "3:0-1+")

		s.conn = b.dial()
		check.OK(t, b.Env.Topics.Delete(t.Context(), read.ID))
		unknown := kerr.UnknownTopicOrPartition.Code
		if version >= firstFetchWithTopicIDs {
			unknown = kerr.UnknownTopicID.Code
		}
		check.Equal(t, "a deleted topic, on a new connection", s.fetch(nil, 1, 2), fmt.Sprintf("3!%d", unknown))
		check.Equal(t, "forgetting the last", s.fetch(nil, 3), "")
		check.Equal(t, "the session's id", s.id, 0)
	}
}

func TestPartitionsTakeTurnsAtAFullReply(t *testing.T) {
	b := startBroker(t)
	s := &sessionReader{conn: b.dial(), version: 13, topic: b.Env.Topic("t", 3), maxBytes: 1}
	for index := range s.topic.Partitions {
		check.OK(t, b.Env.Write(s.topic, index, batchOf("x")).Err)
	}
	check.Equal(t, "opening", s.fetch(positions{0: 0, 1: 0, 2: 0}), "0:0-1+ 1:0-1 2:0-1")
	for _, want := range []string{"1:0-1+", "2:0-1+", "0:0-1+", "1:0-1+"} {
		check.Equal(t, "the next turn", s.fetch(nil), want)
	}
}

func TestSessionErrors(t *testing.T) {
	b := startBroker(t)
	s := &sessionReader{conn: b.dial(), version: 13, topic: b.Env.Topic("t", 1)}
	s.fetch(positions{0: 0})
	with := func(version int16, id, epoch int32) (*sessionReader, string) {
		other := &sessionReader{s.conn, version, s.topic, id, epoch, 0}
		return other, other.fetch(positions{0: 0})
	}
	refusal := func(version int16, id, epoch int32) string { _, told := with(version, id, epoch); return told }
	check.Equal(t, "an unknown session", refusal(13, -s.id, 1), "FETCH_SESSION_ID_NOT_FOUND")
	check.Equal(t, "a skipped epoch", refusal(13, s.id, 2), "INVALID_FETCH_SESSION_EPOCH")
	check.Equal(t, "names in place of ids", refusal(12, s.id, 1), "FETCH_SESSION_TOPIC_ID_ERROR")
	check.Equal(t, "the session after those", s.fetch(nil), "")
	check.Equal(t, "a repeated epoch", refusal(13, s.id, 1), "INVALID_FETCH_SESSION_EPOCH")

	next, _ := with(13, s.id, openingEpoch)
	check.Equal(t, "a replaced session", s.fetch(nil), "FETCH_SESSION_ID_NOT_FOUND")
	check.Equal(t, "its replacement", next.fetch(nil), "")
	last, told := with(13, next.id, sessionlessEpoch)
	check.Equal(t, "closing", fmt.Sprint(told, " in session ", last.id), "0:0-0 in session 0")
	check.Equal(t, "a closed session", next.fetch(nil), "FETCH_SESSION_ID_NOT_FOUND")
}

func TestSessionsStayWithinTheirMemory(t *testing.T) {
	const each = sessionBytes + 2*(sessionPartitionBytes+len("t"))
	all, start := newFetchSessions(2*each), time.Now()
	fetch := func(after time.Duration, id, epoch int32, partitions int) (int32, error) {
		req := fetchRequest(12, "t", make([]int64, partitions)...)
		req.SessionID, req.SessionEpoch = id, epoch
		s, err := all.begin(req, acl.Anonymous, start.Add(after))
		if err != nil {
			return 0, err
		}
		all.end(s)
		return s.id, nil
	}
	open := func(after time.Duration) int32 { return check.Must(fetch(after, 0, openingEpoch, 2)) }
	first, second := open(0), open(0)
	check.Equal(t, "a session with no room", open(time.Minute), 0)
	check.Must(fetch(2*time.Minute, first, 1, 0))
	third := open(3 * time.Minute)
	_, err := fetch(3*time.Minute, second, 1, 0)
	check.Is(t, err, kerr.FetchSessionIDNotFound) // it was stale, and made room
	_, err = fetch(3*time.Minute, third, 1, 3)
	check.Is(t, err, kerr.FetchSessionIDNotFound) // it outgrew the room
	check.Equal(t, "bytes", all.bytes, each)

	all.byID[first].epoch = math.MaxInt32
	check.Must(fetch(3*time.Minute, first, math.MaxInt32, 0))
	check.Must(all.begin(&kmsg.FetchRequest{Version: 12, SessionID: first, SessionEpoch: 1}, acl.Anonymous, start.Add(3*time.Minute)))
	_, err = fetch(3*time.Minute, first, 2, 0)
	check.Is(t, err, kerr.InvalidFetchSessionEpoch) // the request before it has not ended

	open(time.Hour)
	check.Equal(t, "sessions once those that were abandoned have gone", len(all.byID), 1)
}

func TestAShrunkenSessionKeepsItsPlaceInLessMemory(t *testing.T) {
	s, forgotten := newFetchSession(fetchRequest(12, "t", make([]int64, 100)...), "User:test"), kmsg.FetchRequestForgottenTopic{Topic: "t"}
	s.partitions[99].offset = 7
	for index := range int32(99) {
		forgotten.Partitions = append(forgotten.Partitions, index)
	}
	s.forget([]kmsg.FetchRequestForgottenTopic{forgotten})
	check.Equal(t, "room, offset and bytes", [...]int{cap(s.partitions), int(s.partitions[0].offset), s.bytes}, [...]int{1, 7, sessionBytes + sessionPartitionBytes + 1})
}

// fetchSizes notes the size of the latest Fetch reply that a client has read.
type fetchSizes struct{ latest atomic.Int64 }

func (f *fetchSizes) OnBrokerRead(_ kgo.BrokerMetadata, key int16, bytes int, _, _ time.Duration, _ error) {
	if key == int16(kmsg.Fetch) {
		f.latest.Store(int64(bytes))
	}
}

func TestFranzGoReadsInASessionAndRecoversFromItsLoss(t *testing.T) {
	b := startBroker(t)
	wide := b.Env.Topic("wide", 2000)
	var sizes fetchSizes
	consumer := b.client(kgo.ConsumeTopics("wide"), kgo.FetchMaxWait(10*time.Millisecond), kgo.WithHooks(&sizes))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for round := range int32(4) {
		value := strconv.Itoa(int(round))
		check.OK(t, b.Env.Write(wide, round%2*1999, batchOf(value)).Err)
		records := consumer.PollFetches(ctx).Records()
		check.Equal(t, "records", len(records), 1)
		check.Equal(t, "value", string(records[0].Value), value)
		sizes.latest.Store(math.MaxInt64)
		check.Eventually(t, "an idle reply is a few bytes", func() bool { return sizes.latest.Load() < 32 })
		if sessions := b.server.sessions; round == 1 {
			sessions.mu.Lock()
			sessions.makeRoom(0, time.Now().Add(time.Hour))
			sessions.mu.Unlock()
		}
	}
}
