package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const preferredElection, uncleanElection = 0, 1

// electLeaders serves ElectLeaders v0-2. Metadata always names a partition's
// preferred live broker, so no election is needed. As in Kafka, a request for
// all partitions leaves out those that need none.
func (s *Server) electLeaders(ctx context.Context, req *kmsg.ElectLeadersRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ElectLeadersResponse)
	if req.ElectionType != preferredElection && req.ElectionType != uncleanElection {
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	}
	topics, denied := s.currentTopics(ctx), may(ctx).cluster()
	resp.ErrorCode = wireCode(denied)
	for _, asked := range req.Topics {
		result := kmsg.ElectLeadersResponseTopic{Topic: asked.Topic}
		for _, index := range asked.Partitions {
			_, err := topics.withPartition(asked.Topic, index)
			if err == nil {
				err = kerr.ElectionNotNeeded
			}
			result.Partitions = append(result.Partitions, kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: wireCode(cmp.Or(denied, err))})
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}
