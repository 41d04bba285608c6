package kafka

import (
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestDescribeGroups(t *testing.T) {
	conn := startBroker(t).dial()
	member := stableGroup(t, conn, "g")
	upToVersion(t, 5, func(t *testing.T, version int16, _ string) {
		g := describeGroup(conn, version, "g")
		hasCode(t, "a stable group", g.ErrorCode, nil)
		check.Equal(t, "its summary", [...]string{g.State, g.ProtocolType, g.Protocol}, [...]string{"Stable", "consumer", "range"})
		check.Equal(t, "operations that were not asked for", g.AuthorizedOperations, math.MinInt32)
		m := g.Members[0]
		check.Equal(t, "member", m.MemberID, member)
		check.Equal(t, "has an instance id", emptyIfNull(m.InstanceID) == "instance", version >= 4)
		check.Equal(t, "host", m.ClientHost, "/127.0.0.1")
		check.Same(t, "metadata", m.ProtocolMetadata, joinRequest(0, "g").Protocols[0].Metadata)
		check.Equal(t, "assignment", string(m.MemberAssignment), "share")

		absent := describeGroup(conn, version, "absent")
		hasCode(t, "an unknown group", absent.ErrorCode, nil)
		check.Equal(t, "its state", absent.State, "Dead")
	})

	resp := call[*kmsg.DescribeGroupsResponse](conn, &kmsg.DescribeGroupsRequest{Version: 3, Groups: []string{"g"}, IncludeAuthorizedOperations: true})
	check.Equal(t, "read, delete and describe", resp.Groups[0].AuthorizedOperations, 1<<3|1<<6|1<<8)
}
