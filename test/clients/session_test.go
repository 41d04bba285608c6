package clients

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/server"
)

func TestABrokerCanAllowSessionsThatKafkasDefaultsRefuse(t *testing.T) {
	b := startBroker(t, func(c *server.Config) { c.GroupSessions = classic.SessionLimits{Min: time.Second, Max: time.Hour} })
	client := b.client(t)
	for millis, want := range map[int32]error{
		999: kerr.InvalidSessionTimeout, 1000: kerr.MemberIDRequired,
		3_600_000: kerr.MemberIDRequired, 3_600_001: kerr.InvalidSessionTimeout,
	} {
		req := &kmsg.JoinGroupRequest{
			Group: "g", SessionTimeoutMillis: millis, ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
		}
		resp, err := req.RequestWith(patiently(t), client)
		check.OK(t, err)
		check.Is(t, kerr.ErrorForCode(resp.ErrorCode), want)
	}
}
