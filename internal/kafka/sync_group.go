package kafka

import (
	"bytes"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// syncGroup serves SyncGroup v0-5. It waits for the leader's assignment.
func (s *Server) syncGroup(ctx context.Context, req *kmsg.SyncGroupRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.SyncGroupResponse)
	if err := may(ctx).group(req.Group); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	if req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil) { // KIP-559
		resp.ErrorCode = kerr.InconsistentGroupProtocol.Code
		return resp
	}
	assignments := make(map[string][]byte, len(req.GroupAssignment))
	for _, a := range req.GroupAssignment {
		assignments[a.MemberID] = bytes.Clone(a.MemberAssignment) // the group outlives the request's frame
	}
	synced, err := s.Groups.Sync(ctx, req.Group, classic.SyncRequest{
		Identity:     memberIdentity(req.MemberID, req.InstanceID),
		Generation:   classic.Generation(req.Generation),
		ProtocolType: req.ProtocolType,
		Protocol:     req.Protocol,
		Assignments:  assignments,
	})
	if resp.ErrorCode = wireCode(err); err == nil {
		resp.ProtocolType, resp.Protocol, resp.MemberAssignment = &synced.ProtocolType, &synced.Protocol, synced.Assignment
	}
	return resp
}
