package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// leaveGroup serves LeaveGroup v0-5. Before v3 a request has one member, whose
// error is that of the whole reply.
func (s *Server) leaveGroup(ctx context.Context, req *kmsg.LeaveGroupRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.LeaveGroupResponse)
	if err := may(ctx).group(req.Group); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	members := req.Members
	if req.Version < 3 {
		members = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	}
	leaving := make([]classic.Identity, len(members))
	for i, m := range members {
		leaving[i] = memberIdentity(m.MemberID, m.InstanceID)
	}
	errs, err := s.Groups.Leave(req.Group, leaving)
	switch {
	case err != nil:
		resp.ErrorCode = wireCode(err)
	case req.Version < 3:
		resp.ErrorCode = wireCode(errs[0])
	default:
		for i, m := range members {
			resp.Members = append(resp.Members, kmsg.LeaveGroupResponseMember{
				MemberID: m.MemberID, InstanceID: m.InstanceID, ErrorCode: wireCode(errs[i]),
			})
		}
	}
	return resp
}
