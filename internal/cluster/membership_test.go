package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
)

// node is a member whose catalog and store can be taken from it.
type node struct {
	*Cluster
	catalog *catalogtest.Faulty
	noStore atomic.Bool
}

func join(t *testing.T, shared catalog.Catalog, host string) *node {
	n := &node{catalog: &catalogtest.Faulty{Catalog: shared}}
	n.Cluster = check.Must(Join(t.Context(), Config{
		Catalog: n.catalog, Self: Broker{Endpoint: Endpoint{host, 9092}}, Beat: 10 * time.Millisecond,
		Logger: slog.New(slog.DiscardHandler),
		Load:   func() Load { return Load{Connections: 7} },
		Probe: func(context.Context) error {
			if n.noStore.Load() {
				return errors.New("no store")
			}
			return nil
		},
	}))
	t.Cleanup(n.Close)
	return n
}

func (n *node) commits(fault catalogtest.Fault) {
	n.catalog.Inject(func(*catalog.Batch) catalogtest.Fault { return fault })
}

func (n *node) routesTo(t *testing.T, want ...NodeID) {
	t.Helper()
	check.Eventually(t, "the right brokers get traffic", func() bool {
		return slices.EqualFunc(n.Brokers(), want, func(b Broker, id NodeID) bool { return b.ID == id })
	})
}

func TestBrokersFindEachOtherAndTheirLoad(t *testing.T) {
	shared := catalogtest.New(t)
	a, b := join(t, shared, "a"), join(t, shared, "b")
	a.routesTo(t, 1, 2)
	b.routesTo(t, 1, 2)
	check.Eventually(t, "the load is seen", func() bool { return a.Members()[1].Load.Connections == 7 })
}

func TestABrokerThatIsCutOffGetsNoTrafficUntilItIsBack(t *testing.T) {
	shared := catalogtest.New(t)
	a, b := join(t, shared, "a"), join(t, shared, "b")
	for state, cut := range map[State]func(){Silent: func() { b.commits(catalogtest.Fail) }, NoStore: func() { b.noStore.Store(true) }} {
		a.routesTo(t, 1, 2)
		cut()
		a.routesTo(t, 1)
		b.routesTo(t, 1)
		check.Eventually(t, "the reason is seen", func() bool { return a.Members()[1].State == state })
		b.commits(catalogtest.None)
		b.noStore.Store(false)
	}
	b.routesTo(t, 1, 2)
}

func TestABrokerKeepsItsIDThroughLostRepliesAndARestart(t *testing.T) {
	shared := catalogtest.New(t)
	a, b := join(t, shared, "a"), join(t, shared, "b")
	b.commits(catalogtest.LoseReply)
	b.routesTo(t, 1)
	b.commits(catalogtest.None)
	b.routesTo(t, 1, 2)

	check.Equal(t, "relieved", b.Leave(t.Context()), true)
	b.Close()
	a.routesTo(t, 1)
	check.Equal(t, "state", a.Members()[1].State, Stopped)
	check.Equal(t, "id after a restart", join(t, shared, "b").Self().ID, 2)
}

func TestTwoBrokersAtOneAddressGetTwoIDs(t *testing.T) {
	shared := catalogtest.New(t)
	first, second := join(t, shared, "same"), join(t, shared, "same")
	first.routesTo(t, 1, 2)
	check.Equal(t, "the ids differ", first.Self().ID != second.Self().ID, true)
}

func TestSilenceIsCountedInReadings(t *testing.T) {
	self := Member{Broker: Broker{ID: 1}, State: Live}
	records := []record{{Member: self, version: 1}, {Member: Member{Broker: Broker{ID: 2}, State: Live}, version: 2}}
	var r roll
	for range silentBeats {
		r = r.next(records)
	}
	check.Equal(t, "just before", r.members(self)[1].State, Live)
	r = r.next(records)
	check.Equal(t, "after", r.members(self)[1].State, Silent)
	records[1].version++
	check.Equal(t, "at its next beat", r.next(records).members(self)[1].State, Live)
}
