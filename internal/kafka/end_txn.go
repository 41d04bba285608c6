package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/txn"
)

// endTxn serves EndTxn v0-5. The markers are in the log before the reply, where
// Kafka writes them afterwards. From v5 the producer gets a new epoch (KIP-890).
func (s *Server) endTxn(ctx context.Context, req *kmsg.EndTxnRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.EndTxnResponse)
	if err := may(ctx).transaction(req.TransactionalID); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	p, err := s.Transactions.End(ctx, req.TransactionalID, txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, req.Commit, req.Version >= 5)
	resp.ProducerID, resp.ProducerEpoch, resp.ErrorCode = p.ID, p.Epoch, fenceAwareCode(err, req.Version >= 2)
	return resp
}
