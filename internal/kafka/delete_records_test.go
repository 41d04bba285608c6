package kafka

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

func TestDeleteRecords(t *testing.T) {
	b := startBroker(t)
	conn := b.dial()
	b.Env.Topic("compacted", 1, "cleanup.policy=compact")
	upToVersion(t, 2, func(t *testing.T, version int16, name string) {
		filled := b.Env.Topic(name, 1)
		b.Env.Append(filled, 0, slices.Repeat([]batch.Record{{Timestamp: time.Now().UnixMilli()}}, 10)...)
		for _, tc := range []struct {
			name, topic  string
			partition    int32
			offset       int64
			want         error
			lowWatermark int64
		}{
			{"an unknown topic", "absent", 0, 0, kerr.UnknownTopicOrPartition, -1},
			{"an unknown partition", name, 1, 0, kerr.UnknownTopicOrPartition, -1},
			{"a topic that is only compacted", "compacted", 0, 0, kerr.PolicyViolation, -1},
			{"past the end", name, 0, 11, kerr.OffsetOutOfRange, -1},
			{"a negative offset", name, 0, -2, kerr.OffsetOutOfRange, -1},
			{"the middle of a batch", name, 0, 4, nil, 4},
			{"what is already gone", name, 0, 2, nil, 4},
			{"everything", name, 0, -1, nil, 10},
		} {
			result := call[*kmsg.DeleteRecordsResponse](conn, &kmsg.DeleteRecordsRequest{Version: version, Topics: []kmsg.DeleteRecordsRequestTopic{
				{Topic: tc.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: tc.partition, Offset: tc.offset}}},
			}}).Topics[0].Partitions[0]
			hasCode(t, tc.name, result.ErrorCode, tc.want)
			check.Equal(t, "low watermark after "+tc.name, result.LowWatermark, tc.lowWatermark)
		}
		check.Equal(t, "the log's start", check.Must(b.Env.Log.Bounds(t.Context(), log.Partition{Topic: filled.ID})).Start, 10)
	})
}
