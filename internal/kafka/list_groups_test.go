package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestListGroups(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("read", 1)
	conn := b.dial()
	stableGroup(t, conn, "busy")
	emptyGroup(t, conn, "idle")

	upToVersion(t, 5, func(t *testing.T, version int16, _ string) {
		want := []kmsg.ListGroupsResponseGroup{{Group: "busy", ProtocolType: "consumer"}, {Group: "idle"}}
		if version >= 4 {
			want[0].GroupState, want[1].GroupState = "Stable", "Empty"
		}
		if version >= 5 {
			want[0].GroupType, want[1].GroupType = "classic", "classic"
		}
		check.Same(t, "groups", call[*kmsg.ListGroupsResponse](conn, &kmsg.ListGroupsRequest{Version: version}).Groups, want)
	})

	list := func(states, types []string) (ids []string) {
		for _, g := range call[*kmsg.ListGroupsResponse](conn, &kmsg.ListGroupsRequest{Version: 5, StatesFilter: states, TypesFilter: types}).Groups {
			ids = append(ids, g.Group)
		}
		return ids
	}
	check.Same(t, "filters ignore case", list([]string{"dead", "STABLE"}, []string{"Classic"}), []string{"busy"})
	check.Same(t, "a type that none has", list(nil, []string{"consumer"}), nil)
}
