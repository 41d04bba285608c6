package kafka

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// consumerMemberType marks a member that uses the consumer protocol (KIP-1099).
const consumerMemberType = 1

var errClassicGroup = refusef(kerr.GroupIDNotFound, "the group uses the classic protocol; ask with DescribeGroups")

// consumerGroupDescribe serves ConsumerGroupDescribe v0-1. A classic group is
// not found, which sends admin clients on to DescribeGroups.
func (s *Server) consumerGroupDescribe(ctx context.Context, req *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ConsumerGroupDescribeResponse)
	for _, id := range req.Groups {
		described, err := s.describeGroup(ctx, id)
		if described.Type == group.Classic {
			err = cmp.Or[error](err, errClassicGroup)
		} else if described.Type != group.Consumer {
			err = cmp.Or(err, group.ErrNotFound)
		}
		g := described.Consumer
		result := kmsg.NewConsumerGroupDescribeResponseGroup()
		result.Group, result.ErrorCode, result.ErrorMessage = id, wireCode(err), wireMessage(err)
		result.State, result.AssignorName = string(g.State), string(g.Assignor)
		result.Epoch, result.AssignmentEpoch = int32(g.Epoch), int32(g.TargetEpoch)
		for _, m := range g.Members {
			result.Members = append(result.Members, kmsg.ConsumerGroupDescribeResponseGroupMember{
				MemberID:             m.ID,
				InstanceID:           nullIfEmpty(m.InstanceID),
				RackID:               nullIfEmpty(m.Rack),
				MemberEpoch:          int32(m.Epoch),
				ClientID:             m.ClientID,
				ClientHost:           "/" + m.ClientHost, // as Java prints an address
				SubscribedTopics:     m.Names,
				SubscribedTopicRegex: nullIfEmpty(m.Pattern),
				Assignment:           s.namedAssignment(ctx, m.Assigned),
				TargetAssignment:     s.namedAssignment(ctx, m.Target),
				MemberType:           consumerMemberType,
			})
		}
		if req.IncludeAuthorizedOperations && err == nil {
			result.AuthorizedOperations = may(ctx).operations(acl.Group, id)
		}
		resp.Groups = append(resp.Groups, result)
	}
	return resp
}

// namedAssignment sorts an assignment by topic name, and leaves out the topics that are gone.
func (s *Server) namedAssignment(ctx context.Context, a consumer.Assignment) (named kmsg.Assignment) {
	for id, partitions := range a {
		if t, err := s.Topics.GetByID(ctx, id); err == nil {
			named.TopicPartitions = append(named.TopicPartitions, kmsg.AssignmentTopicPartition{TopicID: id, Topic: t.Name, Partitions: partitions})
		}
	}
	slices.SortFunc(named.TopicPartitions, func(a, b kmsg.AssignmentTopicPartition) int { return strings.Compare(a.Topic, b.Topic) })
	return named
}
