package consumer

import "time"

// reconciled reports whether m has reached its target.
func (g *Group) reconciled(m *member) bool {
	return (m.Epoch == g.targetEpoch || m.Epoch == Away) && m.Assigned.equal(m.Target)
}

// reconcile moves m as far towards its target as it can go now. A partition
// leaves g.owned only when its owner says that it has let go, or is removed.
func (g *Group) reconcile(now time.Time, m *member, req Request) {
	if g.reconciled(m) {
		return
	}
	revoked := len(m.Revoking) > 0
	if revoked && !req.disowns(m.Revoking) {
		return
	}
	g.release(m.Revoking)
	m.Revoking = nil

	kept, lost := m.Assigned.split(m.Target.has)
	if len(lost) > 0 && !req.disowns(lost) {
		if revoked { // the target has moved again, so this stays short of its epoch
			g.enter(m, m.Epoch+1, true)
		}
		g.assign(m, kept)
		m.Revoking, m.revokeBy = lost, now.Add(m.RebalanceTimeout)
		return
	}
	g.release(lost)
	if m.Epoch != g.targetEpoch {
		g.enter(m, g.targetEpoch, revoked || len(lost) > 0 || m.Epoch == Joining)
	}
	available, _ := m.Target.split(func(p partition) bool { return kept.has(p) || !g.owned[p] })
	g.take(available)
	g.assign(m, available)
}

func (g *Group) enter(m *member, epoch Epoch, afterLoss bool) {
	m.PreviousEpoch, m.Epoch, g.unsaved = m.Epoch, epoch, true
	if afterLoss {
		m.IntactSince = epoch
	}
}

func (g *Group) assign(m *member, a Assignment) {
	if !a.equal(m.Assigned) {
		m.Assigned, m.told, g.unsaved = a, false, true
	}
}
