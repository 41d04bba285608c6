package group_test

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// beat sends a heartbeat to group g from a consumer of orders that owns nothing.
func (b *broker) beat(id string, epoch consumer.Epoch) (consumer.Result, error) {
	return b.ConsumerHeartbeat(b.t.Context(), "g", consumer.Request{
		Identity: classic.Identity{ID: id}, Epoch: epoch, RebalanceTimeout: time.Minute, Names: []string{"orders"}, Owned: consumer.Assignment{},
	})
}

func inEpoch(id string, epoch classic.Generation) member {
	return member{Identity: classic.Identity{ID: id}, group: "g", generation: epoch}
}

func (b *broker) summary() group.Summary { return check.Must(b.List(b.t.Context()))[0] }

func TestConsumerGroupCarriesOnAtAnotherBroker(t *testing.T) {
	b := first(t)
	joined := check.Must(b.beat("m", consumer.Joining))
	next := b.another(2)
	check.Same(t, "the reply", check.Must(next.beat("m", joined.Epoch)), joined)
	check.OK(t, next.commit(inEpoch("m", 1), orders, 1))

	_, err := b.beat("other", consumer.Joining)
	check.Is(t, err, group.ErrNotCoordinator)
	check.Equal(t, "members", len(check.Must(next.Describe(t.Context(), "g")).Consumer.Members), 1)
}

func TestNoHeartbeatIsAnsweredFromAWriteThatFails(t *testing.T) {
	b := first(t)
	check.Must(b.beat("m", consumer.Joining))
	during := make(chan consumer.Result, 1)
	b.onNextCommit(func(*catalog.Batch) catalogtest.Fault {
		go func() { during <- check.Must(b.beat("m", 1)) }()
		check.Eventually(t, "the heartbeat has seen the newcomer", func() bool { return b.Unsaved("g") })
		return catalogtest.Fail
	})
	_, err := b.beat("newcomer", consumer.Joining)
	check.Is(t, err, group.ErrUnavailable)
	check.Equal(t, "the first member's epoch", (<-during).Epoch, 1)
}

func TestOnlyAnEmptyGroupChangesType(t *testing.T) {
	b := first(t)
	old := b.stableMember("g")
	check.OK(t, b.commit(old, orders, 7))
	_, err := b.beat("m", consumer.Joining)
	check.Is(t, err, group.ErrClassicMembers)

	check.Must(b.Leave("g", []classic.Identity{old.Identity}))
	check.Must(b.beat("m", consumer.Joining))
	check.Equal(t, "summary", b.summary(), group.Summary{ID: "g", Type: group.Consumer, ProtocolType: "consumer", State: classic.Stable})
	_, err = b.join(outsider("g"))
	check.Is(t, err, group.ErrConsumerMembers)
	check.Is(t, b.heartbeat(old), classic.ErrUnknownMember)
	check.Is(t, b.commit(old, orders, 8), classic.ErrUnknownMember)

	check.Must(b.beat("m", consumer.Leaving))
	check.Equal(t, "type while empty", b.summary().Type, group.Consumer)
	b = b.another(2)
	b.stableMember("g")
	check.Equal(t, "type", b.summary().Type, group.Classic)
	check.Equal(t, "offset", b.offset("g", orders), 7)
}

func TestConsumerGroupKeepsTheOffsetsThatItUses(t *testing.T) {
	b := first(t)
	check.Must(b.beat("m", consumer.Joining))
	check.Same(t, "commits", b.commitAll(inEpoch("m", 1), at(orders, 1), at(clicks, 2)), []error{nil, nil})
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention)))
	check.Same(t, "offsets", b.allOffsets("g"), []group.Committed{at(orders, 1).Committed})
	check.Same(t, "deletions", check.Must(b.DeleteOffsets(t.Context(), "g", []group.Partition{orders, clicks})), []error{classic.ErrSubscribed, nil})
	check.Is(t, b.Delete(t.Context(), "g"), classic.ErrNotEmpty)

	check.Must(b.beat("m", consumer.Leaving))
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention-time.Hour)))
	check.Equal(t, "in a group that emptied lately", b.offset("g", orders), 1)
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention)))
	check.Equal(t, "keys left", b.storedKeys(), 0)
}

func TestSilentConsumerTimesOut(t *testing.T) {
	b := first(t)
	check.Must(b.beat("m", consumer.Joining))
	b.Close()
	b.Coordinator = group.Open(group.Config{Catalog: b.catalog, Topics: b.topics, Router: b, Timing: consumer.Timing{SessionTimeout: time.Millisecond}})
	defer b.Close()
	check.Eventually(t, "the group is empty", func() bool { return b.summary().State == classic.Empty })
}
