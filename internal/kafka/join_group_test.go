package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestJoinGroupMakesTheFirstMemberLeader(t *testing.T) {
	conn := startBroker(t).dial()
	upToVersion(t, 9, func(t *testing.T, version int16, group string) {
		req := joinRequest(version, group)
		resp := call[*kmsg.JoinGroupResponse](conn, req)
		if version >= 4 {
			hasCode(t, "the first step", resp.ErrorCode, kerr.MemberIDRequired)
			req.MemberID = resp.MemberID
			resp = call[*kmsg.JoinGroupResponse](conn, req)
		}
		hasCode(t, "join", resp.ErrorCode, nil)
		check.Equal(t, "generation", resp.Generation, 1)
		check.Equal(t, "leader", resp.LeaderID, resp.MemberID)
		check.Equal(t, "protocol", *resp.Protocol, "range")
		check.Equal(t, "has a protocol type", emptyIfNull(resp.ProtocolType) == "consumer", version >= 7)
		check.Same(t, "members", resp.Members, []kmsg.JoinGroupResponseMember{{MemberID: resp.MemberID, ProtocolMetadata: req.Protocols[0].Metadata}})
	})
}

func TestJoinGroupRefusals(t *testing.T) {
	conn := startBroker(t).dial()
	stableGroup(t, conn, "g")
	upToVersion(t, 9, func(t *testing.T, version int16, _ string) {
		for _, tc := range []struct {
			name string
			edit func(*kmsg.JoinGroupRequest)
			want error
		}{
			{"no group id", func(r *kmsg.JoinGroupRequest) { r.Group = "" }, kerr.InvalidGroupID},
			{"no group id and no session", func(r *kmsg.JoinGroupRequest) { r.Group, r.SessionTimeoutMillis = "", 0 }, kerr.InvalidGroupID},
			{"a short session", func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 5999 }, kerr.InvalidSessionTimeout},
			{"no protocols", func(r *kmsg.JoinGroupRequest) { r.Protocols = nil }, kerr.InconsistentGroupProtocol},
			{"another protocol type", func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }, kerr.InconsistentGroupProtocol},
			{"a made-up member id", func(r *kmsg.JoinGroupRequest) { r.MemberID = "stranger" }, kerr.UnknownMemberID},
		} {
			req := joinRequest(version, "g")
			tc.edit(req)
			resp := call[*kmsg.JoinGroupResponse](conn, req)
			hasCode(t, tc.name, resp.ErrorCode, tc.want)
			check.Equal(t, "generation", resp.Generation, -1)
			check.Equal(t, "member id", resp.MemberID, req.MemberID)
			check.Equal(t, "the protocol is null", resp.Protocol == nil, version >= 7)
		}
	})
}

func TestNamesTooLongForOlderRepliesAreRefused(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	conn := b.dial()
	long := strings.Repeat("x", 1<<15)
	for name, edit := range map[string]func(*kmsg.JoinGroupRequest){
		"instance id":   func(r *kmsg.JoinGroupRequest) { r.InstanceID = &long },
		"protocol type": func(r *kmsg.JoinGroupRequest) { r.ProtocolType = long },
		"protocol":      func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = long },
	} {
		req := joinRequest(9, "g")
		edit(req)
		hasCode(t, name, call[*kmsg.JoinGroupResponse](conn, req).ErrorCode, kerr.InvalidRequest)
	}
	hasCode(t, "group id in a join", call[*kmsg.JoinGroupResponse](conn, joinRequest(9, long)).ErrorCode, kerr.InvalidGroupID)
	hasCode(t, "group id in a commit", commitCode(conn, commitRequest(9, long, "read", 0, 1)), kerr.InvalidGroupID)

	emptyGroup(t, conn, long[1:])
	listed := call[*kmsg.ListGroupsResponse](conn, &kmsg.ListGroupsRequest{Version: 0}).Groups
	check.Equal(t, "the longest id is the only one listed", len(listed) == 1 && listed[0].Group == long[1:], true)
}

func TestJoinGroupLetsAStaticLeaderRestartWithoutARebalance(t *testing.T) {
	conn := startBroker(t).dial()
	former := stableGroup(t, conn, "g")
	for _, version := range []int16{5, 9} {
		req := joinRequest(version, "g")
		req.InstanceID = new("instance")
		resp := call[*kmsg.JoinGroupResponse](conn, req)
		hasCode(t, "join", resp.ErrorCode, nil)
		check.Equal(t, "generation", resp.Generation, 1)
		check.Equal(t, "told that it leads", resp.LeaderID == resp.MemberID, version == 9)
		check.Equal(t, "told to skip the assignment", resp.SkipAssignment, version == 9)

		req.MemberID = former
		hasCode(t, "its predecessor", call[*kmsg.JoinGroupResponse](conn, req).ErrorCode, kerr.FencedInstanceID)
	}
}
