package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// alterConfigs serves AlterConfigs v0-2, for topics. Every config that the
// request leaves out returns to its default, table.format included.
func (s *Server) alterConfigs(ctx context.Context, req *kmsg.AlterConfigsRequest) kmsg.Response {
	changes := make([]configChange, len(req.Resources))
	for i, r := range req.Resources {
		changes[i] = configChange{resource: configResource{r.ResourceType, r.ResourceName}, replace: true}
		for _, c := range r.Configs {
			changes[i].edits = append(changes[i].edits, configEdit{Name: c.Name, Op: kmsg.IncrementalAlterConfigOpSet, Value: c.Value})
		}
	}
	resp := req.ResponseKind().(*kmsg.AlterConfigsResponse)
	for _, result := range s.changeConfigs(ctx, changes, req.ValidateOnly) {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource(result))
	}
	return resp
}
