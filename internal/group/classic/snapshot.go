package classic

import (
	"cmp"
	"time"
)

// Snapshot is all that another coordinator needs to carry on with a group.
// The zero value is a new group.
type Snapshot struct {
	State        State      `json:"state"`
	Since        time.Time  `json:"since"`
	Generation   Generation `json:"generation"`
	ProtocolType string     `json:"protocolType"`
	Protocol     string     `json:"protocol"`
	Leader       string     `json:"leader"`
	Members      []Member   `json:"members"`
}

// Snapshot returns the group's lasting state. Newcomers are left out: they own
// nothing, and one that never learned its id would hold up the next rebalance.
func (g *Group) Snapshot() Snapshot {
	s := Snapshot{
		State:        g.state,
		Since:        g.since,
		Generation:   g.generation,
		ProtocolType: g.protocolType,
		Protocol:     g.protocol,
		Leader:       g.leader,
	}
	for _, m := range g.members {
		if !m.newcomer {
			s.Members = append(s.Members, m.Member)
		}
	}
	return s
}

// Restore resumes a group. Every timeout starts afresh, so none rests on
// another machine's clock. The first rebalance of an empty group waits for initialDelay.
func Restore(now time.Time, s Snapshot, initialDelay time.Duration) *Group {
	g := &Group{
		initialDelay: initialDelay,
		state:        cmp.Or(s.State, Empty),
		since:        s.Since,
		generation:   s.Generation,
		protocolType: s.ProtocolType,
		protocol:     s.Protocol,
		leader:       s.Leader,
		byID:         map[string]*member{},
		byInstance:   map[string]*member{},
		invited:      map[string]time.Time{},
	}
	for _, m := range s.Members {
		g.add(&member{Member: m, expires: now.Add(m.SessionTimeout), owesSync: s.State == CompletingRebalance})
	}
	g.deadline = now.Add(g.rebalanceTimeout())
	g.findDeadline()
	return g
}
