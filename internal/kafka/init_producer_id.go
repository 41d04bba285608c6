package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// initProducerID serves InitProducerId v0-5 for idempotent producers. As in
// Kafka, one that asks again gets a new id.
func (s *Server) initProducerID(ctx context.Context, req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.InitProducerIDResponse)
	resp.ProducerID, resp.ProducerEpoch = -1, -1
	if req.TransactionalID != nil {
		resp.ErrorCode = kerr.InvalidRequest.Code
	} else if id, err := s.Log.NewProducerID(ctx); err != nil {
		resp.ErrorCode = kerr.CoordinatorLoadInProgress.Code // the one that every client retries
	} else {
		resp.ProducerID, resp.ProducerEpoch = id, 0
	}
	return resp
}
