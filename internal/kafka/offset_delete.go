package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
)

// offsetDelete serves OffsetDelete v0.
func (s *Server) offsetDelete(ctx context.Context, req *kmsg.OffsetDeleteRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetDeleteResponse)
	var partitions []group.Partition
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			partitions = append(partitions, group.Partition{Topic: t.Topic, Index: p.Partition})
		}
	}
	errs, err := s.Groups.DeleteOffsets(ctx, req.Group, partitions)
	if err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	for _, t := range req.Topics {
		result := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
		for i, p := range t.Partitions {
			result.Partitions = append(result.Partitions, kmsg.OffsetDeleteResponseTopicPartition{
				Partition: p.Partition, ErrorCode: wireCode(errs[i]),
			})
		}
		errs = errs[len(t.Partitions):]
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}
