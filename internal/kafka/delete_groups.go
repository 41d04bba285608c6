package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// deleteGroups serves DeleteGroups v0-2. Each group is deleted, or refused, on its own.
func (s *Server) deleteGroups(ctx context.Context, req *kmsg.DeleteGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DeleteGroupsResponse)
	answered := map[string]bool{}
	for _, id := range req.Groups {
		if !answered[id] { // a second try would report the deleted group as missing
			answered[id] = true
			resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: wireCode(s.Groups.Delete(ctx, id))})
		}
	}
	return resp
}
