package kafka

import (
	"net"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestFindCoordinator(t *testing.T) {
	b := startBroker(t)
	conn := b.dial()
	find := func(version int16, kind int8) kmsg.FindCoordinatorResponseCoordinator {
		resp := call[*kmsg.FindCoordinatorResponse](conn, &kmsg.FindCoordinatorRequest{
			Version: version, CoordinatorType: kind, CoordinatorKey: "g", CoordinatorKeys: []string{"other", "g"},
		})
		if version >= 4 {
			check.Equal(t, "the second key", resp.Coordinators[1].Key, "g")
			return resp.Coordinators[1]
		}
		return kmsg.FindCoordinatorResponseCoordinator{
			NodeID: resp.NodeID, Host: resp.Host, Port: resp.Port, ErrorCode: resp.ErrorCode, ErrorMessage: resp.ErrorMessage,
		}
	}
	upToVersion(t, 6, func(t *testing.T, version int16, _ string) {
		found := find(version, groupCoordinator)
		hasCode(t, "a group", found.ErrorCode, nil)
		check.Equal(t, "address", net.JoinHostPort(found.Host, strconv.Itoa(int(found.Port))), b.Addr)
		if version == 0 {
			return // it has no coordinator type
		}
		check.Equal(t, "a transaction's port", find(version, transactionCoordinator).Port, found.Port)
		hasCode(t, "an unknown type", find(version, 9).ErrorCode, kerr.InvalidRequest)
	})
}
