package classic_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
)

const (
	session   = 10 * time.Second
	rebalance = time.Minute
)

type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// sim plays a group's coordinator, on a clock of its own.
type sim struct {
	*classic.Group
	t       reporter
	now     time.Time
	saved   classic.Snapshot
	tickets classic.Ticket
	waiting map[classic.Ticket]*call
}

// call is a Join or a Sync, whose reply is filled in when it comes.
type call struct {
	classic.Reply
	done bool
}

func newSim(t reporter, initialDelay time.Duration) *sim {
	now := time.Unix(1_700_000_000, 0)
	return &sim{Group: classic.Restore(now, classic.Snapshot{}, initialDelay), t: t, now: now, waiting: map[classic.Ticket]*call{}}
}

// flush carries out the effects, checking that no reply tells of an unsaved generation.
func (s *sim) flush() {
	effects := s.TakeEffects()
	if effects.Snapshot != nil {
		s.saved = *effects.Snapshot
	}
	for _, reply := range effects.Replies {
		c := s.waiting[reply.Ticket]
		if c == nil || reply.Join.Generation > s.saved.Generation {
			s.t.Fatalf("unexpected reply %+v; the saved group is %+v", reply, s.saved)
			return
		}
		*c = call{reply, true}
		delete(s.waiting, reply.Ticket)
	}
}

func (s *sim) start(run func(classic.Ticket)) *call {
	s.tickets++
	c := &call{}
	s.waiting[s.tickets] = c
	run(s.tickets)
	s.flush()
	return c
}

func request(who classic.Identity, protocols ...string) classic.JoinRequest {
	if protocols == nil {
		protocols = []string{"range"}
	}
	req := classic.JoinRequest{Identity: who, ProtocolType: "consumer"}
	req.ClientID, req.SessionTimeout, req.RebalanceTimeout = "client", session, rebalance
	for _, name := range protocols {
		req.Protocols = append(req.Protocols, classic.Protocol{Name: name, Metadata: []byte(name)})
	}
	return req
}

func (s *sim) send(req classic.JoinRequest) *call {
	return s.start(func(ticket classic.Ticket) {
		req.Nonce = strconv.Itoa(int(ticket))
		s.Join(s.now, ticket, req)
	})
}

func (s *sim) join(who classic.Identity, protocols ...string) *call {
	return s.send(request(who, protocols...))
}

// sync assigns each member its own id, should who be the leader.
func (s *sim) sync(who classic.Identity) *call {
	assignments := map[string][]byte{}
	for _, m := range s.saved.Members {
		assignments[m.ID] = []byte(m.ID)
	}
	return s.start(func(ticket classic.Ticket) {
		s.Sync(s.now, ticket, classic.SyncRequest{Identity: who, Generation: s.saved.Generation, Assignments: assignments})
	})
}

func (s *sim) heartbeat(who classic.Identity) error {
	return s.Heartbeat(s.now, who, s.saved.Generation)
}

func (s *sim) leave(who ...classic.Identity) []error {
	defer s.flush()
	return s.Leave(s.now, who)
}

// wait lets time pass, ticking only when the group asks. Those alive heartbeat every second.
func (s *sim) wait(d time.Duration, alive ...classic.Identity) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.now = s.now.Add(time.Second)
		for _, who := range alive {
			_ = s.heartbeat(who)
		}
		if due := s.Deadline(); !due.IsZero() && !s.now.Before(due) {
			s.Tick(s.now)
			s.flush()
		}
	}
}

// restart replaces the group with what was saved of it.
func (s *sim) restart() {
	s.Group = classic.Restore(s.now, s.saved, 0)
	clear(s.waiting)
}

// joined returns a group that waits for its first assignment, with a member
// for each instance id ("" for a dynamic member). The first leads.
func joined(t *testing.T, instances ...string) (*sim, []classic.Identity) {
	t.Helper()
	s := newSim(t, time.Second)
	var calls []*call
	for _, instance := range instances {
		calls = append(calls, s.join(classic.Identity{InstanceID: instance}))
	}
	s.wait(2 * time.Second)
	members := make([]classic.Identity, len(calls))
	for i, c := range calls {
		members[i] = classic.Identity{ID: succeeded(t, c).Join.MemberID, InstanceID: instances[i]}
	}
	return s, members
}

func stable(t *testing.T, instances ...string) (*sim, []classic.Identity) {
	t.Helper()
	s, members := joined(t, instances...)
	for _, m := range members {
		succeeded(t, s.sync(m))
	}
	return s, members
}

func succeeded(t *testing.T, c *call) *call {
	t.Helper()
	check.Equal(t, "answered", c.done, true)
	check.OK(t, c.Err)
	return c
}

var newcomer classic.Identity
