package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

// createPartitions serves CreatePartitions v0-3. A replica assignment is checked and then ignored.
func (s *Server) createPartitions(ctx context.Context, req *kmsg.CreatePartitionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.CreatePartitionsResponse)
	repeated := repeatedKeys(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	for _, asked := range req.Topics {
		err := errRepeated
		if !repeated[asked.Topic] {
			err = s.growTopic(ctx, asked, req.ValidateOnly)
		}
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: asked.Topic, ErrorCode: wireCode(err), ErrorMessage: wireMessage(err),
		})
	}
	return resp
}

func (s *Server) growTopic(ctx context.Context, asked kmsg.CreatePartitionsRequestTopic, validateOnly bool) error {
	t, err := s.currentTopic(ctx, asked.Topic)
	if err != nil {
		return err
	}
	if asked.Assignment != nil && asked.Count > t.Partitions {
		if added := int(asked.Count - t.Partitions); added != len(asked.Assignment) {
			return refusef(kerr.InvalidReplicaAssignment, "the request adds %d partitions and assigns %d", added, len(asked.Assignment))
		}
		for _, a := range asked.Assignment {
			if err := s.checkReplicas(a.Replicas, len(asked.Assignment[0].Replicas)); err != nil {
				return err
			}
		}
	}
	_, err = s.Topics.Grow(ctx, t.ID, topic.Growth{Partitions: asked.Count, ValidateOnly: validateOnly})
	if err == nil && !validateOnly {
		may(ctx).changed("added partitions", "topic", t.Name, "partitions", asked.Count)
	}
	return err
}
