package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// deleteGroups serves DeleteGroups v0-3. Each group is deleted, or refused, on its own.
func (s *Server) deleteGroups(ctx context.Context, req *kmsg.DeleteGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DeleteGroupsResponse)
	answered := map[string]bool{}
	for _, id := range req.Groups {
		if !answered[id] { // a second try would report the deleted group as missing
			answered[id] = true
			err := s.deleteGroup(ctx, id)
			resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: wireCode(err), ErrorMessage: wireMessage(err)})
		}
	}
	return resp
}

func (s *Server) deleteGroup(ctx context.Context, id string) error {
	if err := may(ctx).group(id); err != nil {
		return err
	}
	err := s.Groups.Delete(ctx, id)
	if err == nil {
		may(ctx).changed("deleted a group", "group", id)
	}
	return err
}
