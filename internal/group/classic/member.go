package classic

import (
	"bytes"
	"slices"
	"time"
)

// Identity is who a request says it is from.
type Identity struct {
	ID         string `json:"id"`
	InstanceID string `json:"instance,omitempty"` // set by a static member (KIP-345)
}

func (who Identity) static() bool { return who.InstanceID != "" }

// Protocol is one way of assigning work that a member can take part in.
type Protocol struct {
	Name     string `json:"name"`
	Metadata []byte `json:"metadata"`
}

// Profile is what a member says of itself when it joins.
type Profile struct {
	ClientID         string        `json:"client"`
	ClientHost       string        `json:"host"`
	SessionTimeout   time.Duration `json:"sessionNanos"`
	RebalanceTimeout time.Duration `json:"rebalanceNanos"`
	Protocols        []Protocol    `json:"protocols"` // best first
}

// Member is the part of a member that outlives its coordinator. Its slices are
// replaced and never changed, so copies may share them.
type Member struct {
	Identity
	Profile
	Assignment []byte `json:"assignment"`
}

type member struct {
	Member
	expires          time.Time
	joining, syncing Ticket // the requests that wait for a reply
	newcomer         bool   // it has not been in any generation
	owesSync         bool   // it has not asked for this generation's assignment
}

// excused reports whether m cannot be expected to heartbeat, because it is
// waiting for us. A newcomer has a time limit even so: its client may have
// given up and come again under another id.
func (m *member) excused() bool { return !m.newcomer && (m.joining != 0 || m.syncing != 0) }

func (p Profile) metadata(protocol string) (metadata []byte, supported bool) {
	for _, offered := range p.Protocols {
		if offered.Name == protocol {
			return offered.Metadata, true
		}
	}
	return nil, false
}

func (p Profile) sameProtocols(other Profile) bool {
	return slices.EqualFunc(p.Protocols, other.Protocols, func(a, b Protocol) bool {
		return a.Name == b.Name && bytes.Equal(a.Metadata, b.Metadata)
	})
}

func (g *Group) allSupport(protocol string) bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool {
		_, supported := m.metadata(protocol)
		return !supported
	})
}

// compatible keeps the invariant that the members have a protocol in common.
func (g *Group) compatible(protocolType string, protocols []Protocol) bool {
	if protocolType == "" || len(g.members) > 0 && protocolType != g.protocolType {
		return false
	}
	return slices.ContainsFunc(protocols, func(p Protocol) bool { return g.allSupport(p.Name) })
}

// electProtocol gives each member a vote for its favourite among the protocols
// that all support. The oldest member's order breaks a tie.
func (g *Group) electProtocol() string {
	var candidates []string
	for _, p := range g.members[0].Protocols {
		if g.allSupport(p.Name) {
			candidates = append(candidates, p.Name)
		}
	}
	votes := make([]int, len(candidates))
	for _, m := range g.members {
		for _, p := range m.Protocols {
			if i := slices.Index(candidates, p.Name); i >= 0 {
				votes[i]++
				break
			}
		}
	}
	return candidates[slices.Index(votes, slices.Max(votes))]
}
