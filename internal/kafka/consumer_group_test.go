package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

// firstHeartbeat is from the member "m", a consumer of the topic "read".
func firstHeartbeat(version int16, group string) *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		Version: version, Group: group, MemberID: "m", RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: []string{"read"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
}

func consumerHeartbeat(conn *rawConn, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	return call[*kmsg.ConsumerGroupHeartbeatResponse](conn, req)
}

func TestConsumerGroupHeartbeat(t *testing.T) {
	b := startBroker(t)
	read := b.Env.Topic("read", 2)
	conn := b.dial()
	upToVersion(t, 1, func(t *testing.T, version int16, group string) {
		req := firstHeartbeat(version, group)
		if version == 0 {
			req.MemberID = ""
		}
		joined := consumerHeartbeat(conn, req)
		hasCode(t, "join", joined.ErrorCode, nil)
		check.Equal(t, "interval", joined.HeartbeatIntervalMillis, 5000)
		check.Same(t, "assignment", joined.Assignment.Topics, []kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{{TopicID: read.ID, Partitions: []int32{0, 1}}})

		req = &kmsg.ConsumerGroupHeartbeatRequest{Version: version, Group: group, MemberID: *joined.MemberID, MemberEpoch: 1, RebalanceTimeoutMillis: -1}
		steady := consumerHeartbeat(conn, req)
		check.Equal(t, "epoch", steady.MemberEpoch, 1)
		check.Equal(t, "an assignment that is unchanged", steady.Assignment, nil)
		req.MemberEpoch = 2
		hasCode(t, "a later epoch", consumerHeartbeat(conn, req).ErrorCode, kerr.FencedMemberEpoch)
		req.MemberEpoch = -1
		check.Equal(t, "leave", consumerHeartbeat(conn, req).MemberEpoch, -1)
		req.MemberEpoch = 1
		hasCode(t, "after it", consumerHeartbeat(conn, req).ErrorCode, kerr.UnknownMemberID)
	})
}

func TestConsumerGroupHeartbeatRefusals(t *testing.T) {
	conn := startBroker(t).dial()
	stableGroup(t, conn, "classic")
	type request = kmsg.ConsumerGroupHeartbeatRequest
	for name, tc := range map[string]struct {
		spoil func(*request)
		want  error
	}{
		"no group":             {func(r *request) { r.Group = "" }, kerr.InvalidGroupID},
		"no member id":         {func(r *request) { r.MemberID = "" }, kerr.InvalidRequest},
		"no subscription":      {func(r *request) { r.SubscribedTopicNames = nil }, kerr.InvalidRequest},
		"no rebalance timeout": {func(r *request) { r.RebalanceTimeoutMillis = -1 }, kerr.InvalidRequest},
		"null partitions":      {func(r *request) { r.Topics = nil }, kerr.InvalidRequest},
		"an impossible epoch":  {func(r *request) { r.MemberEpoch = -3 }, kerr.InvalidRequest},
		"an unknown assignor":  {func(r *request) { r.ServerAssignor = new("roundrobin") }, kerr.UnsupportedAssignor},
		"a bad pattern":        {func(r *request) { r.SubscribedTopicRegex = new("a)(b") }, kerr.InvalidRegularExpression},
		"a live classic group": {func(r *request) { r.Group = "classic" }, kerr.GroupIDNotFound},
	} {
		req := firstHeartbeat(1, "g")
		tc.spoil(req)
		resp := consumerHeartbeat(conn, req)
		hasCode(t, name, resp.ErrorCode, tc.want)
		check.Equal(t, name+" has a message", resp.ErrorMessage != nil, true)
	}
	check.Equal(t, "the group", describeGroup(conn, 5, "g").State, "Dead")

	hasCode(t, "join", consumerHeartbeat(conn, firstHeartbeat(1, "g")).ErrorCode, nil)
	hasCode(t, "a classic member", call[*kmsg.JoinGroupResponse](conn, joinRequest(9, "g")).ErrorCode, kerr.InconsistentGroupProtocol)
}

