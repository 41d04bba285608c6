package cluster

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func brokersIn(racks ...string) (brokers []Broker) {
	for i, rack := range racks {
		brokers = append(brokers, Broker{ID: NodeID(i + 1), Endpoint: Endpoint{fmt.Sprint("broker-", i), 9092}, Rack: rack})
	}
	return brokers
}

func shares(leaders []NodeID) map[NodeID]int {
	counts := map[NodeID]int{}
	for _, id := range leaders {
		counts[id]++
	}
	return counts
}

func TestSharesDifferByOnePartitionAtMost(t *testing.T) {
	for brokers := 1; brokers <= 7; brokers++ {
		routes := newRoutes(brokersIn(make([]string, brokers)...))
		for _, partitions := range []int32{1, 3, 7, 50, 192} {
			counts := slices.Collect(maps.Values(shares(routes.Leaders([16]byte{byte(brokers)}, partitions, Audience{}))))
			if len(counts) != min(brokers, int(partitions)) || slices.Max(counts)-slices.Min(counts) > 1 {
				t.Errorf("%d brokers share %d partitions as %v", brokers, partitions, counts)
			}
		}
	}
}

func TestANewBrokerMovesLittleButItsOwnShare(t *testing.T) {
	before := newRoutes(brokersIn("", "", "")).Leaders([16]byte{1}, 1200, Audience{})
	after := newRoutes(brokersIn("", "", "", "")).Leaders([16]byte{1}, 1200, Audience{})
	needless := 0
	for p := range before {
		if before[p] != after[p] && after[p] != 4 {
			needless++
		}
	}
	check.Equal(t, "the new broker's share", shares(after)[4], 300)
	check.Equal(t, "under 5% move between the others", needless < 60, true)
}

func TestTopicsOfOnePartitionSpreadOut(t *testing.T) {
	routes := newRoutes(brokersIn("", "", ""))
	var leaders []NodeID
	for topic := range 240 {
		leaders = append(leaders, routes.Leaders([16]byte{byte(topic)}, 1, Audience{})...)
	}
	check.Equal(t, "each has over a quarter", slices.Min(slices.Collect(maps.Values(shares(leaders)))) > 60, true)
}

func TestAudiences(t *testing.T) {
	brokers := brokersIn("a", "a", "b")
	brokers[2].Listeners = map[string]Endpoint{"outside": {"example.com", 443}}
	routes := newRoutes(brokers)
	for to, want := range map[Audience]map[NodeID]int{
		{}:                               {1: 2, 2: 2, 3: 2},
		{Rack: "a"}:                      {1: 3, 2: 3},
		{Rack: "b"}:                      {3: 6},
		{Rack: "nowhere"}:                {1: 2, 2: 2, 3: 2},
		{Listener: "outside", Rack: "a"}: {3: 6},
		{Listener: "unknown"}:            {},
	} {
		check.Same(t, fmt.Sprint(to), shares(routes.Leaders([16]byte{}, 6, to)), want)
	}
	check.Same(t, "racks", routes.Racks(""), []string{"a", "b"})
}
