package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupOperations is all that can be done to a group. Any client may do it.
var groupOperations = operationBits(kmsg.ACLOperationRead, kmsg.ACLOperationDelete, kmsg.ACLOperationDescribe)

// describeGroups serves DescribeGroups v0-5. A group that does not exist is Dead, and no error.
func (s *Server) describeGroups(ctx context.Context, req *kmsg.DescribeGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeGroupsResponse)
	for _, id := range req.Groups {
		g, err := s.Groups.Describe(ctx, id)
		result := kmsg.NewDescribeGroupsResponseGroup()
		result.Group, result.ErrorCode = id, wireCode(err)
		result.State, result.ProtocolType, result.Protocol = string(g.State), g.ProtocolType, g.Protocol
		for _, m := range g.Members {
			result.Members = append(result.Members, kmsg.DescribeGroupsResponseGroupMember{
				MemberID:         m.ID,
				InstanceID:       nullIfEmpty(m.InstanceID),
				ClientID:         m.ClientID,
				ClientHost:       "/" + m.ClientHost, // as Java prints an address
				ProtocolMetadata: m.Metadata,
				MemberAssignment: m.Assignment,
			})
		}
		if req.IncludeAuthorizedOperations && err == nil {
			result.AuthorizedOperations = groupOperations
		}
		resp.Groups = append(resp.Groups, result)
	}
	return resp
}
