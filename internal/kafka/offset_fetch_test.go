package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

func committedAt(conn *rawConn, group, topic string, partition int32) kmsg.OffsetFetchResponseTopicPartition {
	return call[*kmsg.OffsetFetchResponse](conn, &kmsg.OffsetFetchRequest{
		Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{partition}}},
	}).Topics[0].Partitions[0]
}

// offsetLines asks for the group "g" in either layout, and gives a line for each partition.
func offsetLines(t *testing.T, conn *rawConn, version int16, topics []kmsg.OffsetFetchRequestTopic) (lines []string) {
	t.Helper()
	g := kmsg.OffsetFetchRequestGroup{Group: "g", MemberEpoch: -1}
	if topics != nil {
		g.Topics = []kmsg.OffsetFetchRequestGroupTopic{}
	}
	for _, topic := range topics {
		g.Topics = append(g.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	resp := call[*kmsg.OffsetFetchResponse](conn, &kmsg.OffsetFetchRequest{
		Version: version, Group: "g", Topics: topics, Groups: []kmsg.OffsetFetchRequestGroup{{Group: "absent"}, g},
	})
	add := func(topic string, p kmsg.OffsetFetchResponseTopicPartition) {
		hasCode(t, "a partition", p.ErrorCode, nil)
		lines = append(lines, fmt.Sprintf("%s/%d %d %q", topic, p.Partition, p.Offset, *p.Metadata))
	}
	hasCode(t, "the request", resp.ErrorCode, nil)
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			add(topic.Topic, p)
		}
	}
	if version >= 8 {
		check.Same(t, "an unknown group", resp.Groups[0], kmsg.OffsetFetchResponseGroup{Group: "absent"})
		hasCode(t, "the group", resp.Groups[1].ErrorCode, nil)
		for _, topic := range resp.Groups[1].Topics {
			for _, p := range topic.Partitions {
				add(topic.Topic, kmsg.OffsetFetchResponseTopicPartition(p))
			}
		}
	}
	return lines
}

func TestOffsetFetch(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("a", 2)
	b.Env.Topic("b", 1)
	conn := b.dial()
	hasCode(t, "commit", commitCode(conn, commitRequest(8, "g", "b", 0, 20)), nil)
	hasCode(t, "commit", commitCode(conn, commitRequest(8, "g", "a", 1, 11)), nil)

	upToVersion(t, 9, func(t *testing.T, version int16, _ string) {
		named := []kmsg.OffsetFetchRequestTopic{{Topic: "a", Partitions: []int32{0, 1, 2}}, {Topic: "absent", Partitions: []int32{0}}}
		check.Same(t, "named partitions", offsetLines(t, conn, version, named), []string{`a/0 -1 ""`, `a/1 11 "note"`, `a/2 -1 ""`, `absent/0 -1 ""`})
		check.Same(t, "an empty list", offsetLines(t, conn, version, []kmsg.OffsetFetchRequestTopic{}), nil)
		if version >= 2 {
			check.Same(t, "a null list", offsetLines(t, conn, version, nil), []string{`a/1 11 "note"`, `b/0 20 "note"`})
		}
	})
}

// unreadable is a catalog that can be made to fail its lookups.
type unreadable struct {
	catalog.Catalog
	failing atomic.Bool
}

func (u *unreadable) Get(ctx context.Context, keys ...string) ([]catalog.Entry, error) {
	if u.failing.Load() {
		return nil, catalogtest.ErrInjected
	}
	return u.Catalog.Get(ctx, keys...)
}

// A consumer that took a failure for "no offset" would reset its position.
func TestOffsetFetchReportsAFailureWhereEachVersionLooks(t *testing.T) {
	faulty := &unreadable{Catalog: catalogtest.New(t)}
	conn := startBroker(t, func(c *log.Config) { c.Catalog = faulty }).dial()
	faulty.failing.Store(true)
	defer faulty.failing.Store(false)
	upToVersion(t, 9, func(t *testing.T, version int16, _ string) {
		resp := call[*kmsg.OffsetFetchResponse](conn, &kmsg.OffsetFetchRequest{
			Version: version, Group: "g", Groups: []kmsg.OffsetFetchRequestGroup{{Group: "g"}},
			Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}},
		})
		switch {
		case version < 2:
			hasCode(t, "the partition", resp.Topics[0].Partitions[0].ErrorCode, kerr.CoordinatorNotAvailable)
		case version < 8:
			hasCode(t, "the request", resp.ErrorCode, kerr.CoordinatorNotAvailable)
		default:
			hasCode(t, "the group", resp.Groups[0].ErrorCode, kerr.CoordinatorNotAvailable)
		}
	})
}
