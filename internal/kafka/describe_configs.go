package kafka

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

type configEntry = kmsg.DescribeConfigsResponseResourceConfig

// describeConfigs serves DescribeConfigs v0-4, for topics and for this broker.
func (s *Server) describeConfigs(ctx context.Context, req *kmsg.DescribeConfigsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
	for _, asked := range req.Resources {
		entries, err := s.configEntries(ctx, asked.ResourceType, asked.ResourceName)
		result := kmsg.DescribeConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			ErrorCode: wireCode(err), ErrorMessage: wireMessage(err),
		}
		for _, e := range entries {
			if len(asked.ConfigNames) > 0 && !slices.Contains(asked.ConfigNames, e.Name) {
				continue
			}
			if !req.IncludeSynonyms {
				e.ConfigSynonyms = nil
			}
			if !req.IncludeDocumentation {
				e.Documentation = nil
			}
			result.Configs = append(result.Configs, e)
		}
		resp.Resources = append(resp.Resources, result)
	}
	return resp
}

func (s *Server) configEntries(ctx context.Context, kind kmsg.ConfigResourceType, name string) ([]configEntry, error) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		if err := topic.CheckName(name); err != nil {
			return nil, err
		}
		t, err := s.currentTopic(ctx, name)
		if err != nil {
			return nil, err
		}
		return topicConfigEntries(t), nil
	case kmsg.ConfigResourceTypeBroker:
		switch self := strconv.Itoa(int(s.Cluster.Self().ID)); name {
		case "": // the defaults altered for the whole cluster, of which there are none
			return nil, nil
		case self:
			return s.brokerConfigEntries(), nil
		default:
			return nil, refusef(kerr.InvalidRequest, "this is broker %s; ask broker %.20q for its own configs", self, name)
		}
	default:
		return nil, refusef(kerr.InvalidRequest, "only topics and brokers have configs here, and not resources of type %d", kind)
	}
}

// topicConfigEntries returns every config of a topic, set or not.
func topicConfigEntries(t *topic.Topic) (entries []configEntry) {
	for c := range topic.Configs() {
		e := newConfigEntry(c.Name, c.Type, c.Default, kmsg.ConfigSourceDefaultConfig)
		e.ConfigSynonyms = nil
		if value, set := t.Configs[c.Name]; set {
			e = newConfigEntry(c.Name, c.Type, value, kmsg.ConfigSourceDynamicTopicConfig)
		}
		if c.Synonym != "" {
			e.ConfigSynonyms = append(e.ConfigSynonyms, kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{
				Name: c.Synonym, Value: &c.Default, Source: kmsg.ConfigSourceDefaultConfig,
			})
		}
		e.Documentation = new(c.Documentation())
		entries = append(entries, e)
	}
	return entries
}

// brokerConfigEntries returns, under Kafka's names, the settings that tools
// read to learn what a new topic will be like.
func (s *Server) brokerConfigEntries() (entries []configEntry) {
	add := func(name string, kind topic.Type, value string, source kmsg.ConfigSource) {
		e := newConfigEntry(name, kind, value, source)
		e.ReadOnly = true
		entries = append(entries, e)
	}
	const static, fixed = kmsg.ConfigSourceStaticBrokerConfig, kmsg.ConfigSourceDefaultConfig
	id := strconv.Itoa(int(s.Cluster.Self().ID))
	add("broker.id", topic.Int, id, static)
	add("node.id", topic.Int, id, static)
	add("auto.create.topics.enable", topic.Boolean, strconv.FormatBool(s.AutoCreateTopics), static)
	add("num.partitions", topic.Int, strconv.Itoa(int(s.Topics.DefaultPartitions())), static)
	add("default.replication.factor", topic.Int, "1", fixed)
	add("delete.topic.enable", topic.Boolean, "true", fixed)
	for c := range topic.Configs() {
		if c.Synonym != "" {
			add(c.Synonym, c.Type, c.Default, fixed)
		}
	}
	slices.SortFunc(entries, func(a, b configEntry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// newConfigEntry starts the synonyms, which list a value's sources by
// precedence (KIP-226), with the entry itself.
func newConfigEntry(name string, kind topic.Type, value string, source kmsg.ConfigSource) configEntry {
	return configEntry{
		Name: name, Value: &value, ConfigType: kmsg.ConfigType(kind),
		Source: source, IsDefault: source == kmsg.ConfigSourceDefaultConfig,
		ConfigSynonyms: []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{{Name: name, Value: &value, Source: source}},
	}
}
