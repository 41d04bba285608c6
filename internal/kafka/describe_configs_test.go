package kafka

import (
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestDescribeConfigsOfATopic(t *testing.T) {
	type synonym = kmsg.DescribeConfigsResponseResourceConfigConfigSynonym
	const set, unset = kmsg.ConfigSourceDynamicTopicConfig, kmsg.ConfigSourceDefaultConfig
	b := startBroker(t)
	b.Env.Topic("t", 1, "retention.ms=5000")
	conn := b.dial()
	upToVersion(t, 4, func(t *testing.T, version int16, _ string) {
		describe := func(inFull bool, names ...string) []configEntry {
			return call[*kmsg.DescribeConfigsResponse](conn, &kmsg.DescribeConfigsRequest{
				Version: version, IncludeSynonyms: inFull, IncludeDocumentation: inFull,
				Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t", ConfigNames: names}},
			}).Resources[0].Configs
		}
		all := describe(false)
		check.Equal(t, "configs", len(all), len(slices.Collect(topic.Configs())))
		check.Equal(t, "extras that were not asked for", len(all[0].ConfigSynonyms) > 0 || all[0].Documentation != nil, false)

		named := describe(true, "retention.ms", "cleanup.policy", "absent")
		check.Equal(t, "named configs", len(named), 2)
		policy, retention := named[0], named[1]
		check.Equal(t, "values", [...]string{*policy.Value, *retention.Value}, [...]string{"delete", "5000"})
		if version == 0 {
			check.Equal(t, "which is a default", [...]bool{policy.IsDefault, retention.IsDefault}, [...]bool{true, false})
			return
		}
		check.Equal(t, "sources", [...]kmsg.ConfigSource{policy.Source, retention.Source}, [...]kmsg.ConfigSource{unset, set})
		check.Same(t, "synonyms of a default", policy.ConfigSynonyms, []synonym{{Name: "log.cleanup.policy", Value: new("delete"), Source: unset}})
		check.Same(t, "synonyms of an override", retention.ConfigSynonyms, []synonym{
			{Name: "retention.ms", Value: new("5000"), Source: set}, {Name: "log.retention.ms", Value: new("604800000"), Source: unset},
		})
		if version >= 3 {
			check.Equal(t, "type", retention.ConfigType, kmsg.ConfigTypeLong)
			check.Equal(t, "has documentation", emptyIfNull(retention.Documentation) != "", true)
		}
	})
}

func TestDescribeConfigsOfOtherResources(t *testing.T) {
	conn := startBroker(t).dial()
	self := strconv.Itoa(int(brokerID(conn)))
	upToVersion(t, 4, func(t *testing.T, version int16, _ string) {
		describe := func(kind kmsg.ConfigResourceType, name string) kmsg.DescribeConfigsResponseResource {
			return call[*kmsg.DescribeConfigsResponse](conn, &kmsg.DescribeConfigsRequest{Version: version, Resources: []kmsg.DescribeConfigsRequestResource{
				{ResourceType: kind, ResourceName: name, ConfigNames: []string{"message.max.bytes", "node.id"}},
			}}).Resources[0]
		}
		broker := describe(kmsg.ConfigResourceTypeBroker, self).Configs
		check.Equal(t, "the broker's values", [...]string{*broker[0].Value, *broker[1].Value}, [...]string{"1048588", self})
		check.Equal(t, "they are read-only", broker[0].ReadOnly, true)
		check.Same(t, "the cluster's defaults", describe(kmsg.ConfigResourceTypeBroker, ""),
			kmsg.DescribeConfigsResponseResource{ResourceType: kmsg.ConfigResourceTypeBroker})
		hasCode(t, "another broker", describe(kmsg.ConfigResourceTypeBroker, "77").ErrorCode, kerr.InvalidRequest)
		hasCode(t, "another broker's loggers", describe(kmsg.ConfigResourceTypeBrokerLogger, "77").ErrorCode, kerr.InvalidRequest)
		hasCode(t, "an unknown type", describe(99, self).ErrorCode, kerr.InvalidRequest)
		hasCode(t, "an unknown topic", describe(kmsg.ConfigResourceTypeTopic, "absent").ErrorCode, kerr.UnknownTopicOrPartition)
		hasCode(t, "a bad topic name", describe(kmsg.ConfigResourceTypeTopic, "a b").ErrorCode, kerr.InvalidTopicException)
	})
}
