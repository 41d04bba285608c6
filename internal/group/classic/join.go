package classic

import (
	"cmp"
	"strings"
	"time"
)

const (
	// newcomerTimeout is how long a member's first join may wait.
	newcomerTimeout = 5 * time.Minute
	// maxIDPrefixBytes keeps a member id within a protocol string, whatever the client calls itself.
	maxIDPrefixBytes = 255
	// MaxNameBytes is the longest string that Kafka's older replies can carry.
	// Newer requests can bring longer ones, which would garble those replies.
	MaxNameBytes = 1<<15 - 1
)

// SessionLimits bound the session timeout that a member may choose.
type SessionLimits struct{ Min, Max time.Duration }

// DefaultSessionLimits are Kafka's group.min.session.timeout.ms and group.max.session.timeout.ms.
var DefaultSessionLimits = SessionLimits{Min: 6 * time.Second, Max: 30 * time.Minute}

// JoinRequest asks for a place in the next generation. Its ID is empty the first time.
type JoinRequest struct {
	Identity
	Profile
	ProtocolType string
	// Nonce is a random string from which a member id is made if one is needed.
	Nonce string
	// TwoStep means that the client understands ErrMemberIDRequired (KIP-394).
	TwoStep bool
	// CanSkipAssignment means that it understands JoinResult.SkipAssignment (KIP-814).
	CanSkipAssignment bool
}

// JoinResult describes a generation to one of its members.
type JoinResult struct {
	MemberID       string // also set with ErrMemberIDRequired
	Generation     Generation
	ProtocolType   string
	Protocol       string
	Leader         string
	SkipAssignment bool
	Members        []MemberDescription // for the leader alone
}

// Validate refuses a request that no group could accept.
func (r JoinRequest) Validate(sessions SessionLimits) error {
	switch {
	case r.SessionTimeout < sessions.Min || r.SessionTimeout > sessions.Max:
		return ErrInvalidSessionTimeout
	case r.ProtocolType == "" || len(r.Protocols) == 0:
		return ErrInconsistentProtocol
	}
	longest := max(len(r.InstanceID), len(r.ProtocolType))
	for _, p := range r.Protocols {
		longest = max(longest, len(p.Name))
	}
	if longest > MaxNameBytes {
		return ErrNameTooLong
	}
	return nil
}

func (r JoinRequest) newMemberID() string {
	prefix := cmp.Or(r.InstanceID, r.ClientID)
	return strings.ToValidUTF8(prefix[:min(len(prefix), maxIDPrefixBytes)], "") + "-" + r.Nonce
}

// Join handles a request that has passed Validate. The reply usually waits for
// the other members. A request without a rebalance timeout uses its session timeout.
func (g *Group) Join(now time.Time, ticket Ticket, req JoinRequest) {
	if req.RebalanceTimeout <= 0 {
		req.RebalanceTimeout = req.SessionTimeout
	}
	_, invited := g.invited[req.ID]
	switch {
	case !g.compatible(req.ProtocolType, req.Protocols):
		g.refuse(&ticket, ErrInconsistentProtocol)
	case invited && !req.static():
		delete(g.invited, req.ID)
		g.admit(now, ticket, req)
	case req.ID != "":
		g.rejoin(now, ticket, req)
	case g.byInstance[req.InstanceID] != nil:
		g.replace(now, ticket, req)
	case req.TwoStep && !req.static():
		g.invite(now, ticket, req)
	default:
		req.ID = req.newMemberID()
		g.admit(now, ticket, req)
	}
	g.advance(now)
}

// invite hands out a member id, so that a client which retries its join does
// not leave a trail of members behind.
func (g *Group) invite(now time.Time, ticket Ticket, req JoinRequest) {
	id := req.newMemberID()
	g.invited[id] = g.after(now, req.SessionTimeout)
	g.answer(&ticket, Reply{Join: JoinResult{MemberID: id}, Err: ErrMemberIDRequired})
}

func (g *Group) admit(now time.Time, ticket Ticket, req JoinRequest) {
	g.protocolType = req.ProtocolType
	g.add(&member{
		Member:   Member{Identity: req.Identity, Profile: req.Profile},
		expires:  g.after(now, newcomerTimeout),
		joining:  ticket,
		newcomer: true,
	})
	if g.gathering != nil && g.generation == 0 {
		g.gathering.grew = true
	}
	g.rebalance(now)
}

// rejoin handles a known member. One that only missed its reply gets it again.
// A stable group's leader rejoins to force a rebalance, as when a topic has grown.
func (g *Group) rejoin(now time.Time, ticket Ticket, req JoinRequest) {
	m, err := g.find(req.Identity)
	if err != nil {
		g.refuse(&ticket, err)
		return
	}
	settled := g.state == CompletingRebalance || g.state == Stable && m.ID != g.leader
	if settled && m.sameProtocols(req.Profile) {
		g.answer(&ticket, Reply{Join: g.joinResult(m)})
		return
	}
	g.refuse(&m.joining, ErrRebalanceInProgress) // an earlier try, which the client has given up on
	m.Profile, m.joining = req.Profile, ticket
	g.rebalance(now)
}

// replace gives a restarted static member its predecessor's place under a new
// id, which fences the predecessor. A stable group stays stable if it can.
func (g *Group) replace(now time.Time, ticket Ticket, req JoinRequest) {
	m := g.byInstance[req.InstanceID]
	g.refuse(&m.joining, ErrFencedInstance)
	g.refuse(&m.syncing, ErrFencedInstance)

	formerLeader, id := g.leader, req.newMemberID()
	if g.leader == m.ID {
		g.leader = id
	}
	delete(g.byID, m.ID)
	g.byID[id] = m
	m.ID, m.Profile, m.joining = id, req.Profile, ticket
	g.touch(now, m)

	// In CompletingRebalance the leader is assigning to the old id, so it must start again.
	if g.state != Stable || g.electProtocol() != g.protocol {
		g.rebalance(now)
		return
	}
	result := g.joinResult(m)
	if req.CanSkipAssignment {
		result.SkipAssignment = id == g.leader
	} else {
		// An older client would compute an assignment that nobody would
		// hear of, so it is not told that it leads.
		result.Leader, result.Members = formerLeader, nil
	}
	g.unsaved = true
	g.answer(&m.joining, Reply{Join: result})
}

func (g *Group) joinResult(m *member) JoinResult {
	result := JoinResult{
		MemberID:     m.ID,
		Generation:   g.generation,
		ProtocolType: g.protocolType,
		Protocol:     g.protocol,
		Leader:       g.leader,
	}
	if m.ID == g.leader {
		result.Members = g.describeMembers(true)
	}
	return result
}
