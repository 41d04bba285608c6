package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// offsetForLeaderEpoch serves OffsetForLeaderEpoch v0-4. The log is never
// truncated, so whatever epoch a client remembers runs to the partition's end.
func (s *Server) offsetForLeaderEpoch(ctx context.Context, req *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
	for _, t := range req.Topics {
		indexes := make([]int32, len(t.Partitions))
		for i, asked := range t.Partitions {
			indexes[i] = asked.Partition
		}
		answered := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for i, found := range s.boundsOf(ctx, t.Topic, indexes) {
			result := kmsg.NewOffsetForLeaderEpochResponseTopicPartition()
			if result.Partition, result.ErrorCode = found.Index, wireCode(found.err); found.err == nil {
				result.LeaderEpoch, result.EndOffset = t.Partitions[i].LeaderEpoch, int64(found.End)
			}
			answered.Partitions = append(answered.Partitions, result)
		}
		resp.Topics = append(resp.Topics, answered)
	}
	return resp
}
