package consumer

import (
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// eagerness is how many times more often a member sends heartbeats while it
// waits for another to give up a partition, which nobody reads meanwhile.
const eagerness = 10

// Heartbeat joins, keeps or removes a member. The request must be valid.
func (g *Group) Heartbeat(now time.Time, topics *Topics, req Request) (Result, error) {
	if req.Epoch == Leaving || req.Epoch == Away {
		return Result{Epoch: req.Epoch}, g.leave(now, req)
	}
	m, err := g.admit(req)
	if err != nil {
		return Result{}, err
	}
	topicsChanged := g.see(topics)
	g.update(m, req)
	if topicsChanged || g.epoch > g.targetEpoch {
		g.retarget()
	}
	// A member that missed the reply with its epoch must catch up before it moves on.
	missedReply := req.Epoch != Joining && req.Epoch != m.Epoch
	if !missedReply {
		g.reconcile(now, m, req)
	}
	g.touch(now, m)

	result := Result{Epoch: m.Epoch, HeartbeatInterval: g.timing.HeartbeatInterval}
	if m.Epoch == g.targetEpoch && !g.reconciled(m) {
		result.HeartbeatInterval /= eagerness
	}
	if !m.told || missedReply || req.full() {
		if result.Assignment, m.told = m.Assigned, true; m.Assigned == nil {
			result.Assignment = Assignment{}
		}
	}
	return result, nil
}

// admit returns the member that a heartbeat is from, which may be new.
func (g *Group) admit(req Request) (*member, error) {
	if req.Epoch == Joining {
		return g.join(req)
	}
	m, err := g.find(req.Identity)
	if err != nil || req.Epoch == m.Epoch {
		return m, err
	}
	_, excess := req.Owned.split(func(p partition) bool { return m.Assigned.has(p) || m.Revoking.has(p) })
	if req.Epoch != m.PreviousEpoch || len(excess) > 0 {
		return nil, fmt.Errorf("%w: it sent %d and is in %d", ErrFencedEpoch, req.Epoch, m.Epoch)
	}
	return m, nil
}

func (g *Group) join(req Request) (*member, error) {
	m, holder := g.byID[req.ID], g.byInstance[req.InstanceID]
	switch {
	case m != nil && m.InstanceID != req.InstanceID:
		return nil, fmt.Errorf("%w: member %.100q joined with another instance id", ErrInvalidRequest, req.ID)
	case m != nil: // it has given up its partitions, or never heard of them
	case holder == nil:
		m = &member{Member: Member{Identity: req.Identity}}
		g.add(m)
		g.outdateTargets()
	case holder.Epoch != Away:
		return nil, ErrUnreleasedInstance
	default:
		m = holder
		delete(g.byID, m.ID)
		m.ID = req.ID
		g.byID[m.ID] = m
	}
	g.suspend(m, Joining)
	return m, nil
}

func (g *Group) leave(now time.Time, req Request) error {
	m, err := g.find(req.Identity)
	switch {
	case err != nil:
		return err
	case req.Epoch == Away && m.InstanceID != "":
		g.suspend(m, Away)
		g.touch(now, m)
	default:
		g.remove(now, m)
	}
	return nil
}

// Evict removes a member at an operator's request, which may name a static one by its instance id alone.
func (g *Group) Evict(now time.Time, who classic.Identity) error {
	if m := g.byInstance[who.InstanceID]; m != nil && who.ID == "" {
		who.ID = m.ID
	}
	return g.leave(now, Request{Identity: who, Epoch: Leaving})
}

// suspend notes that m reads nothing. What is still its target is kept for it.
func (g *Group) suspend(m *member, epoch Epoch) {
	kept, lost := m.Assigned.split(m.Target.has)
	g.release(lost)
	g.release(m.Revoking)
	m.Assigned, m.Revoking, m.Epoch, m.PreviousEpoch = kept, nil, epoch, Joining
	g.unsaved = true
}

// update takes in what a heartbeat says of its sender.
func (g *Group) update(m *member, req Request) {
	profile, s := m.Profile, m.Subscription
	if req.Epoch == Joining {
		profile, s = Profile{}, Subscription{}
	}
	profile.ClientID, profile.ClientHost = req.ClientID, req.ClientHost
	if req.Rack != nil {
		profile.Rack = *req.Rack
	}
	if req.RebalanceTimeout >= 0 {
		profile.RebalanceTimeout = req.RebalanceTimeout
	}
	if profile != m.Profile {
		m.Profile, g.unsaved = profile, true
	}

	if req.Names != nil {
		s.Names = slices.Compact(slices.Sorted(slices.Values(req.Names)))
	}
	if req.Pattern != nil {
		s.Pattern = *req.Pattern
	}
	if req.Assignor != nil {
		s.Assignor = *req.Assignor
	}
	s.Hidden = g.hidden(s.Pattern, req.Visible)
	if !slices.Equal(s.Names, m.Names) || s.Pattern != m.Pattern || !slices.Equal(s.Hidden, m.Hidden) || s.Assignor != m.Assignor {
		m.Subscription = s
		g.outdateTargets()
	}
}
