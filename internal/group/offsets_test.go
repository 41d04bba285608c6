package group_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestCommitRefusesOnlyTheBadPartitions(t *testing.T) {
	b := first(t)
	good, large := at(orders, 5), at(clicks, 5)
	good.LeaderEpoch, good.Metadata = 3, strings.Repeat("\xff", 4096)
	large.Metadata = good.Metadata + "x"
	errs := b.commitAll(outsider("g"), good, large, at(group.Partition{Topic: "absent"}, 5), at(group.Partition{Topic: "orders", Index: 2}, 5))
	for i, want := range []error{nil, group.ErrMetadataTooLarge, topic.ErrUnknown, topic.ErrUnknown} {
		check.Is(t, errs[i], want)
	}
	check.Same(t, "offsets", b.allOffsets("g"), []group.Committed{good.Committed})
}

func TestRequestsForAnUnknownGroupLeaveNothingBehind(t *testing.T) {
	b := first(t)
	ghost := member{Identity: classic.Identity{ID: "ghost"}, group: "g", generation: 4}
	_, err := b.join(ghost)
	check.Is(t, err, classic.ErrUnknownMember)
	check.Is(t, b.heartbeat(ghost), classic.ErrUnknownMember)
	check.Is(t, b.commit(ghost, orders, 1), classic.ErrIllegalGeneration)
	check.Is(t, b.Delete(t.Context(), "g"), group.ErrNotFound)
	check.Equal(t, "state", check.Must(b.Describe(t.Context(), "g")).State, classic.Dead)
	check.Equal(t, "keys and groups in memory", b.storedKeys()+b.InMemory(), 0)
}

func TestSlowCommitHoldsUpNoOtherCommitOrHeartbeat(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	resume := b.stall(func() error { return b.commit(m, orders, 1) })
	check.OK(t, b.commit(m, clicks, 1))
	check.OK(t, b.commit(b.stableMember("other"), orders, 1))
	check.OK(t, b.heartbeat(m))
	check.OK(t, resume())
}

func TestConcurrentFirstCommitsAllSucceed(t *testing.T) {
	b := first(t)
	var wg sync.WaitGroup
	for i := range int64(32) {
		wg.Go(func() {
			if err := b.commit(outsider("g"), orders, i); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestRecreatedTopicStartsClean(t *testing.T) {
	b := first(t)
	check.OK(t, b.commit(outsider("g"), orders, 9))
	other := b.another(2)
	other.deleteTopic("orders")
	other.createTopic("orders")
	check.Equal(t, "offset", b.offset("g", orders), -1)
	check.Equal(t, "offsets listed", len(b.allOffsets("g")), 0)
	check.OK(t, b.Sweep(t.Context(), time.Now()))
	check.Equal(t, "keys left", b.storedKeys(), 0)
}

func TestOffsetsExpireOnceUnused(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	check.Same(t, "errors", b.commitAll(m, at(orders, 1), at(clicks, 2)), []error{nil, nil})
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention)))
	check.Equal(t, "in a subscribed topic", b.offset("g", orders), 1)
	check.Equal(t, "in another", b.offset("g", clicks), -1)

	check.Must(b.Leave("g", []classic.Identity{m.Identity}))
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention-time.Hour)))
	check.Equal(t, "in a group that emptied lately", b.offset("g", orders), 1)
	check.Equal(t, "idle groups in memory", b.InMemory(), 0)
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(retention)))
	check.Equal(t, "keys left", b.storedKeys(), 0)
}

func TestClientsOwnRetentionWins(t *testing.T) {
	b := first(t)
	brief, lasting := at(orders, 1), at(clicks, 2)
	brief.ExpiresMillis = time.Now().Add(time.Hour).UnixMilli()
	lasting.ExpiresMillis = time.Now().Add(3 * retention).UnixMilli()
	b.commitAll(outsider("g"), brief, lasting)
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(2*time.Hour)))
	check.Equal(t, "brief", b.offset("g", orders), -1)
	check.OK(t, b.Sweep(t.Context(), time.Now().Add(2*retention)))
	check.Equal(t, "lasting", b.offset("g", clicks), 2)
}

func TestDeletionSparesWhatIsInUse(t *testing.T) {
	b := first(t)
	m := b.stableMember("g")
	b.commitAll(m, at(orders, 1), at(clicks, 2))
	errs := check.Must(b.DeleteOffsets(t.Context(), "g", []group.Partition{orders, clicks}))
	check.Same(t, "errors", errs, []error{classic.ErrSubscribed, nil})
	check.Same(t, "offsets", b.allOffsets("g"), []group.Committed{at(orders, 1).Committed})
	check.Is(t, b.Delete(t.Context(), "g"), classic.ErrNotEmpty)

	check.Must(b.Leave("g", []classic.Identity{m.Identity}))
	check.OK(t, b.Delete(t.Context(), "g"))
	check.Equal(t, "keys left", b.storedKeys(), 0)
	check.Equal(t, "generation of a new group of that name", b.stableMember("g").generation, 1)
}
