package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// groupOperations is all that can be done to a group. Any client may do it.
var groupOperations = operationBits(kmsg.ACLOperationRead, kmsg.ACLOperationDelete, kmsg.ACLOperationDescribe)

// describeGroups serves DescribeGroups v0-6. A group that does not exist is Dead,
// and from v6 an error too (KIP-1043). Kafka says the same of a KIP-848 group;
// here it is shown as a classic one, so that older tools can see its lag.
func (s *Server) describeGroups(ctx context.Context, req *kmsg.DescribeGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeGroupsResponse)
	for _, id := range req.Groups {
		g, err := s.Groups.Describe(ctx, id)
		if g.Type == group.Consumer {
			g.Description = s.asClassic(ctx, g.Consumer)
		} else if g.State == classic.Dead && req.Version >= 6 {
			err = group.ErrNotFound
		}
		result := kmsg.NewDescribeGroupsResponseGroup()
		result.Group, result.ErrorCode, result.ErrorMessage = id, wireCode(err), wireMessage(err)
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

// classicStates has the nearest classic state for each of the consumer protocol's.
var classicStates = map[classic.State]classic.State{
	classic.Empty:        classic.Empty,
	consumer.Assigning:   classic.PreparingRebalance,
	consumer.Reconciling: classic.CompletingRebalance,
	classic.Stable:       classic.Stable,
}

func (s *Server) asClassic(ctx context.Context, g consumer.Snapshot) classic.Description {
	d := classic.Description{State: classicStates[g.State], ProtocolType: classic.ConsumerType, Protocol: string(g.Assignor)}
	for _, m := range g.Members {
		subscription := kmsg.ConsumerMemberMetadata{Topics: m.Names}
		var assignment kmsg.ConsumerMemberAssignment
		for _, t := range s.namedAssignment(ctx, m.Assigned).TopicPartitions {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: t.Topic, Partitions: t.Partitions})
		}
		d.Members = append(d.Members, classic.MemberDescription{
			Identity: m.Identity, ClientID: m.ClientID, ClientHost: m.ClientHost,
			Metadata: subscription.AppendTo(nil), Assignment: assignment.AppendTo(nil),
		})
	}
	return d
}
