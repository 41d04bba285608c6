package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestOffsetDelete(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	b.Env.Topic("unread", 1)
	conn := b.dial()
	emptyGroup(t, conn, "g")
	hasCode(t, "commit", commitCode(conn, commitRequest(8, "g", "unread", 0, 9)), nil)
	stableGroup(t, conn, "g")

	remove := func(group string) *kmsg.OffsetDeleteResponse {
		return call[*kmsg.OffsetDeleteResponse](conn, &kmsg.OffsetDeleteRequest{Group: group, Topics: []kmsg.OffsetDeleteRequestTopic{
			{Topic: "read", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: 0}}},
			{Topic: "unread", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: 0}, {Partition: 1}}},
		}})
	}
	hasCode(t, "no group id", remove("").ErrorCode, kerr.InvalidGroupID)
	hasCode(t, "an unknown group", remove("absent").ErrorCode, kerr.GroupIDNotFound)
	check.Same(t, "results", remove("g").Topics, []kmsg.OffsetDeleteResponseTopic{
		{Topic: "read", Partitions: []kmsg.OffsetDeleteResponseTopicPartition{{ErrorCode: kerr.GroupSubscribedToTopic.Code}}},
		{Topic: "unread", Partitions: []kmsg.OffsetDeleteResponseTopicPartition{{}, {Partition: 1, ErrorCode: kerr.UnknownTopicOrPartition.Code}}},
	})
	check.Equal(t, "the offset in use", committedAt(conn, "g", "read", 0).Offset, 7)
	check.Equal(t, "the deleted offset", committedAt(conn, "g", "unread", 0).Offset, -1)
}
