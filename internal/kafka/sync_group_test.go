package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestSyncGroup(t *testing.T) {
	conn := startBroker(t).dial()
	upToVersion(t, 5, func(t *testing.T, version int16, group string) {
		member := joinAlone(t, conn, group)
		sync := func(edit func(*kmsg.SyncGroupRequest)) *kmsg.SyncGroupResponse {
			req := syncRequest(version, group, member)
			edit(req)
			return call[*kmsg.SyncGroupResponse](conn, req)
		}
		hasCode(t, "a stranger", sync(func(r *kmsg.SyncGroupRequest) { r.MemberID = "stranger" }).ErrorCode, kerr.UnknownMemberID)
		hasCode(t, "another generation", sync(func(r *kmsg.SyncGroupRequest) { r.Generation = 2 }).ErrorCode, kerr.IllegalGeneration)
		if version == 5 {
			hasCode(t, "no protocol", sync(func(r *kmsg.SyncGroupRequest) { r.Protocol = nil }).ErrorCode, kerr.InconsistentGroupProtocol)
			hasCode(t, "another protocol", sync(func(r *kmsg.SyncGroupRequest) { r.Protocol = new("sticky") }).ErrorCode, kerr.InconsistentGroupProtocol)
		}

		resp := sync(func(*kmsg.SyncGroupRequest) {})
		hasCode(t, "the leader", resp.ErrorCode, nil)
		check.Equal(t, "assignment", string(resp.MemberAssignment), "share")
		check.Equal(t, "names the protocol", emptyIfNull(resp.Protocol) == "range", version == 5)
	})
}
