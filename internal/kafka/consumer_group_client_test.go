package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// team is franz-go consumers in one KIP-848 group. It fails the test if two of them have one partition.
type team struct {
	*broker
	admin *kadm.Client

	mu     sync.Mutex
	owners map[string]string // of each partition, such as work/0
	moves  int
}

func startTeam(t *testing.T) *team {
	b := startBroker(t)
	b.server.Groups = group.Open(group.Config{
		Catalog: b.Env.Catalog, Topics: b.Env.Topics, Router: b.server.Cluster,
		Timing: consumer.Timing{HeartbeatInterval: 50 * time.Millisecond, SessionTimeout: time.Minute},
	})
	t.Cleanup(b.server.Groups.Close)
	b.Env.Topic("work", 6)
	return &team{broker: b, admin: kadm.NewClient(b.client()), owners: map[string]string{}}
}

func (g *team) join(name string, options ...kgo.Opt) *kgo.Client {
	handOver := func(from, to string) func(context.Context, *kgo.Client, map[string][]int32) {
		return func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			g.mu.Lock()
			defer g.mu.Unlock()
			for topic, indexes := range partitions {
				for _, index := range indexes {
					p := fmt.Sprint(topic, "/", index)
					if g.owners[p] != from {
						g.t.Errorf("%s went from %q to %q while %q had it", p, from, to, g.owners[p])
					}
					g.owners[p] = to
					g.moves++
				}
			}
		}
	}
	return g.client(slices.Concat([]kgo.Opt{
		kgo.ConsumerGroup("team"), kgo.ServerSideBalancer(), kgo.ConsumeTopics("work"), kgo.DisableAutoCommit(),
		kgo.FetchMaxWait(100 * time.Millisecond), kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.OnPartitionsAssigned(handOver("", name)), kgo.OnPartitionsRevoked(handOver(name, "")),
	}, options)...)
}

// await waits until the named members each have count partitions, and returns how often one has been taken or given up.
func (g *team) await(count int, names ...string) (moves int) {
	g.t.Helper()
	check.Eventually(g.t, fmt.Sprintf("%v have %d partitions each", names, count), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		counts := map[string]int{}
		for _, owner := range g.owners {
			counts[owner]++
		}
		moves = g.moves
		return !slices.ContainsFunc(names, func(name string) bool { return counts[name] != count })
	})
	return moves
}

func (g *team) described() kadm.DescribedConsumerGroup {
	described := check.Must(g.admin.DescribeConsumerGroups(g.t.Context(), "team"))["team"]
	check.OK(g.t, described.Err)
	return described
}

// relay produces a record, and has c read and commit it as the only one that is new to the group.
func (g *team) relay(c *kgo.Client, topic, value string) {
	g.t.Helper()
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	check.OK(g.t, c.ProduceSync(ctx, &kgo.Record{Topic: topic, Key: []byte("key"), Value: []byte(value)}).FirstErr())
	fetches := c.PollFetches(ctx)
	check.OK(g.t, fetches.Err())
	check.Equal(g.t, "the first record", string(fetches.Records()[0].Value), value)
	check.OK(g.t, c.CommitUncommittedOffsets(ctx))
}

func TestConsumerGroupSharesTheWork(t *testing.T) {
	for assignor, balancer := range map[string]kgo.GroupBalancer{"uniform": kgo.CooperativeStickyBalancer(), "range": kgo.RangeBalancer()} {
		t.Run(assignor, func(t *testing.T) {
			g := startTeam(t)
			a := g.join("a", kgo.Balancers(balancer))
			g.await(6, "a")
			g.relay(a, "work", "first")
			b, c := g.join("b", kgo.Balancers(balancer)), g.join("c", kgo.Balancers(balancer))
			g.await(2, "a", "b", "c")
			check.Equal(t, "assignor", g.described().AssignorName, assignor)

			a.Close()
			b.Close()
			g.await(6, "c")
			g.relay(c, "work", "second")
			c.Close()
			check.Equal(t, "state", g.described().State, "Empty")
		})
	}
}

func TestConsumerGroupFollowsItsPattern(t *testing.T) {
	g := startTeam(t)
	g.Env.Topic("other", 1)
	c := g.join("a", kgo.ConsumeRegex(), kgo.ConsumeTopics("^work"))
	g.await(6, "a")
	g.Env.Topic("work-late", 2)
	g.await(8, "a")
	g.relay(c, "work-late", "first")
	check.OK(t, check.Must(g.admin.CreatePartitions(t.Context(), 1, "work")).Error())
	g.await(9, "a")
}

func TestConsumerGroupWaitsForAStaticMember(t *testing.T) {
	g := startTeam(t)
	g.join("a")
	b := g.join("b", kgo.InstanceID("b"))
	before, epoch := g.await(3, "a", "b"), g.described().Epoch
	b.Close()
	b = g.join("b again", kgo.InstanceID("b"))
	check.Equal(t, "moves", g.await(3, "a", "b again")-before, 3+3)
	check.Equal(t, "epoch", g.described().Epoch, epoch)

	b.Close()
	check.OK(t, check.Must(g.admin.LeaveGroup(t.Context(), kadm.LeaveGroup("team").InstanceIDs("b"))).Error())
	g.await(6, "a")
}
