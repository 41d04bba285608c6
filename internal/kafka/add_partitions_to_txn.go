package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/txn"
)

// addPartitionsToTxn serves AddPartitionsToTxn v0-3. It adds all of them or none.
func (s *Server) addPartitionsToTxn(ctx context.Context, req *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	var partitions []log.Partition
	var errs []error
	denied := may(ctx).transaction(req.TransactionalID)
	for _, t := range req.Topics {
		found := s.lookUp(ctx, t.Topic)
		for _, index := range t.Partitions {
			p, err := found.partition(ctx, index)
			partitions, errs = append(partitions, p), append(errs, cmp.Or(denied, err))
		}
	}
	var outcome error = kerr.OperationNotAttempted
	if denied == nil && cmp.Or(errs...) == nil {
		outcome = s.Transactions.AddPartitions(ctx, req.TransactionalID, txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, partitions)
	}

	resp := req.ResponseKind().(*kmsg.AddPartitionsToTxnResponse)
	for _, t := range req.Topics {
		result := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for i, index := range t.Partitions {
			result.Partitions = append(result.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{
				Partition: index, ErrorCode: fenceAwareCode(cmp.Or(errs[i], outcome), req.Version >= 2),
			})
		}
		resp.Topics, errs = append(resp.Topics, result), errs[len(t.Partitions):]
	}
	return resp
}
