// Package classic has the rules of Kafka's classic group protocol, in which
// members join, one of them assigns the work, and all sync to learn their share.
//
// A Group is a pure state machine: the time and new member ids come in as
// arguments, and nothing blocks. After any call but Heartbeat and AdmitCommit,
// the caller takes the group's Effects, makes their Snapshot durable, and only
// then delivers their Replies. It calls Tick at the group's Deadline.
//
//	Empty -> PreparingRebalance -> CompletingRebalance -> Stable
//	  ^________|   ^_____________________|__________________|
package classic

import (
	"errors"
	"slices"
	"time"
)

// State is a stage in a group's life, under the name that Kafka reports.
type State string

// The states.
const (
	Empty               State = "Empty"               // no members, perhaps offsets
	PreparingRebalance  State = "PreparingRebalance"  // waiting for members to join
	CompletingRebalance State = "CompletingRebalance" // waiting for the leader's assignment
	Stable              State = "Stable"
	Dead                State = "Dead" // how a group that does not exist is described
)

// Generation counts a group's rebalances. It is negative in a commit from outside the group.
type Generation int32

// Refusals, each of which has a Kafka error code.
var (
	ErrUnknownMember         = errors.New("the group has no such member; join again without a member id")
	ErrMemberIDRequired      = errors.New("join again with the member id in this reply")
	ErrFencedInstance        = errors.New("another member has taken this group instance id")
	ErrIllegalGeneration     = errors.New("the group is in another generation; join again")
	ErrRebalanceInProgress   = errors.New("the group is rebalancing; join again")
	ErrInconsistentProtocol  = errors.New("the member has no protocol in common with the group")
	ErrInvalidSessionTimeout = errors.New("the session timeout is outside the broker's limits")
	ErrNameTooLong           = errors.New("an instance id, a protocol and its type may each have at most 32,767 bytes")
	ErrNotEmpty              = errors.New("the group has members; stop them first")
	ErrSubscribed            = errors.New("the group is subscribed to this topic; stop its members first")
)

// Ticket is the caller's name for one Join or Sync, which gets exactly one
// Reply, now or later. Zero is not a ticket.
type Ticket uint64

// Reply answers a Join or a Sync.
type Reply struct {
	Ticket Ticket
	Join   JoinResult
	Sync   SyncResult
	Err    error
}

// Effects is what a group asks of its caller.
type Effects struct {
	Snapshot *Snapshot // if not nil, it must be durable before any reply is sent
	Replies  []Reply
}

// Group is one group's membership. It is not safe for concurrent use.
type Group struct {
	initialDelay time.Duration

	state        State
	since        time.Time // when it entered state
	generation   Generation
	protocolType string
	protocol     string
	leader       string

	members    []*member // in the order in which they came
	byID       map[string]*member
	byInstance map[string]*member
	invited    map[string]time.Time // ids handed out but not yet used, and when they lapse

	deadline  time.Time  // ends the wait for joins or, once they are in, for syncs
	gathering *gathering // set during the initial rebalance delay
	wake      time.Time  // no timeout is earlier; zero when there is none

	unsaved bool
	replies []Reply
}

// TakeEffects returns what has become due since it was last called.
func (g *Group) TakeEffects() Effects {
	effects := Effects{Replies: g.replies}
	if g.unsaved {
		effects.Snapshot = new(g.Snapshot())
	}
	g.unsaved, g.replies = false, nil
	return effects
}

// Idle reports whether the group has no members and expects none.
func (g *Group) Idle() bool { return g.state == Empty && len(g.invited) == 0 }

// State returns the stage that the group is in.
func (g *Group) State() State { return g.state }

func (g *Group) enter(now time.Time, state State) {
	g.state, g.since, g.unsaved = state, now, true
}

func (g *Group) add(m *member) {
	g.members = append(g.members, m)
	g.byID[m.ID] = m
	if m.static() {
		g.byInstance[m.InstanceID] = m
	}
}

// remove takes m out of the group, which the caller then rebalances.
func (g *Group) remove(m *member) {
	g.refuse(&m.joining, ErrUnknownMember)
	g.refuse(&m.syncing, ErrUnknownMember)
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	delete(g.byID, m.ID)
	delete(g.byInstance, m.InstanceID)
}

// removeIf removes the members that match and reports whether there were any.
func (g *Group) removeIf(matches func(*member) bool) (removed bool) {
	for _, m := range slices.Clone(g.members) {
		if matches(m) {
			g.remove(m)
			removed = true
		}
	}
	return removed
}

// find returns the member that a request claims to come from.
func (g *Group) find(who Identity) (*member, error) {
	m := g.byID[who.ID]
	if who.static() {
		m = g.byInstance[who.InstanceID]
	}
	switch {
	case m == nil:
		return nil, ErrUnknownMember
	case m.ID != who.ID:
		return nil, ErrFencedInstance
	}
	return m, nil
}

// findCurrent is find for the requests that name a generation.
func (g *Group) findCurrent(who Identity, generation Generation) (*member, error) {
	m, err := g.find(who)
	if err == nil && generation != g.generation {
		return nil, ErrIllegalGeneration
	}
	return m, err
}

// answer replies to the request that waits under ticket, if one does, and clears it.
func (g *Group) answer(ticket *Ticket, reply Reply) {
	if *ticket != 0 {
		reply.Ticket, *ticket = *ticket, 0
		g.replies = append(g.replies, reply)
	}
}

// Refuse answers a request that the caller will not pass on.
func (g *Group) Refuse(ticket Ticket, err error) { g.refuse(&ticket, err) }

func (g *Group) refuse(ticket *Ticket, err error) { g.answer(ticket, Reply{Err: err}) }
