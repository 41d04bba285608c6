package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// describeProducers serves DescribeProducers v0. A producer's timestamp is when it last wrote, by the broker's clock.
func (s *Server) describeProducers(ctx context.Context, req *kmsg.DescribeProducersRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeProducersResponse)
	for _, t := range req.Topics {
		found, result := s.lookUp(ctx, t.Topic), kmsg.DescribeProducersResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			var producers []log.ProducerState
			p, err := found.partition(ctx, index)
			if err == nil {
				producers, err = s.Log.Producers(ctx, p)
			}
			described := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)}
			for _, each := range producers {
				described.ActiveProducers = append(described.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
					ProducerID: each.ID, ProducerEpoch: int32(each.Epoch), LastSequence: each.LastSequence,
					LastTimestamp: each.LastSeenMs, CurrentTxnStartOffset: int64(each.OpenSince),
				})
			}
			result.Partitions = append(result.Partitions, described)
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}
