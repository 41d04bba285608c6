package classic

import "time"

// SyncRequest asks for a member's assignment. The leader's carries everyone's.
type SyncRequest struct {
	Identity
	Generation   Generation
	ProtocolType *string // nil if the client does not say
	Protocol     *string
	Assignments  map[string][]byte // by member id
}

// SyncResult is one member's share of the work.
type SyncResult struct {
	ProtocolType string
	Protocol     string
	Assignment   []byte
}

// Sync handles a request whose reply waits for the leader's assignment.
func (g *Group) Sync(now time.Time, ticket Ticket, req SyncRequest) {
	m, err := g.findCurrent(req.Identity, req.Generation)
	switch {
	case err != nil:
		g.refuse(&ticket, err)
	case contradicts(req.ProtocolType, g.protocolType) || contradicts(req.Protocol, g.protocol):
		g.refuse(&ticket, ErrInconsistentProtocol)
	case g.state == PreparingRebalance:
		g.refuse(&ticket, ErrRebalanceInProgress)
	default:
		g.refuse(&m.syncing, ErrRebalanceInProgress) // an earlier try, which the client has given up on
		m.syncing, m.owesSync = ticket, false
		if g.state == Stable {
			g.sendAssignment(now, m)
		} else if m.ID == g.leader {
			g.assign(now, req.Assignments)
		}
	}
}

func contradicts(claimed *string, actual string) bool { return claimed != nil && *claimed != actual }

// assign makes the group stable. A member that the leader left out gets an empty assignment.
func (g *Group) assign(now time.Time, assignments map[string][]byte) {
	g.enter(now, Stable)
	for _, m := range g.members {
		m.Assignment = assignments[m.ID]
		if m.syncing != 0 {
			g.sendAssignment(now, m)
		}
	}
}

func (g *Group) sendAssignment(now time.Time, m *member) {
	g.answer(&m.syncing, Reply{Sync: SyncResult{g.protocolType, g.protocol, m.Assignment}})
	g.touch(now, m)
}
