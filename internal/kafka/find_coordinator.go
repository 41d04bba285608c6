package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/txn"
)

// The kinds of coordinator that a client may ask for.
const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

// findCoordinator serves FindCoordinator v0-6. From v4 a request has many keys (KIP-699).
func (s *Server) findCoordinator(ctx context.Context, req *kmsg.FindCoordinatorRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.FindCoordinatorResponse)
	if req.Version < 4 {
		c := s.coordinatorOf(ctx, req.CoordinatorType, req.CoordinatorKey)
		resp.ErrorCode, resp.ErrorMessage = c.ErrorCode, c.ErrorMessage
		resp.NodeID, resp.Host, resp.Port = c.NodeID, c.Host, c.Port
		return resp
	}
	for _, key := range req.CoordinatorKeys {
		resp.Coordinators = append(resp.Coordinators, s.coordinatorOf(ctx, req.CoordinatorType, key))
	}
	return resp
}

func (s *Server) coordinatorOf(ctx context.Context, kind int8, key string) kmsg.FindCoordinatorResponseCoordinator {
	result := kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, Port: -1}
	broker, require := s.Groups.Find(key), may(ctx).group
	if kind == transactionCoordinator {
		broker, require = s.Cluster.Preferred(txn.RouteKey(key)), may(ctx).transaction
	}
	err := require(key)
	switch at, found := s.routerOf(clientFrom(ctx)).reach(broker); {
	case kind != groupCoordinator && kind != transactionCoordinator:
		err = refusef(kerr.InvalidRequest, "this broker has no coordinators of type %d", kind)
	case err != nil:
	case !found:
		err = refusef(kerr.CoordinatorNotAvailable, "broker %d lacks this listener; give every broker the same ones", at.id)
	default:
		result.NodeID, result.Host, result.Port = at.id, at.Host, at.Port
	}
	result.ErrorCode, result.ErrorMessage = wireCode(err), wireMessage(err)
	return result
}
