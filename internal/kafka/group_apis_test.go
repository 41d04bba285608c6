package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

// upToVersion runs a test at each version from 0 to newest, with a name of its
// own for the topic or group that it makes.
func upToVersion(t *testing.T, newest int16, test func(t *testing.T, version int16, name string)) {
	t.Helper()
	for version := range newest + 1 {
		name := fmt.Sprintf("v%d", version)
		t.Run(name, func(t *testing.T) { test(t, version, name) })
	}
}

func hasCode(t *testing.T, what string, got int16, want error) {
	t.Helper()
	check.Equal(t, what, kerr.ErrorForCode(got), want)
}

// joinRequest is from a consumer of the topic "read".
func joinRequest(version int16, group string) *kmsg.JoinGroupRequest {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"read"}}
	return &kmsg.JoinGroupRequest{
		Version: version, Group: group, SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}
}

// joinAlone starts a group's first generation, and returns the id of its one
// member, which is the static member "instance".
func joinAlone(t *testing.T, conn *rawConn, group string) string {
	t.Helper()
	req := joinRequest(5, group)
	req.InstanceID = new("instance")
	joined := call[*kmsg.JoinGroupResponse](conn, req)
	hasCode(t, "join", joined.ErrorCode, nil)
	return joined.MemberID
}

func syncRequest(version int16, group, member string) *kmsg.SyncGroupRequest {
	return &kmsg.SyncGroupRequest{
		Version: version, Group: group, Generation: 1, MemberID: member, ProtocolType: new("consumer"), Protocol: new("range"),
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: member, MemberAssignment: []byte("share")}},
	}
}

// stableGroup is joinAlone and a sync that gives the member "share".
func stableGroup(t *testing.T, conn *rawConn, group string) string {
	t.Helper()
	member := joinAlone(t, conn, group)
	hasCode(t, "sync", call[*kmsg.SyncGroupResponse](conn, syncRequest(5, group, member)).ErrorCode, nil)
	return member
}

// emptyGroup makes a group that has no members and has offset 7 in partition 0 of the topic "read".
func emptyGroup(t *testing.T, conn *rawConn, group string) {
	t.Helper()
	hasCode(t, "commit", commitCode(conn, commitRequest(8, group, "read", 0, 7)), nil)
}

func describeGroup(conn *rawConn, version int16, group string) kmsg.DescribeGroupsResponseGroup {
	return call[*kmsg.DescribeGroupsResponse](conn, &kmsg.DescribeGroupsRequest{Version: version, Groups: []string{group}}).Groups[0]
}
