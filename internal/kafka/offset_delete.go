package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
)

// offsetDelete serves OffsetDelete v0.
func (s *Server) offsetDelete(ctx context.Context, req *kmsg.OffsetDeleteRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetDeleteResponse)
	if err := may(ctx).group(req.Group); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	var partitions []group.Partition
	denials := make([]error, len(req.Topics))
	for i, t := range req.Topics {
		if denials[i] = may(ctx).topic(t.Topic); denials[i] != nil {
			continue
		}
		for _, p := range t.Partitions {
			partitions = append(partitions, group.Partition{Topic: t.Topic, Index: p.Partition})
		}
	}
	errs, err := s.Groups.DeleteOffsets(ctx, req.Group, partitions)
	if err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	for i, t := range req.Topics {
		result := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			err := denials[i]
			if err == nil {
				err, errs = errs[0], errs[1:]
			}
			if err == nil {
				may(ctx).changed("deleted an offset", "group", req.Group, "topic", t.Topic, "partition", p.Partition)
			}
			result.Partitions = append(result.Partitions, kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition, ErrorCode: wireCode(err)})
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}
