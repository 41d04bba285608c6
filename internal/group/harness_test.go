package group_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/topic"
)

const retention = 24 * time.Hour

var (
	orders = group.Partition{Topic: "orders"}
	clicks = group.Partition{Topic: "clicks"}
)

// broker is a coordinator with its own view of the cluster and its own path to the catalog.
type broker struct {
	*group.Coordinator
	t       *testing.T
	id      cluster.NodeID
	catalog *catalogtest.Faulty
	topics  *topic.Registry
	prefers atomic.Int32 // the broker that it takes to be preferred; 0 splits the groups between 1 and 2
}

func (b *broker) Self() cluster.Broker { return cluster.Broker{ID: b.id} }

func (b *broker) Preferred(key string) cluster.Broker {
	if id := b.prefers.Load(); id != 0 {
		return cluster.Broker{ID: cluster.NodeID(id)}
	}
	return cluster.Broker{ID: cluster.NodeID(1 + len(key)%2)}
}

// first starts broker 1 on a new catalog that has the topics orders and clicks.
func first(t *testing.T) *broker {
	t.Helper()
	b := startBroker(t, catalogtest.New(t), 1)
	b.createTopic("orders")
	b.createTopic("clicks")
	return b
}

// another starts a broker on b's catalog.
func (b *broker) another(id cluster.NodeID) *broker { return startBroker(b.t, b.catalog.Catalog, id) }

// startBroker starts one that takes itself to be preferred for every group.
func startBroker(t *testing.T, shared catalog.Catalog, id cluster.NodeID) *broker {
	t.Helper()
	b := &broker{t: t, id: id, catalog: &catalogtest.Faulty{Catalog: shared}}
	b.prefers.Store(int32(id))
	b.topics = check.Must(topic.Open(t.Context(), shared, topic.Options{DefaultPartitions: 1}))
	b.Coordinator = group.Open(group.Config{
		Catalog: b.catalog, Topics: b.topics, Router: b,
		InitialRebalanceDelay: time.Millisecond, OffsetRetention: retention,
	})
	t.Cleanup(b.Close)
	return b
}

func (b *broker) createTopic(name string) {
	check.Must(b.topics.Create(b.t.Context(), topic.Spec{Name: name, Partitions: 2, ReplicationFactor: -1}))
}

func (b *broker) deleteTopic(name string) {
	check.OK(b.t, b.topics.Delete(b.t.Context(), check.Must(b.topics.Get(b.t.Context(), name)).ID))
}

// member is a consumer of orders.
type member struct {
	classic.Identity
	group      string
	generation classic.Generation
}

func outsider(id string) member { return member{group: id, generation: -1} }

func (b *broker) join(m member) (member, error) {
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}).AppendTo(nil)
	result, err := b.Join(b.t.Context(), m.group, classic.JoinRequest{
		Identity:     m.Identity,
		ProtocolType: "consumer",
		Profile:      classic.Profile{SessionTimeout: time.Minute, Protocols: []classic.Protocol{{Name: "range", Metadata: subscription}}},
	})
	m.ID, m.generation = result.MemberID, result.Generation
	return m, err
}

func (b *broker) sync(m member, assignment string) (string, error) {
	result, err := b.Sync(b.t.Context(), m.group, classic.SyncRequest{
		Identity: m.Identity, Generation: m.generation, Assignments: map[string][]byte{m.ID: []byte(assignment)},
	})
	return string(result.Assignment), err
}

// stableMember returns the only member of a stable group.
func (b *broker) stableMember(id string) member {
	m := check.Must(b.join(outsider(id)))
	check.Must(b.sync(m, "everything"))
	return m
}

// waitingJoin adds a second member, whose join waits for the first.
func (b *broker) waitingJoin(m member) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := b.join(outsider(m.group))
		done <- err
	}()
	check.Eventually(b.t, "the group has two members", func() bool {
		return len(check.Must(b.Describe(b.t.Context(), m.group)).Members) == 2
	})
	return done
}

func (b *broker) heartbeat(m member) error { return b.Heartbeat(m.group, m.Identity, m.generation) }

func (b *broker) commit(m member, p group.Partition, offset int64) error {
	return b.commitAll(m, at(p, offset))[0]
}

func (b *broker) commitAll(m member, offsets ...group.Commit) []error {
	return b.CommitOffsets(b.t.Context(), m.group, group.CommitRequest{Identity: m.Identity, Generation: m.generation, Offsets: offsets})
}

func at(p group.Partition, offset int64) group.Commit {
	return group.Commit{Committed: group.Committed{Partition: p, Position: group.Position{Offset: offset}}}
}

func (b *broker) offset(id string, p group.Partition) int64 {
	return check.Must(b.FetchOffsets(b.t.Context(), id, group.FetchRequest{Partitions: []group.Partition{p}}))[0].Offset
}

func (b *broker) allOffsets(id string) (committed []group.Committed) {
	for _, f := range check.Must(b.FetchOffsets(b.t.Context(), id, group.FetchRequest{All: true})) {
		committed = append(committed, group.Committed{Partition: group.Partition{Topic: f.Topic, Index: f.Index}, Position: f.Position})
	}
	return committed
}

func (b *broker) listed() (ids []string) {
	for _, s := range check.Must(b.List(b.t.Context())) {
		ids = append(ids, s.ID)
	}
	return ids
}

func (b *broker) storedKeys() int {
	return len(check.Must(b.catalog.Scan(b.t.Context(), catalog.Prefix("g/"))))
}

// onNextCommit lets choose decide the fate of one commit.
func (b *broker) onNextCommit(choose func(*catalog.Batch) catalogtest.Fault) {
	b.catalog.Inject(func(batch *catalog.Batch) catalogtest.Fault {
		b.catalog.Inject(nil)
		return choose(batch)
	})
}

// stall starts write and stops it just short of the catalog. resume lets it go on and returns its error.
func (b *broker) stall(write func() error) (resume func() error) {
	reached, released, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	b.onNextCommit(func(*catalog.Batch) catalogtest.Fault {
		close(reached)
		<-released
		return catalogtest.None
	})
	go func() { done <- write() }()
	<-reached
	return func() error {
		close(released)
		return <-done
	}
}
