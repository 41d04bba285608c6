package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestAlterConfigsReplacesThemAll(t *testing.T) {
	type config = kmsg.AlterConfigsRequestResourceConfig
	b := startBroker(t)
	conn := b.dial()
	upToVersion(t, 2, func(t *testing.T, version int16, name string) {
		b.Env.Topic(name, 1, "retention.ms=5000")
		alter := func(validateOnly bool, configs ...config) int16 {
			return call[*kmsg.AlterConfigsResponse](conn, &kmsg.AlterConfigsRequest{
				Version: version, ValidateOnly: validateOnly,
				Resources: []kmsg.AlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, Configs: configs}},
			}).Resources[0].ErrorCode
		}
		configs := func() map[string]string { return check.Must(b.Env.Topics.Get(t.Context(), name)).Configs }
		size := config{Name: "retention.bytes", Value: new("100")}

		hasCode(t, "an unknown config", alter(false, size, config{Name: "absent", Value: new("1")}), kerr.InvalidConfig)
		hasCode(t, "a null value", alter(false, config{Name: "retention.ms"}), kerr.InvalidRequest)
		hasCode(t, "a config named twice", alter(false, size, size), kerr.InvalidRequest)
		hasCode(t, "only validating", alter(true, size), nil)
		check.Same(t, "configs so far", configs(), map[string]string{"retention.ms": "5000"})

		hasCode(t, "alter", alter(false, size), nil)
		check.Same(t, "configs", configs(), map[string]string{"retention.bytes": "100"})
	})
}
