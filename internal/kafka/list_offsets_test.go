package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

func listRequest(version int16, topic string, timestamp int64) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{Version: version, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: timestamp, MaxNumOffsets: 1}}},
	}}
}

func TestListOffsets(t *testing.T) {
	b := startBroker(t)
	orders, conn := b.Env.Topic("orders", 1, "retention.ms=-1"), b.dial()
	b.Env.Append(orders, 0, batch.Record{Timestamp: 100}, batch.Record{Timestamp: 200}, batch.Record{Timestamp: 400}, batch.Record{Timestamp: 300})
	check.Must(b.Env.Log.DeleteRecords(t.Context(), log.Partition{Topic: orders.ID}, 1))
	list := func(version int16, topic string, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
		return call[*kmsg.ListOffsetsResponse](conn, listRequest(version, topic, timestamp)).Topics[0].Partitions[0]
	}
	check.Same(t, "the end at v0", list(0, "orders", latestOffset).OldStyleOffsets, []int64{4})
	for _, version := range []int16{1, 9} {
		for timestamp, want := range map[int64][2]int64{
			latestOffset: {4, -1}, earliestOffset: {1, -1}, earliestLocalOffset: {1, -1}, latestTieredOffset: {-1, -1},
			newestTimestamp: {2, 400}, 0: {1, 200}, 201: {2, 400}, 401: {-1, -1},
		} {
			found := list(version, "orders", timestamp)
			check.Equal(t, "offset and timestamp", [2]int64{found.Offset, found.Timestamp}, want)
		}
		hasCode(t, "a missing topic", list(version, "missing", latestOffset).ErrorCode, kerr.UnknownTopicOrPartition)
	}
}

func TestEveryEpochRunsToTheEnd(t *testing.T) {
	b := startBroker(t)
	b.Env.Append(b.Env.Topic("orders", 1), 0, batch.Record{}, batch.Record{})
	conn := b.dial()
	upToVersion(t, 4, func(t *testing.T, version int16, _ string) {
		parts := call[*kmsg.OffsetForLeaderEpochResponse](conn, &kmsg.OffsetForLeaderEpochRequest{
			Version: version,
			Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
				{Topic: "orders", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{LeaderEpoch: 7}, {Partition: 1}}},
			},
		}).Topics[0].Partitions
		check.Equal(t, "end", parts[0].EndOffset, 2)
		hasCode(t, "a missing partition", parts[1].ErrorCode, kerr.UnknownTopicOrPartition)
	})
}
