package classic

import (
	"slices"
	"time"
)

// minJoinRetry keeps a tiny rebalance timeout from waking a group in a tight loop.
const minJoinRetry = time.Second

// gathering is the delay of an empty group's first rebalance, which lets
// members that start together share one generation (KIP-134).
type gathering struct {
	grew  bool      // a member came during this round of the delay
	limit time.Time // no round goes beyond it
}

// rebalance starts to wait for every member's join, unless the group already does.
func (g *Group) rebalance(now time.Time) {
	if g.state == PreparingRebalance {
		return
	}
	for _, m := range g.members {
		m.owesSync = false
		if m.syncing != 0 {
			g.refuse(&m.syncing, ErrRebalanceInProgress)
			g.touch(now, m)
		}
	}
	wait := g.rebalanceTimeout()
	if g.state == Empty {
		g.gathering = &gathering{limit: now.Add(wait)}
		wait = g.initialDelay
	}
	g.deadline = g.after(now, wait)
	g.enter(now, PreparingRebalance)
}

func (g *Group) rebalanceTimeout() (longest time.Duration) {
	for _, m := range g.members {
		longest = max(longest, m.RebalanceTimeout)
	}
	return longest
}

// advance ends the wait for joins once all are in or their time is up.
func (g *Group) advance(now time.Time) {
	if g.state != PreparingRebalance || g.stillGathering(now) {
		return
	}
	absent := func(m *member) bool { return m.joining == 0 }
	if now.Before(g.deadline) && (len(g.invited) > 0 || slices.ContainsFunc(g.members, absent)) {
		return
	}
	// A static member keeps its place until its session ends.
	g.removeIf(func(m *member) bool { return absent(m) && !m.static() })

	first := slices.IndexFunc(g.members, func(m *member) bool { return !absent(m) })
	switch {
	case len(g.members) == 0:
		g.generation++
		g.protocol, g.leader = "", ""
		g.enter(now, Empty)
	case first < 0:
		g.deadline = g.after(now, max(g.rebalanceTimeout(), minJoinRetry))
	default:
		if leader := g.byID[g.leader]; leader == nil || absent(leader) {
			g.leader = g.members[first].ID
		}
		g.startGeneration(now)
	}
}

// stillGathering reports whether the initial delay goes on. It is repeated for
// as long as each round brings new members.
func (g *Group) stillGathering(now time.Time) bool {
	switch {
	case g.gathering == nil:
		return false
	case now.Before(g.deadline):
		return true
	case g.gathering.grew && now.Before(g.gathering.limit):
		g.gathering.grew = false
		g.deadline = g.after(now, min(g.initialDelay, g.gathering.limit.Sub(now)))
		return true
	}
	g.gathering = nil
	return false
}

func (g *Group) startGeneration(now time.Time) {
	g.generation++
	g.protocol = g.electProtocol()
	g.deadline = g.after(now, g.rebalanceTimeout())
	g.enter(now, CompletingRebalance)
	for _, m := range g.members {
		m.Assignment, m.newcomer, m.owesSync = nil, false, true
		g.touch(now, m)
	}
	for _, m := range g.members {
		g.answer(&m.joining, Reply{Join: g.joinResult(m)})
	}
}
