package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/txn"
)

// addOffsetsToTxn serves AddOffsetsToTxn v0-4.
func (s *Server) addOffsetsToTxn(ctx context.Context, req *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.AddOffsetsToTxnResponse)
	err := cmp.Or(may(ctx).transaction(req.TransactionalID), may(ctx).group(req.Group))
	if err == nil {
		err = s.Transactions.AddGroup(ctx, req.TransactionalID, txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, req.Group)
	}
	resp.ErrorCode = fenceAwareCode(err, req.Version >= 2)
	return resp
}
