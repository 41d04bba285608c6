package kafka

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

// consumerGroupHeartbeat serves ConsumerGroupHeartbeat v0-1. A member of a group
// that is gone is unknown, and so joins again; Kafka says GROUP_ID_NOT_FOUND.
func (s *Server) consumerGroupHeartbeat(ctx context.Context, req *kmsg.ConsumerGroupHeartbeatRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ConsumerGroupHeartbeatResponse)
	beat := consumerRequest(clientFrom(ctx), req)
	var result consumer.Result
	err := may(ctx).group(req.Group)
	for i := 0; i < len(beat.Names) && err == nil; i++ {
		err = may(ctx).topic(beat.Names[i])
	}
	if err == nil {
		result, err = s.Groups.ConsumerHeartbeat(ctx, req.Group, beat)
	}
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = wireCode(err), wireMessage(err)
		return resp
	}
	resp.MemberID, resp.MemberEpoch = &beat.ID, int32(result.Epoch)
	resp.HeartbeatIntervalMillis = int32(result.HeartbeatInterval.Milliseconds())
	if result.Assignment != nil {
		resp.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
	}
	for _, id := range slices.SortedFunc(maps.Keys(result.Assignment), topic.ID.Compare) {
		resp.Assignment.Topics = append(resp.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{
			TopicID: id, Partitions: result.Assignment[id],
		})
	}
	return resp
}

func consumerRequest(from *client, req *kmsg.ConsumerGroupHeartbeatRequest) consumer.Request {
	beat := consumer.Request{
		Identity:         memberIdentity(req.MemberID, req.InstanceID),
		Epoch:            consumer.Epoch(req.MemberEpoch),
		ClientID:         from.ID,
		ClientHost:       from.Host,
		Rack:             req.RackID,
		RebalanceTimeout: time.Duration(req.RebalanceTimeoutMillis) * time.Millisecond,
		Names:            req.SubscribedTopicNames,
		Pattern:          req.SubscribedTopicRegex,
		Assignor:         (*consumer.Assignor)(req.ServerAssignor),
	}
	if from.guard.Enabled() {
		beat.Visible = from.seesTopic
	}
	if req.Version == 0 && beat.Epoch == consumer.Joining && beat.ID == "" { // later clients choose their own (KIP-1082)
		beat.ID = rand.Text()
	}
	if req.Topics != nil {
		beat.Owned = consumer.Assignment{}
	}
	for _, t := range req.Topics {
		beat.Owned[t.TopicID] = append(beat.Owned[t.TopicID], t.Partitions...)
	}
	return beat
}
