package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// describeGroups serves DescribeGroups v0-6. A group that does not exist is Dead,
// and from v6 an error too (KIP-1043). Kafka says the same of a KIP-848 group;
// here it is shown as a classic one, so that older tools can see its lag.
func (s *Server) describeGroups(ctx context.Context, req *kmsg.DescribeGroupsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeGroupsResponse)
	for _, id := range req.Groups {
		g, err := s.describeGroup(ctx, id)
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
			result.AuthorizedOperations = may(ctx).operations(acl.Group, id)
		}
		resp.Groups = append(resp.Groups, result)
	}
	return resp
}

// describeGroup refuses, as Kafka does, a KIP-848 group that has been given a topic which the client may not see.
func (s *Server) describeGroup(ctx context.Context, id string) (none group.Description, _ error) {
	if err := may(ctx).group(id); err != nil {
		return none, err
	}
	g, err := s.Groups.Describe(ctx, id)
	for _, m := range g.Consumer.Members {
		for _, t := range slices.Concat(s.namedAssignment(ctx, m.Assigned).TopicPartitions, s.namedAssignment(ctx, m.Target).TopicPartitions) {
			if err := may(ctx).topicByID(t.Topic); err != nil {
				return none, err
			}
		}
	}
	return g, err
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
