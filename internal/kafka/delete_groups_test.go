package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestDeleteGroups(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	conn := b.dial()
	stableGroup(t, conn, "busy")
	upToVersion(t, 2, func(t *testing.T, version int16, group string) {
		emptyGroup(t, conn, group)
		resp := call[*kmsg.DeleteGroupsResponse](conn, &kmsg.DeleteGroupsRequest{Version: version, Groups: []string{"busy", group, "absent", group}})
		check.Same(t, "results", resp.Groups, []kmsg.DeleteGroupsResponseGroup{
			{Group: "busy", ErrorCode: kerr.NonEmptyGroup.Code}, {Group: group}, {Group: "absent", ErrorCode: kerr.GroupIDNotFound.Code},
		})
		check.Equal(t, "state", describeGroup(conn, 5, group).State, "Dead")
		check.Equal(t, "its offset", committedAt(conn, group, "read", 0).Offset, -1)
	})
}
