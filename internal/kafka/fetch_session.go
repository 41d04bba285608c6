package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// These are about what a session takes in memory, and each of its partitions besides its topic's name.
const sessionBytes, sessionPartitionBytes = 1024, 400

// fetchTopic is a topic as a Fetch names it: by id from v13, and by name before.
type fetchTopic struct {
	name string
	id   topic.ID
}

type fetchKey struct {
	fetchTopic
	index int32
}

func (k fetchKey) bytes() int { return sessionPartitionBytes + len(k.name) }

// fetchPartition is what a consumer last asked of a partition, and was last told of it.
type fetchPartition struct {
	fetchKey
	maxBytes int32
	offset   log.Offset
	told     watermarks
}

type watermarks struct{ start, stable, end log.Offset }

// untold matches no partition's watermarks, so the next reply has them.
var untold = watermarks{-1, -1, -1}

// fetchSession is the partitions that a consumer reads (KIP-227). With one, a
// request names only those whose position has changed, and a reply only those
// with news. A Fetch outside a session has one of its own, with no id.
type fetchSession struct {
	id         int32
	owner      acl.Principal // to anyone else it does not exist
	byTopicID  bool
	partitions []*fetchPartition // in the order in which they get a reply's room
	byKey      map[fetchKey]*fetchPartition
	bytes      int
	reads      []log.Read // reused by each Fetch
}

// askedPartitions returns the partitions that a request names.
func askedPartitions(req *kmsg.FetchRequest) []*fetchPartition {
	count := 0
	for _, t := range req.Topics {
		count += len(t.Partitions)
	}
	asked, together := make([]*fetchPartition, 0, count), make([]fetchPartition, count)
	for _, t := range req.Topics {
		for i := range t.Partitions {
			p, next := &t.Partitions[i], &together[len(asked)]
			*next = fetchPartition{fetchKey{fetchTopic{t.Topic, t.TopicID}, p.Partition}, p.PartitionMaxBytes, log.Offset(p.FetchOffset), untold}
			asked = append(asked, next)
		}
	}
	return asked
}

func newFetchSession(req *kmsg.FetchRequest, owner acl.Principal) *fetchSession {
	s := &fetchSession{owner: owner, byTopicID: req.Version >= firstFetchWithTopicIDs, byKey: map[fetchKey]*fetchPartition{}, bytes: sessionBytes}
	s.add(askedPartitions(req))
	return s
}

// add takes in new partitions, and new positions in those that the session has.
func (s *fetchSession) add(asked []*fetchPartition) {
	for _, p := range asked {
		if known := s.byKey[p.fetchKey]; known != nil {
			known.offset, known.maxBytes = p.offset, p.maxBytes
			continue
		}
		p = new(*p) // so that it does not keep the rest of its request in memory
		s.byKey[p.fetchKey], s.partitions, s.bytes = p, append(s.partitions, p), s.bytes+p.bytes()
	}
}

func (s *fetchSession) forget(topics []kmsg.FetchRequestForgottenTopic) {
	for _, t := range topics {
		for _, index := range t.Partitions {
			if key := (fetchKey{fetchTopic{t.Topic, t.TopicID}, index}); s.byKey[key] != nil {
				delete(s.byKey, key)
				s.bytes -= key.bytes()
			}
		}
	}
	if len(s.byKey) == len(s.partitions) {
		return
	}
	s.partitions = slices.DeleteFunc(s.partitions, func(p *fetchPartition) bool { return s.byKey[p.fetchKey] == nil })
	if kept := s.partitions; len(kept) < cap(kept)/4 { // none of these gives memory back by itself
		s.partitions, s.byKey, s.bytes, s.reads = nil, map[fetchKey]*fetchPartition{}, sessionBytes, nil
		s.add(kept)
	}
}

// blankReads returns a read for each of the partitions, for the caller to fill in.
func (s *fetchSession) blankReads() []log.Read {
	s.reads = slices.Grow(s.reads[:0], len(s.partitions))[:len(s.partitions)]
	return s.reads
}

// fetchedTopic is a run of a reply's partitions that are of one topic.
type fetchedTopic struct {
	fetchTopic
	partitions int
}

// news returns those of the answered reads that the consumer must be told of.
// A partition that had records goes to the back, so that none can keep the others from a reply's room.
func (s *fetchSession) news() (topics []fetchedTopic, reads []log.Read) {
	if s.id == 0 {
		reads = s.reads[:0] // no later Fetch needs them
	}
	var served []*fetchPartition
	unserved := s.partitions[:0]
	for i, p := range s.partitions {
		r := &s.reads[i]
		if r.Bytes > 0 {
			served = append(served, p)
		} else {
			unserved = append(unserved, p)
		}
		now := watermarks{r.Bounds.Start, r.Bounds.Stable, r.Bounds.End}
		if r.Err != nil {
			now = untold
		} else if r.Bytes == 0 && now == p.told {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].fetchTopic != p.fetchTopic {
			topics = append(topics, fetchedTopic{fetchTopic: p.fetchTopic})
		}
		topics[len(topics)-1].partitions++
		if p.told, reads = now, append(reads, *r); s.id != 0 {
			*r = log.Read{} // its batches are only lent
		}
	}
	copy(s.partitions[len(unserved):], served)
	return topics, reads
}
