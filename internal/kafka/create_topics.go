package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/topic"
)

// createTopics serves CreateTopics v0-7. A topic is ready when the reply is
// sent, so the timeout goes unused. Any replication factor is accepted, and a
// replica assignment only gives the two counts.
func (s *Server) createTopics(ctx context.Context, req *kmsg.CreateTopicsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
	repeated := repeatedKeys(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	for _, asked := range req.Topics {
		var created *topic.Topic
		err := errRepeated
		if !repeated[asked.Topic] {
			created, err = s.createAskedTopic(ctx, asked, req.ValidateOnly)
		}
		result := kmsg.NewCreateTopicsResponseTopic()
		result.Topic, result.ErrorCode, result.ErrorMessage = asked.Topic, wireCode(err), wireMessage(err)
		if err == nil {
			result.TopicID = created.ID
		}
		if err == nil && !may(ctx).has(acl.DescribeConfigs, acl.Topic, asked.Topic) {
			result.ConfigErrorCode = kerr.TopicAuthorizationFailed.Code
		} else if err == nil {
			result.NumPartitions, result.ReplicationFactor = created.Partitions, created.ReplicationFactor
			for _, c := range topicConfigEntries(created) {
				result.Configs = append(result.Configs, kmsg.CreateTopicsResponseTopicConfig{Name: c.Name, Value: c.Value, Source: int8(c.Source)})
			}
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}

func (s *Server) createAskedTopic(ctx context.Context, asked kmsg.CreateTopicsRequestTopic, validateOnly bool) (*topic.Topic, error) {
	if err := may(ctx).createTopic(asked.Topic); err != nil {
		return nil, err
	}
	spec := topic.Spec{
		Name:              asked.Topic,
		Partitions:        asked.NumPartitions,
		ReplicationFactor: asked.ReplicationFactor,
		Configs:           map[string]string{},
		ValidateOnly:      validateOnly,
	}
	for _, c := range asked.Configs {
		if c.Value == nil {
			return nil, refusef(kerr.InvalidConfig, "%.100q has no value; leave it out to get the default", c.Name)
		}
		spec.Configs[c.Name] = *c.Value
	}
	if assignment := asked.ReplicaAssignment; len(assignment) > 0 {
		if spec.Partitions != topic.Default || spec.ReplicationFactor != topic.Default {
			return nil, refusef(kerr.InvalidRequest, "with a replica assignment, the partition count and the replication factor must be -1")
		}
		if err := s.checkAssignment(assignment); err != nil {
			return nil, err
		}
		spec.Partitions, spec.ReplicationFactor = int32(len(assignment)), int16(len(assignment[0].Replicas))
	}
	return s.createTopic(ctx, spec)
}

func (s *Server) createTopic(ctx context.Context, spec topic.Spec) (*topic.Topic, error) {
	t, err := s.Topics.Create(ctx, spec)
	if err == nil && !spec.ValidateOnly {
		may(ctx).changed("created a topic", "topic", t.Name, "partitions", t.Partitions, "configs", t.Configs)
	}
	return t, err
}

func (s *Server) checkAssignment(assignment []kmsg.CreateTopicsRequestTopicReplicaAssignment) error {
	assigned := make([]bool, len(assignment))
	for _, a := range assignment {
		if a.Partition < 0 || int(a.Partition) >= len(assignment) || assigned[a.Partition] {
			return refusef(kerr.InvalidReplicaAssignment, "the assignment must have each partition from 0 to %d once", len(assignment)-1)
		}
		assigned[a.Partition] = true
		if err := s.checkReplicas(a.Replicas, len(assignment[0].Replicas)); err != nil {
			return err
		}
	}
	return nil
}

// checkReplicas refuses a partition's replicas where Kafka would, although no data is placed by them.
func (s *Server) checkReplicas(replicas []int32, count int) error {
	if len(replicas) == 0 || len(replicas) != count {
		return refusef(kerr.InvalidReplicaAssignment, "every partition must have the same number of replicas, and at least one")
	}
	for i, id := range replicas {
		if _, live := s.Cluster.Broker(cluster.NodeID(id)); !live {
			return refusef(kerr.InvalidReplicaAssignment, "the assignment names broker %d, which is not in the cluster", id)
		}
		if slices.Contains(replicas[:i], id) {
			return refusef(kerr.InvalidReplicaAssignment, "the assignment names broker %d twice for one partition", id)
		}
	}
	return nil
}
