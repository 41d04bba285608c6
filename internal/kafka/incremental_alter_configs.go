package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/topic"
)

// incrementalAlterConfigs serves IncrementalAlterConfigs v0-1, for topics.
func (s *Server) incrementalAlterConfigs(ctx context.Context, req *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	changes := make([]configChange, len(req.Resources))
	for i, r := range req.Resources {
		changes[i] = configChange{resource: configResource{r.ResourceType, r.ResourceName}, edits: r.Configs}
	}
	resp := req.ResponseKind().(*kmsg.IncrementalAlterConfigsResponse)
	resp.Resources = s.changeConfigs(ctx, changes, req.ValidateOnly)
	return resp
}

// configChange is what either request asks of one resource. It is made whole or not at all.
type configChange struct {
	resource configResource
	edits    []configEdit
	replace  bool // first return every config to its default
}

type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func mayUseConfigs(ctx context.Context, of configResource) error {
	switch of.kind {
	case kmsg.ConfigResourceTypeTopic:
		return may(ctx).topic(of.name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return may(ctx).group(of.name)
	}
	return may(ctx).cluster()
}

type configEdit = kmsg.IncrementalAlterConfigsRequestResourceConfig

func (s *Server) changeConfigs(ctx context.Context, changes []configChange, validateOnly bool) (results []kmsg.IncrementalAlterConfigsResponseResource) {
	repeated := repeatedKeys(changes, func(c configChange) configResource { return c.resource })
	for _, c := range changes {
		err := errRepeated
		if !repeated[c.resource] {
			err = s.changeConfig(ctx, c, validateOnly)
		}
		results = append(results, kmsg.IncrementalAlterConfigsResponseResource{
			ResourceType: c.resource.kind, ResourceName: c.resource.name,
			ErrorCode: wireCode(err), ErrorMessage: wireMessage(err),
		})
	}
	return results
}

func (s *Server) changeConfig(ctx context.Context, c configChange, validateOnly bool) error {
	if err := mayUseConfigs(ctx, c.resource); err != nil {
		return err
	}
	if c.resource.kind == kmsg.ConfigResourceTypeBroker {
		return checkBrokerEdits(c.edits)
	}
	if c.resource.kind != kmsg.ConfigResourceTypeTopic {
		return refusef(kerr.InvalidRequest, "only a topic's configs can be altered; those of loggers, groups and client metrics cannot")
	}
	edits, err := topicEdits(c.edits)
	if err != nil {
		return err
	}
	t, err := s.currentTopic(ctx, c.resource.name)
	if err != nil {
		return err
	}
	change := topic.Alteration{Edits: edits, Replace: c.replace, ValidateOnly: validateOnly}
	if err := s.mayChangeItsTable(ctx, t, change); err != nil {
		return err
	}
	t, err = s.Topics.Alter(ctx, t.ID, change)
	if err == nil && !validateOnly {
		may(ctx).changed("changed a topic's configs", "topic", t.Name, "configs", t.Configs)
	}
	return err
}

// mayChangeItsTable keeps a config from doing what SQL may not. Unsetting table.format
// deletes every row, and setting it again brings back those that SQL has deleted.
func (s *Server) mayChangeItsTable(ctx context.Context, t *topic.Topic, change topic.Alteration) error {
	if may(ctx).has(acl.Alter, acl.Topic, t.Name) {
		return nil
	}
	change.ValidateOnly = true
	changed, err := s.Topics.Alter(ctx, t.ID, change)
	if err != nil || changed.Settings.TableFormat == t.Settings.TableFormat {
		return err
	}
	return may(ctx).changeTable(t.Name)
}

func topicEdits(asked []configEdit) (edits []topic.Edit, err error) {
	repeated := repeatedKeys(asked, func(e configEdit) string { return e.Name })
	for _, e := range asked {
		op := topic.Op(e.Op)
		switch {
		case repeated[e.Name]:
			return nil, refusef(kerr.InvalidRequest, "the request names %.100q more than once", e.Name)
		case op < topic.Set || op > topic.Subtract:
			return nil, refusef(kerr.InvalidRequest, "%.100q has the unknown operation %d", e.Name, op)
		case e.Value == nil && op != topic.Reset:
			return nil, refusef(kerr.InvalidRequest, "%.100q has no value", e.Name)
		}
		edits = append(edits, topic.Edit{Op: op, Name: e.Name, Value: emptyIfNull(e.Value)})
	}
	return edits, nil
}
