package group_test

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
)

func (b *broker) stage(m member, producerID int64, offset group.Commit, with catalog.Batch) error {
	req := group.CommitRequest{Identity: m.Identity, Generation: m.generation, Offsets: []group.Commit{offset}}
	return b.StageOffsets(b.t.Context(), m.group, producerID, req, &with)[0]
}

// settlement returns a function that commits the batch which, as of now, ends a transaction on group g.
func (b *broker) settlement(producerID int64, commit bool) func() error {
	var batch catalog.Batch
	check.OK(b.t, group.SettleOffsets(b.t.Context(), b.catalog, &batch, "g", producerID, commit))
	return func() error {
		_, err := b.catalog.Commit(b.t.Context(), &batch)
		return err
	}
}

func (b *broker) stableErrors(req group.FetchRequest) (errs []error) {
	req.Stable = true
	for _, f := range check.Must(b.FetchOffsets(b.t.Context(), "g", req)) {
		errs = append(errs, f.Err)
	}
	return errs
}

func TestPendingOffsetsCountOnlyOnceCommitted(t *testing.T) {
	b := first(t)
	b.commitAll(outsider("g"), at(clicks, 1), at(orders, 1))
	check.OK(t, b.stage(outsider("g"), 7, at(orders, 70), catalog.Batch{}))
	check.OK(t, b.stage(outsider("g"), 8, at(orders, 80), catalog.Batch{}))
	check.Equal(t, "while both are open", b.offset("g", orders), 1)

	check.OK(t, b.another(2).settlement(7, true)())
	check.Equal(t, "after the commit", b.offset("g", orders), 70)
	named := group.FetchRequest{Partitions: []group.Partition{clicks, orders}}
	check.Same(t, "named", b.stableErrors(named), []error{nil, group.ErrUnstable})
	check.Same(t, "all", b.stableErrors(group.FetchRequest{All: true}), []error{nil, group.ErrUnstable})

	check.OK(t, b.settlement(8, false)())
	check.Equal(t, "after the abort", b.offset("g", orders), 70)
	check.Same(t, "with none open", b.stableErrors(named), []error{nil, nil})
}

func TestStagingChecksOnlyAMemberThatIsNamed(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	check.OK(t, b.stage(outsider("g"), 7, at(orders, 1), catalog.Batch{}))
	check.OK(t, b.stage(m, 7, at(orders, 2), catalog.Batch{}))
	m.generation++
	check.Is(t, b.stage(m, 7, at(orders, 3), catalog.Batch{}), classic.ErrIllegalGeneration)
	m.ID = "ghost"
	check.Is(t, b.stage(m, 7, at(orders, 4), catalog.Batch{}), classic.ErrUnknownMember)
}

func TestStagingTellsTheCallersConflictFromALostClaim(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	failing := catalog.Batch{Checks: []catalog.Check{{Key: "absent", Version: 1}}}
	check.Is(t, b.stage(m, 7, at(orders, 1), failing), catalog.ErrConflict)
	check.Equal(t, "groups in memory", b.InMemory(), 1)
	check.Same(t, "errors", b.stableErrors(group.FetchRequest{Partitions: []group.Partition{orders}}), []error{nil})

	check.OK(t, b.another(2).heartbeat(m))
	check.Is(t, b.stage(m, 7, at(orders, 1), failing), group.ErrNotCoordinator)
}

func TestPendingOffsetOutlivesRetentionButNotDeletion(t *testing.T) {
	b := first(t)
	check.OK(t, b.commit(outsider("g"), orders, 1))
	check.OK(t, b.stage(outsider("g"), 7, at(orders, 2), catalog.Batch{}))
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(2*retention)))
	check.Equal(t, "offset", b.offset("g", orders), 1)

	late := b.settlement(7, true)
	check.OK(t, b.Delete(t.Context(), "g"))
	check.Is(t, late(), catalog.ErrConflict)
	check.Equal(t, "keys left", b.storedKeys(), 0)
}
