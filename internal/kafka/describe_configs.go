package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

type configEntry = kmsg.DescribeConfigsResponseResourceConfig

// describeConfigs serves DescribeConfigs v0-4, for topics and for this broker.
func (s *Server) describeConfigs(ctx context.Context, req *kmsg.DescribeConfigsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
	topics := s.currentTopics(ctx)
	for _, asked := range req.Resources {
		entries, err := s.configEntries(ctx, topics, asked.ResourceType, asked.ResourceName)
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

func (s *Server) configEntries(ctx context.Context, topics topicList, kind kmsg.ConfigResourceType, name string) ([]configEntry, error) {
	if err := mayUseConfigs(ctx, configResource{kind, name}); err != nil {
		return nil, err
	}
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		t, err := topics.named(name)
		if err != nil {
			return nil, err
		}
		return topicConfigEntries(t), nil
	case kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeBrokerLogger:
		isLogger := kind == kmsg.ConfigResourceTypeBrokerLogger
		if name == "" && !isLogger {
			return nil, nil // the defaults altered for the whole cluster, of which there are none
		}
		if err := s.checkBrokerName(name); err != nil {
			return nil, err
		}
		if isLogger {
			return s.loggerConfigEntries(ctx), nil
		}
		return s.brokerConfigEntries(clientFrom(ctx)), nil
	case kmsg.ConfigResourceTypeClientMetrics, kmsg.ConfigResourceTypeGroupConfig:
		return nil, nil // none can be set
	}
	return nil, refusef(kerr.InvalidRequest, "there is no resource type %d", kind)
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

// newConfigEntry starts the synonyms, which list a value's sources by
// precedence (KIP-226), with the entry itself.
func newConfigEntry(name string, kind topic.Type, value string, source kmsg.ConfigSource) configEntry {
	return configEntry{
		Name: name, Value: &value, ConfigType: kmsg.ConfigType(kind),
		Source: source, IsDefault: source == kmsg.ConfigSourceDefaultConfig,
		ConfigSynonyms: []kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{{Name: name, Value: &value, Source: source}},
	}
}
