package consumer

import (
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// Subscription is what a member wants to read, and how it would have that shared.
type Subscription struct {
	Names    []string `json:"names,omitempty"` // sorted
	Pattern  string   `json:"pattern,omitempty"`
	Hidden   []string `json:"hidden,omitempty"` // topics that Pattern matches but the member may not see; sorted
	Assignor Assignor `json:"assignor,omitempty"`
}

// Profile is the rest of what a member says of itself.
type Profile struct {
	ClientID         string        `json:"client"`
	ClientHost       string        `json:"host"`
	Rack             string        `json:"rack,omitempty"`
	RebalanceTimeout time.Duration `json:"rebalanceNanos"` // how long it may take to give up partitions
}

// Member is the part of a member that outlives its coordinator. Its slices and
// maps are replaced and never changed, so copies may share them.
type Member struct {
	classic.Identity
	Profile
	Subscription

	Epoch         Epoch `json:"epoch"`
	PreviousEpoch Epoch `json:"previous"`
	// IntactSince is the first epoch since which the member has lost no partition.
	IntactSince Epoch `json:"intact"`

	Target   Assignment `json:"target,omitempty"`
	Assigned Assignment `json:"assigned,omitempty"` // what it is told that it has
	Revoking Assignment `json:"revoking,omitempty"` // what it may still have besides
}

type member struct {
	Member
	expires  time.Time
	revokeBy time.Time // counts while it is revoking
	told     bool      // a reply from this coordinator has carried Assigned as it is now
}

func (m *member) deadline() time.Time {
	if len(m.Revoking) > 0 && m.revokeBy.Before(m.expires) {
		return m.revokeBy
	}
	return m.expires
}

// Deadline returns when Tick is next due, or zero for never. It may be early.
func (g *Group) Deadline() time.Time { return g.wake }

// Tick removes the members that have fallen silent or kept a partition for too long.
func (g *Group) Tick(now time.Time) {
	g.wake = time.Time{}
	var late []*member
	for _, m := range g.members {
		if now.Before(m.deadline()) {
			g.watch(m)
		} else {
			late = append(late, m)
		}
	}
	for _, m := range late {
		g.remove(now, m)
	}
}

// touch starts m's session afresh.
func (g *Group) touch(now time.Time, m *member) {
	m.expires = now.Add(g.timing.SessionTimeout)
	g.watch(m)
}

func (g *Group) watch(m *member) {
	if g.wake.IsZero() || m.deadline().Before(g.wake) {
		g.wake = m.deadline()
	}
}
