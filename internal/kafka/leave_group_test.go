package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestLeaveGroup(t *testing.T) {
	conn := startBroker(t).dial()
	upToVersion(t, 5, func(t *testing.T, version int16, group string) {
		member := stableGroup(t, conn, group)
		leave := func(group, member string) int16 {
			resp := call[*kmsg.LeaveGroupResponse](conn, &kmsg.LeaveGroupRequest{
				Version: version, Group: group, MemberID: member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member}},
			})
			if version < 3 || group == "" {
				return resp.ErrorCode
			}
			hasCode(t, "the whole request", resp.ErrorCode, nil)
			return resp.Members[0].ErrorCode
		}
		hasCode(t, "no group id", leave("", member), kerr.InvalidGroupID)
		hasCode(t, "an unknown group", leave("absent", member), kerr.UnknownMemberID)
		hasCode(t, "a stranger", leave(group, "stranger"), kerr.UnknownMemberID)
		hasCode(t, "the member", leave(group, member), nil)
		check.Equal(t, "state", describeGroup(conn, 5, group).State, "Empty")
	})
}

func TestLeaveGroupRemovesAStaticMemberByItsInstanceID(t *testing.T) {
	conn := startBroker(t).dial()
	stableGroup(t, conn, "g")
	resp := call[*kmsg.LeaveGroupResponse](conn, &kmsg.LeaveGroupRequest{Version: 3, Group: "g", Members: []kmsg.LeaveGroupRequestMember{
		{InstanceID: new("absent")}, {MemberID: "former", InstanceID: new("instance")}, {InstanceID: new("instance")},
	}})
	check.Same(t, "members", resp.Members, []kmsg.LeaveGroupResponseMember{
		{InstanceID: new("absent"), ErrorCode: kerr.UnknownMemberID.Code},
		{MemberID: "former", InstanceID: new("instance"), ErrorCode: kerr.FencedInstanceID.Code},
		{InstanceID: new("instance")},
	})
}
