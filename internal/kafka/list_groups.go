package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// listGroups serves ListGroups v0-5, for the groups that this broker coordinates.
func (s *Server) listGroups(ctx context.Context, req *kmsg.ListGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ListGroupsResponse)
	groups, err := s.Groups.List(ctx)
	resp.ErrorCode = wireCode(err)
	seesAll := may(ctx).seesCluster()
	for _, g := range groups {
		if !seesAll && !may(ctx).has(acl.Describe, acl.Group, g.ID) {
			continue
		}
		state, kind := string(g.State), string(g.Type)
		if passesFilter(req.StatesFilter, state) && passesFilter(req.TypesFilter, kind) {
			resp.Groups = append(resp.Groups, kmsg.ListGroupsResponseGroup{
				Group: g.ID, ProtocolType: g.ProtocolType, GroupState: state, GroupType: kind,
			})
		}
	}
	return resp
}

// passesFilter ignores case, and lets everything through an empty filter.
func passesFilter(filter []string, value string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(wanted string) bool { return strings.EqualFold(wanted, value) })
}