func TestConsumerGroupIsDescribedBothWays(t *testing.T) {
	b := startBroker(t)
	read := b.Env.Topic("read", 2)
	conn := b.dial()
	stableGroup(t, conn, "classic")
	consumerHeartbeat(conn, firstHeartbeat(1, "g"))

	groups := call[*kmsg.ConsumerGroupDescribeResponse](conn, &kmsg.ConsumerGroupDescribeRequest{
		Version: 1, Groups: []string{"g", "classic", "absent"}, IncludeAuthorizedOperations: true,
	}).Groups
	all := kmsg.Assignment{TopicPartitions: []kmsg.AssignmentTopicPartition{{TopicID: read.ID, Topic: "read", Partitions: []int32{0, 1}}}}
	check.Same(t, "the group", groups[0], kmsg.ConsumerGroupDescribeResponseGroup{
		Group: "g", State: "Stable", Epoch: 1, AssignmentEpoch: 1, AssignorName: "uniform", AuthorizedOperations: 1<<3 | 1<<6 | 1<<8,
		Members: []kmsg.ConsumerGroupDescribeResponseGroupMember{{
			MemberID: "m", MemberEpoch: 1, ClientID: "test", ClientHost: "/127.0.0.1", MemberType: 1,
			SubscribedTopics: []string{"read"}, Assignment: all, TargetAssignment: all,
		}},
	})
	hasCode(t, "a classic group", groups[1].ErrorCode, kerr.GroupIDNotFound)
	hasCode(t, "an unknown group", groups[2].ErrorCode, kerr.GroupIDNotFound)

	var assignment kmsg.ConsumerMemberAssignment
	check.OK(t, assignment.ReadFrom(describeGroup(conn, 6, "g").Members[0].MemberAssignment))
	check.Same(t, "for older tools", assignment.Topics, []kmsg.ConsumerMemberAssignmentTopic{{Topic: "read", Partitions: []int32{0, 1}}})
	hasCode(t, "an unknown group from v6", describeGroup(conn, 6, "absent").ErrorCode, kerr.GroupIDNotFound)

	listed := call[*kmsg.ListGroupsResponse](conn, &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{"Consumer"}}).Groups
	check.Same(t, "listed", listed, []kmsg.ListGroupsResponseGroup{{Group: "g", ProtocolType: "consumer", GroupState: "Stable", GroupType: "consumer"}})
}

func TestOffsetsByTopicIDAndMemberEpoch(t *testing.T) {
	b := startBroker(t)
	read, unknown := b.Env.Topic("read", 1).ID, [16]byte{1}
	conn := b.dial()
	consumerHeartbeat(conn, firstHeartbeat(1, "g"))

	commit := func(id [16]byte, epoch int32) int16 {
		req := commitRequest(10, "g", "", 0, 5)
		req.MemberID, req.Generation, req.Topics[0].TopicID = "m", epoch, id
		return commitCode(conn, req)
	}
	hasCode(t, "a commit in another epoch", commit(read, 2), kerr.StaleMemberEpoch)
	hasCode(t, "a commit to an unknown topic", commit(unknown, 1), kerr.UnknownTopicID)
	hasCode(t, "a commit", commit(read, 1), nil)

	fetch := func(member string, epoch int32, topics ...kmsg.OffsetFetchRequestGroupTopic) kmsg.OffsetFetchResponseGroup {
		g := kmsg.OffsetFetchRequestGroup{Group: "g", MemberID: nullIfEmpty(member), MemberEpoch: epoch, Topics: topics}
		return call[*kmsg.OffsetFetchResponse](conn, &kmsg.OffsetFetchRequest{Version: 10, Groups: []kmsg.OffsetFetchRequestGroup{g}}).Groups[0]
	}
	hasCode(t, "a fetch in another epoch", fetch("m", 2).ErrorCode, kerr.StaleMemberEpoch)
	hasCode(t, "a fetch by a stranger", fetch("stranger", 1).ErrorCode, kerr.UnknownMemberID)
	check.Equal(t, "the topic, when all are fetched", fetch("", -1).Topics[0].TopicID, read)
	named := fetch("m", 1, kmsg.OffsetFetchRequestGroupTopic{TopicID: read, Partitions: []int32{0}}, kmsg.OffsetFetchRequestGroupTopic{TopicID: unknown, Partitions: []int32{0}})
	check.Equal(t, "the offset", named.Topics[0].Partitions[0].Offset, 5)
	hasCode(t, "a fetch from an unknown topic", named.Topics[1].Partitions[0].ErrorCode, kerr.UnknownTopicID)
}
