package classic

// Description is a group as an operator sees it. The protocol, and its
// members' metadata and assignments, show only while it is stable.
type Description struct {
	State        State
	ProtocolType string
	Protocol     string
	Members      []MemberDescription
}

// MemberDescription is a member as an operator or the group's leader sees it.
type MemberDescription struct {
	Identity
	ClientID   string
	ClientHost string
	Metadata   []byte // for the group's protocol
	Assignment []byte
}

// Describe returns the group as it is now.
func (g *Group) Describe() Description {
	d := Description{State: g.state, ProtocolType: g.protocolType, Members: g.describeMembers(g.state == Stable)}
	if g.state == Stable {
		d.Protocol = g.protocol
	}
	return d
}

func (g *Group) describeMembers(inFull bool) []MemberDescription {
	described := make([]MemberDescription, len(g.members))
	for i, m := range g.members {
		described[i] = MemberDescription{Identity: m.Identity, ClientID: m.ClientID, ClientHost: m.ClientHost}
		if inFull {
			described[i].Metadata, _ = m.metadata(g.protocol)
			described[i].Assignment = m.Assignment
		}
	}
	return described
}
