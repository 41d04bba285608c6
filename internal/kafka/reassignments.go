package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

// alterPartitionReassignments serves AlterPartitionReassignments v0-1. Every
// broker can already serve every partition, so an assignment that Kafka would
// take is complete at once. It does not change which broker Metadata names.
func (s *Server) alterPartitionReassignments(ctx context.Context, req *kmsg.AlterPartitionAssignmentsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.AlterPartitionAssignmentsResponse)
	resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	if err := may(ctx).cluster(); err != nil {
		resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err)
		return resp
	}
	topics, router := s.currentTopics(ctx), s.routerOf(clientFrom(ctx))
	racks := router.routes.Racks(router.client.Listener)
	check := func(t *topic.Topic, p kmsg.AlterPartitionAssignmentsRequestTopicPartition) error {
		if p.Replicas == nil {
			return refusef(kerr.NoReassignmentInProgress, "no broker owns data, so none is ever being moved")
		}
		if err := s.checkReplicas(p.Replicas, len(p.Replicas)); err != nil {
			return err
		}
		if now := len(router.replicas(t, p.Partition, racks)); now != len(p.Replicas) && !req.AllowReplicationFactorChange {
			return refusef(kerr.InvalidReplicationFactor, "the request would change the replication factor from %d to %d, and forbids that", now, len(p.Replicas))
		}
		return nil
	}
	for _, asked := range req.Topics {
		result := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			t, err := topics.withPartition(asked.Topic, p.Partition)
			if err == nil {
				err = check(t, p)
			}
			result.Partitions = append(result.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{
				Partition: p.Partition, ErrorCode: wireCode(err), ErrorMessage: wireMessage(err),
			})
		}
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}

// listPartitionReassignments serves ListPartitionReassignments v0. None is ever under way.
func (*Server) listPartitionReassignments(ctx context.Context, req *kmsg.ListPartitionReassignmentsRequest) kmsg.Response {
	resp, err := req.ResponseKind().(*kmsg.ListPartitionReassignmentsResponse), may(ctx).cluster()
	resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err)
	return resp
}
