package kafka

import (
	"container/list"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

const (
	// maxSessionsBytes is room for about 300,000 partitions. A consumer that finds none goes on without a session.
	maxSessionsBytes = 128 << 20
	// staleSessionAfter is how long a session must go unused before another may take its room, as in Kafka.
	staleSessionAfter = 2 * time.Minute

	// A request with either of these epochs names all its partitions, and closes the session that it names.
	openingEpoch, sessionlessEpoch = 0, -1
)

// fetchSessions keeps sessions between their requests. One request at a time has the use of each.
type fetchSessions struct {
	maxBytes int

	mu    sync.Mutex
	byID  map[int32]*keptSession
	byUse list.List // of *keptSession, the least recently used first
	bytes int
}

type keptSession struct {
	session *fetchSession
	epoch   int32 // of the next request
	inUse   bool
	used    time.Time
	bytes   int // as counted
	place   *list.Element
}

func newFetchSessions(maxBytes int) *fetchSessions {
	return &fetchSessions{maxBytes: maxBytes, byID: map[int32]*keptSession{}}
}

// begin returns the partitions that a request reads. They are the caller's until end.
func (all *fetchSessions) begin(req *kmsg.FetchRequest, who acl.Principal, now time.Time) (*fetchSession, error) {
	if req.SessionEpoch != openingEpoch && req.SessionEpoch != sessionlessEpoch {
		return all.resume(req, who, now)
	}
	if req.SessionID != 0 {
		all.close(req.SessionID, who)
	}
	if req.SessionEpoch == sessionlessEpoch {
		return &fetchSession{partitions: askedPartitions(req)}, nil
	}
	s := newFetchSession(req, who)
	all.keep(s, now)
	return s, nil
}

func (all *fetchSessions) resume(req *kmsg.FetchRequest, who acl.Principal, now time.Time) (*fetchSession, error) {
	kept, err := all.take(req, who, now)
	if err != nil {
		return nil, err
	}
	s := kept.session
	before := s.bytes
	s.add(askedPartitions(req))
	s.forget(req.ForgottenTopics)
	switch {
	case len(s.partitions) == 0:
		all.close(s.id, who)
		return &fetchSession{}, nil
	case s.bytes != before && !all.resize(kept, now):
		return nil, kerr.FetchSessionIDNotFound
	}
	return s, nil
}

func (all *fetchSessions) end(s *fetchSession) {
	if s.id == 0 {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if kept := all.byID[s.id]; kept != nil && kept.session == s {
		kept.inUse = false
	}
}

// keep gives a new session an id, if there is room for it.
func (all *fetchSessions) keep(s *fetchSession, now time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.makeRoom(s.bytes, now) {
		return
	}
	for s.id == 0 || all.byID[s.id] != nil {
		s.id = rand.Int32()
	}
	kept := &keptSession{session: s, epoch: 1, inUse: true, used: now, bytes: s.bytes}
	kept.place, all.byID[s.id], all.bytes = all.byUse.PushBack(kept), kept, all.bytes+s.bytes
}

// take gives a request the use of its session, and moves that to the next epoch.
func (all *fetchSessions) take(req *kmsg.FetchRequest, who acl.Principal, now time.Time) (*keptSession, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	kept := all.byID[req.SessionID]
	switch {
	case kept == nil || kept.session.owner != who:
		return nil, kerr.FetchSessionIDNotFound
	case kept.epoch != req.SessionEpoch || kept.inUse:
		return nil, kerr.InvalidFetchSessionEpoch
	case kept.session.byTopicID != (req.Version >= firstFetchWithTopicIDs):
		return nil, kerr.FetchSessionTopicIDError
	}
	kept.epoch, kept.inUse, kept.used = kept.epoch%math.MaxInt32+1, true, now
	all.byUse.MoveToBack(kept.place)
	return kept, nil
}

// resize counts a session again, and closes it if there is no room for what it has become.
func (all *fetchSessions) resize(kept *keptSession, now time.Time) (fits bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	growth := kept.session.bytes - kept.bytes
	if !all.makeRoom(growth, now) || all.byID[kept.session.id] != kept {
		all.drop(kept)
		return false
	}
	kept.bytes, all.bytes = kept.session.bytes, all.bytes+growth
	return true
}

func (all *fetchSessions) close(id int32, who acl.Principal) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if kept := all.byID[id]; kept != nil && kept.session.owner == who {
		all.drop(kept)
	}
}

// makeRoom drops the sessions whose connections must have gone, and as many stale ones as it takes.
func (all *fetchSessions) makeRoom(bytes int, now time.Time) (found bool) {
	for all.byUse.Len() > 0 {
		oldest := all.byUse.Front().Value.(*keptSession)
		unused := now.Sub(oldest.used)
		if unused <= staleSessionAfter || unused <= idleTimeout && all.bytes+bytes <= all.maxBytes {
			break
		}
		all.drop(oldest)
	}
	return all.bytes+bytes <= all.maxBytes
}

func (all *fetchSessions) drop(kept *keptSession) {
	if all.byID[kept.session.id] == kept {
		delete(all.byID, kept.session.id)
		all.byUse.Remove(kept.place)
		all.bytes -= kept.bytes
	}
}
