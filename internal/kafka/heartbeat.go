package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// heartbeat serves Heartbeat v0-4.
func (s *Server) heartbeat(ctx context.Context, req *kmsg.HeartbeatRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.HeartbeatResponse)
	if err := may(ctx).group(req.Group); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	who := memberIdentity(req.MemberID, req.InstanceID)
	resp.ErrorCode = wireCode(s.Groups.Heartbeat(req.Group, who, classic.Generation(req.Generation)))
	return resp
}
