package group_test

import (
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
)

func TestStableGroupGoesOnAfterARestart(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	check.OK(t, b.commit(m, orders, 7))
	b.Close()

	b = b.another(1)
	check.Eventually(t, "the group is loaded unasked, so that its members can time out", func() bool { return b.InMemory() == 1 })
	check.OK(t, b.heartbeat(m))
	check.Equal(t, "assignment", check.Must(b.sync(m, "")), "everything")
	check.Equal(t, "offset", b.offset("g", orders), 7)
}

func TestGroupFollowsThePreferredBroker(t *testing.T) {
	one := first(t)
	two := one.another(2)
	two.prefers.Store(1)
	m := one.stableMember("g")
	check.Is(t, two.heartbeat(m), group.ErrNotCoordinator)
	check.Is(t, two.commit(m, orders, 1), group.ErrNotCoordinator)
	check.Is(t, two.Delete(t.Context(), "g"), group.ErrNotCoordinator)

	one.prefers.Store(2)
	two.prefers.Store(2)
	check.Is(t, one.heartbeat(m), group.ErrNotCoordinator)
	check.OK(t, two.heartbeat(m))
	check.OK(t, two.commit(m, orders, 2))
	check.Equal(t, "offset, from the other broker", one.offset("g", orders), 2)
}

func TestFrozenCoordinatorAcknowledgesNothing(t *testing.T) {
	for name, write := range map[string]func(*broker, member) error{
		"an offset":    func(b *broker, m member) error { return b.commit(m, orders, 1) },
		"a generation": func(b *broker, m member) error { _, err := b.join(m); return err },
	} {
		t.Run(name, func(t *testing.T) {
			one := first(t)
			m := one.stableMember("g")
			resume := one.stall(func() error { return write(one, m) })
			two := one.another(2)
			check.OK(t, two.commit(m, orders, 2))
			check.Is(t, resume(), group.ErrNotCoordinator)
			check.Equal(t, "offset", two.offset("g", orders), 2)
			check.OK(t, two.commit(m, orders, 3))
		})
	}
}

func TestDeposedCoordinatorStopsAnsweringHeartbeats(t *testing.T) {
	t.Parallel()
	one := first(t)
	m := one.stableMember("g")
	check.OK(t, one.another(2).heartbeat(m))
	var err error
	check.Eventually(t, "a heartbeat is refused", func() bool { err = one.heartbeat(m); return err != nil })
	check.Is(t, err, group.ErrNotCoordinator)
}

func TestDeposedCoordinatorReleasesWaitingJoins(t *testing.T) {
	t.Parallel()
	one := first(t)
	m := one.stableMember("g")
	waiting := one.waitingJoin(m)
	check.Is(t, one.another(2).heartbeat(m), classic.ErrRebalanceInProgress)
	check.Is(t, <-waiting, group.ErrNotCoordinator)
}

func TestCloseReleasesWaitingJoins(t *testing.T) {
	b := first(t)
	waiting := b.waitingJoin(b.stableMember("g"))
	b.Close()
	check.Is(t, <-waiting, group.ErrUnavailable)
}

func TestAssignmentOfUnknownOutcomeIsSettledByTheCatalog(t *testing.T) {
	for fault, want := range map[catalogtest.Fault]string{catalogtest.Fail: "second", catalogtest.LoseReply: "first"} {
		b := first(t)
		m := check.Must(b.join(outsider("g")))
		b.onNextCommit(func(*catalog.Batch) catalogtest.Fault { return fault })
		_, err := b.sync(m, "first")
		check.Is(t, err, group.ErrUnavailable)
		check.Equal(t, "assignment", check.Must(b.sync(m, "second")), want)
	}
}

func TestCommitOfUnknownOutcomeCannotLandLate(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	var delayed *catalog.Batch
	b.onNextCommit(func(batch *catalog.Batch) catalogtest.Fault {
		delayed = batch
		return catalogtest.Fail
	})
	check.Is(t, b.commit(m, orders, 1), group.ErrUnavailable)
	check.OK(t, b.commit(m, orders, 2))
	_, err := b.catalog.Commit(t.Context(), delayed)
	check.Is(t, err, catalog.ErrConflict)
}

func TestBrokersListEachGroupOnce(t *testing.T) {
	one := first(t)
	for _, id := range []string{"bb", "c", "aa"} {
		check.OK(t, one.commit(outsider(id), orders, 1))
	}
	two := one.another(2)
	one.prefers.Store(0)
	two.prefers.Store(0)
	check.Same(t, "groups of broker 1", one.listed(), []string{"aa", "bb"})
	check.Same(t, "groups of broker 2", two.listed(), []string{"c"})
}
