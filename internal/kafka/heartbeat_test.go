package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestHeartbeat(t *testing.T) {
	conn := startBroker(t).dial()
	member := stableGroup(t, conn, "g")
	upToVersion(t, 4, func(t *testing.T, version int16, _ string) {
		beat := func(group, member string, instance *string, generation int32) int16 {
			return call[*kmsg.HeartbeatResponse](conn, &kmsg.HeartbeatRequest{
				Version: version, Group: group, MemberID: member, InstanceID: instance, Generation: generation,
			}).ErrorCode
		}
		hasCode(t, "a member", beat("g", member, new("instance"), 1), nil)
		hasCode(t, "another generation", beat("g", member, nil, 2), kerr.IllegalGeneration)
		hasCode(t, "a stranger", beat("g", "stranger", nil, 1), kerr.UnknownMemberID)
		hasCode(t, "an unknown group", beat("absent", member, nil, 1), kerr.UnknownMemberID)
		hasCode(t, "no group id", beat("", member, nil, 1), kerr.InvalidGroupID)
		if version >= 3 {
			hasCode(t, "a replaced instance", beat("g", "former", new("instance"), 1), kerr.FencedInstanceID)
		}
	})
}
