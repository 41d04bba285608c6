package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/txn"
)

// initProducerID serves InitProducerId v0-5. As in Kafka, a producer that is only
// idempotent gets a new id each time. A transaction that an earlier producer left
// open is aborted at once, so CONCURRENT_TRANSACTIONS is never the answer.
func (s *Server) initProducerID(ctx context.Context, req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.InitProducerIDResponse)
	resp.ProducerID, resp.ProducerEpoch = -1, -1
	from := txn.NoProducer
	if req.Version >= 3 {
		from = txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}
	}
	var denied error
	if req.TransactionalID != nil {
		denied = may(ctx).transaction(*req.TransactionalID)
	} else {
		denied = may(ctx).writeIdempotently()
	}
	switch {
	case denied != nil:
		resp.ErrorCode = wireCode(denied)
	case (from.ID == -1) != (from.Epoch == -1):
		resp.ErrorCode = kerr.InvalidRequest.Code
	case req.TransactionalID != nil:
		p, err := s.Transactions.Start(ctx, *req.TransactionalID, from, req.TransactionTimeoutMillis)
		resp.ProducerID, resp.ProducerEpoch, resp.ErrorCode = p.ID, p.Epoch, fenceAwareCode(err, req.Version >= 4)
	default:
		if id, err := s.Log.NewProducerID(ctx); err != nil {
			resp.ErrorCode = kerr.CoordinatorLoadInProgress.Code // the one that every client retries
		} else {
			resp.ProducerID, resp.ProducerEpoch = id, 0
		}
	}
	return resp
}
