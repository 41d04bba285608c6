// Package consumer has the rules of Kafka's consumer group protocol (KIP-848),
// in which the broker assigns partitions and members only send heartbeats. It
// shares identities, states and refusals with package classic where Kafka does.
//
// Each change of members, subscriptions or topics starts a group epoch, for
// which an assignor gives every member a target. A member then moves to its
// target at its own pace: it gives up what it must, enters the new epoch, and
// takes each new partition once its last owner has let go.
//
// A Group is a pure state machine: the time, the topics and new member ids come
// in as arguments, and nothing blocks. No heartbeat may be answered until the
// changes made up to it are durable. The caller calls Tick at the Deadline.
package consumer

import (
	"errors"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// The states, besides classic.Empty and classic.Stable.
const (
	Assigning   classic.State = "Assigning"   // the next heartbeat will compute new targets
	Reconciling classic.State = "Reconciling" // a member has not reached its target
)

// Epoch counts the changes to a group. A member's is that of the last target that it entered.
type Epoch int32

// The epochs by which a heartbeat joins or leaves.
const (
	Joining Epoch = 0
	Leaving Epoch = -1
	Away    Epoch = -2 // a static member stops, and its partitions wait for its return
)

// Refusals, each of which has a Kafka error code.
var (
	ErrInvalidRequest      = errors.New("invalid heartbeat")
	ErrInvalidPattern      = errors.New("the subscription's pattern is not a valid RE2 expression")
	ErrUnsupportedAssignor = errors.New("the server-side assignors are uniform and range")
	ErrFencedEpoch         = errors.New("the member is in another epoch; give up its partitions and join again")
	ErrStaleEpoch          = errors.New("the member is in another epoch; try again after its next heartbeat")
	ErrUnreleasedInstance  = errors.New("another member has this group instance id; stop it, or wait for its session to end")
)

// Timing is the broker's choice for all members.
type Timing struct {
	HeartbeatInterval, SessionTimeout time.Duration
}

// Group is one group's membership. It is not safe for concurrent use.
type Group struct {
	timing Timing

	epoch       Epoch
	targetEpoch Epoch // the members' targets were computed for this one
	assignor    Assignor
	topics      []Topic // those that members subscribe to, by name
	emptySince  time.Time

	members    []*member // in the order in which they came
	byID       map[string]*member
	byInstance map[string]*member
	owned      map[partition]bool // assigned to a member, or not yet given up by one

	known   *Topics            // the cluster's topics, as last seen
	matches map[string][]Topic // those of them that each pattern matches

	wake    time.Time // no timeout is earlier; zero when there is none
	unsaved bool
}

// State returns the stage that the group is in.
func (g *Group) State() classic.State {
	switch {
	case g.Idle():
		return classic.Empty
	case g.epoch > g.targetEpoch:
		return Assigning
	case slices.ContainsFunc(g.members, func(m *member) bool { return !g.reconciled(m) }):
		return Reconciling
	}
	return classic.Stable
}

// Idle reports whether the group has no members.
func (g *Group) Idle() bool { return len(g.members) == 0 }

// outdateTargets starts a group epoch, unless one is already waiting for its targets.
func (g *Group) outdateTargets() { g.epoch, g.unsaved = g.targetEpoch+1, true }

func (g *Group) add(m *member) {
	g.members = append(g.members, m)
	g.byID[m.ID] = m
	if m.InstanceID != "" {
		g.byInstance[m.InstanceID] = m
	}
	g.take(m.Assigned)
	g.take(m.Revoking)
}

func (g *Group) remove(now time.Time, m *member) {
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
	delete(g.byID, m.ID)
	delete(g.byInstance, m.InstanceID)
	g.release(m.Assigned)
	g.release(m.Revoking)
	g.outdateTargets()
	if g.Idle() {
		g.targetEpoch, g.topics, g.emptySince, g.wake = g.epoch, nil, now, time.Time{}
	}
}

func (g *Group) take(a Assignment) {
	for p := range a.all() {
		g.owned[p] = true
	}
}

func (g *Group) release(a Assignment) {
	for p := range a.all() {
		delete(g.owned, p)
	}
}

// find returns the member that a request claims to come from. A static member need not repeat its instance id.
func (g *Group) find(who classic.Identity) (*member, error) {
	m := g.byID[who.ID]
	if who.InstanceID != "" {
		m = g.byInstance[who.InstanceID]
	}
	switch {
	case m == nil:
		return nil, classic.ErrUnknownMember
	case m.ID != who.ID:
		return nil, classic.ErrFencedInstance
	}
	return m, nil
}
