package consumer

import (
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// AdmitMember decides whether a member may commit or fetch offsets. An earlier
// epoch will do if the member has lost no partition since, so that a request
// which crosses a heartbeat is not refused for nothing.
func (g *Group) AdmitMember(who classic.Identity, epoch Epoch) error {
	m, err := g.find(who)
	if err == nil && (epoch < m.IntactSince || epoch > m.Epoch) {
		return fmt.Errorf("%w: it sent %d and is in %d", ErrStaleEpoch, epoch, m.Epoch)
	}
	return err
}

// AdmitCommit is AdmitMember, but a client outside the group may commit while the group is empty.
func (g *Group) AdmitCommit(who classic.Identity, epoch Epoch) error {
	if epoch < 0 && g.Idle() {
		return nil
	}
	return g.AdmitMember(who, epoch)
}

// AdmitTransactional is AdmitCommit for offsets in a transaction. A producer
// need not name a member, and knows only the classic protocol's refusals.
func (g *Group) AdmitTransactional(who classic.Identity, epoch Epoch) error {
	if epoch < 0 && who == (classic.Identity{}) {
		return nil
	}
	err := g.AdmitCommit(who, epoch)
	if errors.Is(err, ErrStaleEpoch) {
		return classic.ErrIllegalGeneration
	}
	return err
}

// Usage returns what the group's state means for its offsets.
func (g *Group) Usage() classic.Usage {
	subscribed := map[string]bool{}
	for _, t := range g.topics {
		subscribed[t.Name] = true
	}
	for _, m := range g.members {
		for _, name := range m.Names {
			subscribed[name] = true
		}
	}
	return classic.UsageByConsumers(g.State(), g.emptySince, subscribed)
}
