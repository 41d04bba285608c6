package classic

import (
	"maps"
	"time"
)

// Heartbeat extends a member's session, and tells it of a rebalance. It has no Effects.
func (g *Group) Heartbeat(now time.Time, who Identity, generation Generation) error {
	m, err := g.findCurrent(who, generation)
	if err != nil {
		return err
	}
	g.touch(now, m)
	if g.state == PreparingRebalance {
		return ErrRebalanceInProgress
	}
	return nil
}

// Leave removes members in one rebalance and returns an error, or nil, for
// each. An operator may name a static member by its instance id alone.
func (g *Group) Leave(now time.Time, leaving []Identity) []error {
	errs := make([]error, len(leaving))
	for i, who := range leaving {
		errs[i] = g.leave(now, who)
	}
	g.advance(now)
	return errs
}

func (g *Group) leave(now time.Time, who Identity) error {
	if _, invited := g.invited[who.ID]; invited {
		delete(g.invited, who.ID)
		return nil
	}
	if m := g.byInstance[who.InstanceID]; m != nil && who.ID == "" {
		who.ID = m.ID
	}
	m, err := g.find(who)
	if err != nil {
		return err
	}
	g.remove(m)
	g.rebalance(now)
	return nil
}

// Deadline returns when to call Tick, or zero if nothing can time out. It may
// be early, which spares a heartbeat from looking at the other members.
func (g *Group) Deadline() time.Time { return g.wake }

// Tick applies the timeouts that have passed.
func (g *Group) Tick(now time.Time) {
	passed := func(deadline time.Time) bool { return !now.Before(deadline) }
	maps.DeleteFunc(g.invited, func(_ string, lapses time.Time) bool { return passed(lapses) })
	if g.removeIf(func(m *member) bool {
		return passed(m.expires) && !m.excused() || m.owesSync && passed(g.deadline)
	}) {
		g.rebalance(now)
	}
	g.advance(now)
	g.findDeadline()
}

func (g *Group) findDeadline() {
	g.wake = time.Time{}
	if g.state == PreparingRebalance {
		g.wakeBy(g.deadline)
	}
	for _, lapses := range g.invited {
		g.wakeBy(lapses)
	}
	for _, m := range g.members {
		if !m.excused() {
			g.wakeBy(m.expires)
		}
		if m.owesSync {
			g.wakeBy(g.deadline)
		}
	}
}

// touch starts m's session timeout afresh.
func (g *Group) touch(now time.Time, m *member) { m.expires = g.after(now, m.SessionTimeout) }

// after returns a deadline, and sees to it that Tick is called by then.
func (g *Group) after(now time.Time, wait time.Duration) time.Time {
	deadline := now.Add(wait)
	g.wakeBy(deadline)
	return deadline
}

func (g *Group) wakeBy(deadline time.Time) {
	if g.wake.IsZero() || deadline.Before(g.wake) {
		g.wake = deadline
	}
}
