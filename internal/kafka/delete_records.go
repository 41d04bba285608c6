package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// deleteRecords serves DeleteRecords v0-2, on any broker. The offset -1 means the end of the log.
func (s *Server) deleteRecords(ctx context.Context, req *kmsg.DeleteRecordsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DeleteRecordsResponse)
	for _, asked := range req.Topics {
		result := kmsg.DeleteRecordsResponseTopic{Topic: asked.Topic}
		t, err := s.currentTopic(ctx, asked.Topic) // a stale one might be a deleted namesake
		found := lookup{topics: s.Topics, topic: t, err: err}
		for _, p := range asked.Partitions {
			start, err := s.deleteRecordsBefore(ctx, &found, p.Partition, log.Offset(p.Offset))
			if err != nil {
				start = -1
			} else {
				may(ctx).changed("deleted records", "topic", asked.Topic, "partition", p.Partition, "before", start)
			}
			result.Partitions = append(result.Partitions, kmsg.DeleteRecordsResponseTopicPartition{
				Partition: p.Partition, LowWatermark: int64(start), ErrorCode: wireCode(err),
			})
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}

func (s *Server) deleteRecordsBefore(ctx context.Context, found *lookup, index int32, before log.Offset) (start log.Offset, err error) {
	t, err := found.with(ctx, index)
	if err != nil {
		return 0, err
	}
	if !t.Settings.Delete {
		return 0, refusef(kerr.PolicyViolation, "the cleanup.policy of %q lacks delete", t.Name)
	}
	return s.Log.DeleteRecords(ctx, log.Partition{Topic: t.ID, Index: index}, before)
}
