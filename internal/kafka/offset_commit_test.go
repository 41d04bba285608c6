package kafka

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

// commitRequest comes from outside the group.
func commitRequest(version int16, group, topic string, partition int32, offset int64) *kmsg.OffsetCommitRequest {
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Version, req.Group = version, group
	req.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{
		{Partition: partition, Offset: offset, Timestamp: -1, LeaderEpoch: 3, Metadata: new("note")},
	}}}
	return req
}

func commitCode(conn *rawConn, req *kmsg.OffsetCommitRequest) int16 {
	return call[*kmsg.OffsetCommitResponse](conn, req).Topics[0].Partitions[0].ErrorCode
}

func TestOffsetCommitAnswersEachPartitionOnItsOwn(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 3)
	conn := b.dial()
	upToVersion(t, 9, func(t *testing.T, version int16, group string) {
		req := commitRequest(version, group, "absent", 0, 1)
		req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: "read", Partitions: []kmsg.OffsetCommitRequestTopicPartition{
			{Partition: 0, Offset: 10, Timestamp: -1, LeaderEpoch: 3, Metadata: new("note")},
			{Partition: 1, Offset: 11, Timestamp: -1, Metadata: new(strings.Repeat("x", 4097))},
			{Partition: 2, Offset: 12, Timestamp: -1},
			{Partition: 3, Offset: 13, Timestamp: -1},
		}})
		check.Same(t, "results", call[*kmsg.OffsetCommitResponse](conn, req).Topics, []kmsg.OffsetCommitResponseTopic{
			{Topic: "absent", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.UnknownTopicOrPartition.Code}}},
			{Topic: "read", Partitions: []kmsg.OffsetCommitResponseTopicPartition{
				{Partition: 0},
				{Partition: 1, ErrorCode: kerr.OffsetMetadataTooLarge.Code},
				{Partition: 2},
				{Partition: 3, ErrorCode: kerr.UnknownTopicOrPartition.Code},
			}},
		})
		want := kmsg.OffsetFetchResponseTopicPartition{Offset: 10, LeaderEpoch: -1, Metadata: new("note")}
		if version >= 6 {
			want.LeaderEpoch = 3
		}
		check.Same(t, "what was accepted", committedAt(conn, group, "read", 0), want)
		check.Equal(t, "what was refused", committedAt(conn, group, "read", 1).Offset, -1)
		check.Same(t, "null metadata", committedAt(conn, group, "read", 2).Metadata, new(""))
	})
}

func TestOffsetCommitToALiveGroupIsForItsMembers(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	conn := b.dial()
	upToVersion(t, 9, func(t *testing.T, version int16, group string) {
		commit := func(member string, instance *string, generation int32) int16 {
			req := commitRequest(version, group, "read", 0, 5)
			req.MemberID, req.InstanceID, req.Generation = member, instance, generation
			return commitCode(conn, req)
		}
		member := joinAlone(t, conn, group)
		hasCode(t, "from outside", commit("", nil, -1), kerr.UnknownMemberID)
		if version == 0 {
			return // it cannot name a member
		}
		hasCode(t, "before the sync", commit(member, nil, 1), kerr.RebalanceInProgress)
		call[*kmsg.SyncGroupResponse](conn, syncRequest(5, group, member))
		hasCode(t, "another generation", commit(member, nil, 2), kerr.IllegalGeneration)
		if version >= 7 {
			hasCode(t, "a replaced instance", commit("former", new("instance"), 1), kerr.FencedInstanceID)
		}
		check.Equal(t, "after the refusals", committedAt(conn, group, "read", 0).Offset, -1)
		hasCode(t, "the member", commit(member, nil, 1), nil)
		check.Equal(t, "after the commit", committedAt(conn, group, "read", 0).Offset, 5)
	})
}

func TestOffsetCommitThatIsNotDurableAsksForARetry(t *testing.T) {
	faulty := &catalogtest.Faulty{Catalog: catalogtest.New(t)}
	b := startBroker(t, func(c *log.Config) { c.Catalog = faulty })
	b.Env.Topic("read", 1)
	conn := b.dial()
	emptyGroup(t, conn, "g")

	faulty.Inject(func(*catalog.Batch) catalogtest.Fault { return catalogtest.Fail })
	code := commitCode(conn, commitRequest(8, "g", "read", 0, 9))
	faulty.Inject(nil)
	hasCode(t, "the failed commit", code, kerr.CoordinatorNotAvailable)
	check.Equal(t, "the offset", committedAt(conn, "g", "read", 0).Offset, 7)
	hasCode(t, "the retry", commitCode(conn, commitRequest(8, "g", "read", 0, 9)), nil)
}

func TestOffsetExpiry(t *testing.T) {
	now := time.UnixMilli(1000)
	check.Equal(t, "the broker's retention", offsetExpiry(now, -1), 0)
	check.Equal(t, "the client's", offsetExpiry(now, 50), 1050)
	check.Equal(t, "the longest does not wrap", offsetExpiry(now, math.MaxInt64), math.MaxInt64)
}
