package clients

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

// member is a consumer of the topic "work" in the group "team".
type member struct {
	*kgo.Client

	mu      sync.Mutex
	owned   []int32
	revoked int // partitions given up so far
}

func (b *broker) join(t *testing.T, balancer kgo.GroupBalancer, opts ...kgo.Opt) *member {
	m := &member{}
	m.Client = b.client(t, append(opts,
		kgo.ConsumeTopics("work"), kgo.ConsumerGroup("team"), kgo.Balancers(balancer),
		kgo.HeartbeatInterval(50*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.OnPartitionsAssigned(m.assigned), kgo.OnPartitionsRevoked(m.revoke),
	)...)
	return m
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owned = append(m.owned, partitions["work"]...)
}

func (m *member) revoke(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owned = slices.DeleteFunc(m.owned, func(p int32) bool { return slices.Contains(partitions["work"], p) })
	m.revoked += len(partitions["work"])
}

func (m *member) state() (owned []int32, revoked int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(slices.Values(m.owned)), m.revoked
}

// awaitShares waits until the members have equal shares of the four partitions.
func awaitShares(t *testing.T, members ...*member) {
	t.Helper()
	check.Eventually(t, "the members share the partitions", func() bool {
		var all []int32
		for _, m := range members {
			owned, _ := m.state()
			if len(owned) != 4/len(members) {
				return false
			}
			all = append(all, owned...)
		}
		slices.Sort(all)
		return slices.Equal(all, []int32{0, 1, 2, 3})
	})
}

func (b *broker) team(t *testing.T) kadm.DescribedGroup {
	return check.Must(b.admin.DescribeGroups(t.Context(), "team"))["team"]
}

func TestMembersShareTheWork(t *testing.T) {
	for _, tc := range []struct {
		name     string
		balancer kgo.GroupBalancer
		revoked  int
	}{
		{"an eager member gives up every partition", kgo.RangeBalancer(), 4},
		{"a cooperative member gives up only those that move", kgo.CooperativeStickyBalancer(), 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			b := startBroker(t)
			b.createTopic(t, "work", 4)
			first := b.join(t, tc.balancer)
			awaitShares(t, first)

			second := b.join(t, tc.balancer)
			awaitShares(t, first, second)
			_, revoked := first.state()
			check.Equal(t, "partitions given up", revoked, tc.revoked)
			check.Equal(t, "protocol", b.team(t).Protocol, tc.balancer.ProtocolName())

			first.Close()
			awaitShares(t, second)
			second.Close()
			check.Equal(t, "state", b.team(t).State, "Empty")
		})
	}
}

func TestAStaticMemberRestartsWithoutARebalance(t *testing.T) {
	b := startBroker(t)
	b.createTopic(t, "work", 4)
	join := func(instance string) *member { return b.join(t, kgo.RangeBalancer(), kgo.InstanceID(instance)) }
	leader := join("leader")
	awaitShares(t, leader)
	follower := join("follower")
	awaitShares(t, leader, follower)
	share, _ := follower.state()
	_, generation := leader.GroupMetadata()

	follower.Close()
	follower = join("follower")
	awaitShares(t, leader, follower)
	shareNow, _ := follower.state()
	_, generationNow := follower.GroupMetadata()
	check.Same(t, "its share", shareNow, share)
	check.Equal(t, "generation", generationNow, generation)

	// A static member does not leave when it stops, so an operator removes it.
	follower.Close()
	check.OK(t, check.Must(b.admin.LeaveGroup(t.Context(), kadm.LeaveGroup("team").InstanceIDs("follower"))).Error())
	awaitShares(t, leader)
}

func TestAStaticMemberIsFencedByItsDouble(t *testing.T) {
	b := startBroker(t)
	b.createTopic(t, "work", 4)
	original := b.join(t, kgo.RangeBalancer(), kgo.InstanceID("one"))
	awaitShares(t, original)
	b.join(t, kgo.RangeBalancer(), kgo.InstanceID("one"))
	check.Is(t, original.PollFetches(patiently(t)).Err(), kerr.FencedInstanceID)
}
