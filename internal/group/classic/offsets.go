package classic

import (
	"encoding/binary"
	"time"
)

// ConsumerType is the one protocol type whose metadata a broker can read.
const ConsumerType = "consumer"

// AdmitCommit decides whether who may commit offsets. A client outside the
// group may while the group is empty. A member's commit counts as a heartbeat.
// It has no Effects.
func (g *Group) AdmitCommit(now time.Time, who Identity, generation Generation) error {
	if generation < 0 && g.state == Empty {
		return nil
	}
	m, err := g.findCurrent(who, generation)
	if err != nil {
		return err
	}
	if g.state == CompletingRebalance {
		return ErrRebalanceInProgress // the member knows its generation but not yet what it owns
	}
	g.touch(now, m)
	return nil
}

// AdmitTransactional is AdmitCommit for offsets in a transaction. A producer
// need not name a member (KIP-447), and need not wait for the assignment.
func (g *Group) AdmitTransactional(who Identity, generation Generation) error {
	if generation < 0 && (g.state == Empty || who == Identity{}) {
		return nil
	}
	_, err := g.findCurrent(who, generation)
	return err
}

// Usage is what a group's state means for its offsets.
type Usage struct {
	state        State
	since        time.Time
	protocolType string
	topics       map[string]bool // those subscribed to; nil if there is no telling
}

// UsageByConsumers is the usage of a group whose subscriptions are known. If it is empty, since says from when.
func UsageByConsumers(state State, since time.Time, subscribed map[string]bool) Usage {
	return Usage{state: state, since: since, protocolType: ConsumerType, topics: subscribed}
}

// Usage reads the members' subscriptions.
func (g *Group) Usage() Usage {
	u := Usage{state: g.state, since: g.since, protocolType: g.protocolType}
	if g.protocolType != ConsumerType {
		return u
	}
	topics := map[string]bool{}
	for _, m := range g.members {
		metadata, supported := m.metadata(g.protocol)
		if !supported { // it joined since the protocol was elected
			metadata = m.Protocols[0].Metadata
		}
		if !readSubscription(metadata, topics) {
			return u
		}
	}
	u.topics = topics
	return u
}

// readSubscription adds a consumer's topics to a set. Every version of its
// metadata starts with a version number and then their names.
func readSubscription(metadata []byte, topics map[string]bool) (ok bool) {
	const versionBytes, countBytes, lengthBytes = 2, 4, 2
	if len(metadata) < versionBytes+countBytes {
		return false
	}
	rest := metadata[versionBytes+countBytes:]
	for range binary.BigEndian.Uint32(metadata[versionBytes:]) {
		if len(rest) < lengthBytes {
			return false
		}
		end := lengthBytes + int(binary.BigEndian.Uint16(rest))
		if len(rest) < end {
			return false
		}
		topics[string(rest[lengthBytes:end])] = true
		rest = rest[end:]
	}
	return true
}

// AdmitDelete refuses to delete any offset of a live group that is not made of consumers.
func (u Usage) AdmitDelete() error {
	if u.state != Empty && u.protocolType != ConsumerType {
		return ErrNotEmpty
	}
	return nil
}

// Subscribed reports whether a member may be reading topic.
func (u Usage) Subscribed(topic string) bool {
	return u.state != Empty && (u.topics == nil || u.topics[topic])
}

// UnusedSince returns the time from which retention counts for an offset in
// topic, or false while the group may need it (KIP-211 and KIP-496).
func (u Usage) UnusedSince(topic string, committed time.Time) (time.Time, bool) {
	switch {
	case u.state == Empty && u.since.After(committed):
		return u.since, true
	case u.state == Empty, u.state == Stable && !u.Subscribed(topic):
		return committed, true
	}
	return time.Time{}, false
}
