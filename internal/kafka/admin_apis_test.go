package kafka

import (
	"context"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/quota"
	"github.com/penstock-io/penstock/internal/topic"
)

// startPair returns two members of a cluster, each with its own view of the
// topics and quotas, which nothing refreshes in the background.
func startPair(t *testing.T) (first, second *broker) {
	t.Helper()
	base := startBroker(t)
	join := func() *broker {
		listener, c := check.Must(net.Listen("tcp", "127.0.0.1:0")), base.server.Config
		c.Cluster = check.Must(cluster.Join(t.Context(), cluster.Config{
			ClusterID: c.Cluster.ID(), Catalog: base.Env.Catalog, Logger: c.Logger,
			Self:  cluster.Broker{Endpoint: cluster.Endpoint{Host: "127.0.0.1", Port: int32(listener.Addr().(*net.TCPAddr).Port)}},
			Probe: base.Env.Files.Probe, Load: func() cluster.Load { return cluster.Load{} },
		}))
		c.Topics = check.Must(topic.Open(t.Context(), base.Env.Catalog, topic.Options{}))
		c.Quotas = check.Must(quota.Open(t.Context(), base.Env.Catalog))
		server := New(c)
		server.Serve("", listener)
		t.Cleanup(func() {
			server.Shutdown(context.WithoutCancel(t.Context()))
			c.Cluster.Close()
		})
		return &broker{Addr: listener.Addr().String(), Env: base.Env, server: server, t: t}
	}
	first, second = join(), join()
	check.Eventually(t, "the brokers have met", func() bool {
		return len(first.server.Cluster.Brokers()) == 2 && len(second.server.Cluster.Brokers()) == 2
	})
	return first, second
}

func TestAdminCallsInACluster(t *testing.T) {
	first, second := startPair(t)
	made, conns := first.Env.Topic("t", 6), []*rawConn{first.dial(), second.dial()}

	listedBy := map[int32]int32{}
	for i, b := range []*broker{first, second} {
		for _, p := range call[*kmsg.DescribeLogDirsResponse](conns[i], &kmsg.DescribeLogDirsRequest{}).Dirs[0].Topics[0].Partitions {
			check.Equal(t, "another broker that lists the partition", listedBy[p.Partition], 0)
			listedBy[p.Partition] = int32(b.server.Cluster.Self().ID)
		}
	}
	for _, p := range call[*kmsg.MetadataResponse](conns[0], &kmsg.MetadataRequest{}).Topics[0].Partitions {
		check.Equal(t, "the broker that lists a partition", listedBy[p.Partition], p.Leader)
	}

	check.Must(first.server.Topics.Alter(t.Context(), made.ID, topic.Alteration{Edits: []topic.Edit{{Op: topic.Set, Name: "retention.ms", Value: "5"}}}))
	check.Equal(t, "a config changed elsewhere", configsOf(conns[1], kmsg.ConfigResourceTypeTopic, "t")["retention.ms"], "5")
	check.Must(first.server.Topics.Grow(t.Context(), made.ID, topic.Growth{Partitions: 7}))
	described := call[*kmsg.DescribeTopicPartitionsResponse](conns[1], &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 99})
	check.Equal(t, "partitions added elsewhere", len(described.Topics[0].Partitions), 7)

	first.server.Cluster.Leave(t.Context())
	check.Eventually(t, "the first has left", func() bool { return len(second.server.Cluster.Brokers()) == 1 })
	req := &kmsg.DescribeClusterRequest{Version: 2, EndpointType: brokerEndpoints}
	check.Equal(t, "live brokers", len(call[*kmsg.DescribeClusterResponse](conns[1], req).Brokers), 1)
	req.IncludeFencedBrokers = true
	brokers := call[*kmsg.DescribeClusterResponse](conns[1], req).Brokers
	check.Equal(t, "which is fenced", [...]bool{brokers[0].IsFenced, brokers[1].IsFenced}, [...]bool{false, true})
}
