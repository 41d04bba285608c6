package consumer

import (
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// Snapshot is all that another coordinator needs to carry on with a group, and
// all that an operator sees of it. The zero value is a new group.
type Snapshot struct {
	State       classic.State `json:"state"`
	Epoch       Epoch         `json:"epoch"`
	TargetEpoch Epoch         `json:"targetEpoch"`
	Assignor    Assignor      `json:"assignor"`
	Topics      []Topic       `json:"topics"`
	EmptySince  time.Time     `json:"emptySince,omitzero"`
	Members     []Member      `json:"members"`
}

// Snapshot returns the group's lasting state.
func (g *Group) Snapshot() Snapshot {
	s := Snapshot{State: g.State(), Epoch: g.epoch, TargetEpoch: g.targetEpoch, Assignor: g.assignor, Topics: g.topics, EmptySince: g.emptySince}
	for _, m := range g.members {
		s.Members = append(s.Members, m.Member)
	}
	return s
}

// Unsaved reports whether the lasting state has changed since TakeUnsaved.
func (g *Group) Unsaved() bool { return g.unsaved }

// TakeUnsaved is Unsaved for a caller that will now save a Snapshot.
func (g *Group) TakeUnsaved() (unsaved bool) {
	unsaved, g.unsaved = g.unsaved, false
	return unsaved
}

// Restore resumes a group. Every timeout starts afresh, so none rests on another machine's clock.
func Restore(now time.Time, s Snapshot, timing Timing) *Group {
	g := &Group{
		timing:      timing,
		epoch:       s.Epoch,
		targetEpoch: s.TargetEpoch,
		assignor:    s.Assignor,
		topics:      s.Topics,
		emptySince:  s.EmptySince,
		byID:        map[string]*member{},
		byInstance:  map[string]*member{},
		owned:       map[partition]bool{},
		matches:     map[string][]Topic{},
	}
	for _, stored := range s.Members {
		m := &member{Member: stored, revokeBy: now.Add(stored.RebalanceTimeout)}
		g.add(m)
		g.touch(now, m)
	}
	return g
}
