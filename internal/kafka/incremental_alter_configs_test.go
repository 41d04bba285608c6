package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestIncrementalAlterConfigs(t *testing.T) {
	type resource = kmsg.IncrementalAlterConfigsRequestResource
	const (
		set, reset  = kmsg.IncrementalAlterConfigOpSet, kmsg.IncrementalAlterConfigOpDelete
		add, remove = kmsg.IncrementalAlterConfigOpAppend, kmsg.IncrementalAlterConfigOpSubtract
	)
	b := startBroker(t)
	conn := b.dial()
	upToVersion(t, 1, func(t *testing.T, version int16, name string) {
		b.Env.Topic(name, 1, "retention.ms=5000", "segment.ms=9")
		alter := func(validateOnly bool, resources ...resource) int16 {
			req := &kmsg.IncrementalAlterConfigsRequest{Version: version, ValidateOnly: validateOnly, Resources: resources}
			return call[*kmsg.IncrementalAlterConfigsResponse](conn, req).Resources[0].ErrorCode
		}
		edit := func(edits ...configEdit) resource {
			return resource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, Configs: edits}
		}
		configs := func() map[string]string { return check.Must(b.Env.Topics.Get(t.Context(), name)).Configs }
		table := configEdit{Name: "table.format", Op: set, Value: new("json")}

		hasCode(t, "an unknown topic", alter(false, resource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "absent"}), kerr.UnknownTopicOrPartition)
		throttle := func(op kmsg.IncrementalAlterConfigOp) resource {
			return resource{ResourceType: kmsg.ConfigResourceTypeBroker, Configs: []configEdit{{Name: "leader.replication.throttled.rate", Op: op, Value: new("1")}}}
		}
		hasCode(t, "setting a broker's config", alter(false, throttle(kmsg.IncrementalAlterConfigOpSet)), kerr.InvalidRequest)
		hasCode(t, "removing what it never had", alter(false, throttle(kmsg.IncrementalAlterConfigOpDelete)), nil)
		hasCode(t, "a logger", alter(false, resource{ResourceType: kmsg.ConfigResourceTypeBrokerLogger}), kerr.InvalidRequest)
		hasCode(t, "a topic named twice", alter(false, edit(table), edit()), kerr.InvalidRequest)
		hasCode(t, "an unknown operation", alter(false, edit(table, configEdit{Name: "segment.ms", Op: 4, Value: new("1")})), kerr.InvalidRequest)
		hasCode(t, "a null value", alter(false, edit(table, configEdit{Name: "segment.ms", Op: set})), kerr.InvalidRequest)
		hasCode(t, "appending to a number", alter(false, edit(table, configEdit{Name: "segment.ms", Op: add, Value: new("1")})), kerr.InvalidConfig)
		hasCode(t, "only validating", alter(true, edit(table)), nil)
		check.Same(t, "configs so far", configs(), map[string]string{"retention.ms": "5000", "segment.ms": "9"})

		hasCode(t, "set, delete and append", alter(false, edit(
			table, configEdit{Name: "segment.ms", Op: reset}, configEdit{Name: "cleanup.policy", Op: add, Value: new("compact")},
		)), nil)
		check.Same(t, "configs", configs(), map[string]string{"retention.ms": "5000", "table.format": "json", "cleanup.policy": "delete,compact"})
		hasCode(t, "subtract", alter(false, edit(configEdit{Name: "cleanup.policy", Op: remove, Value: new("delete")})), nil)
		check.Equal(t, "cleanup.policy", configs()["cleanup.policy"], "compact")
	})
}
