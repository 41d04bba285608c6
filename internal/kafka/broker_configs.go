package kafka

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/txn"
)

// checkBrokerName refuses, as Kafka does, to speak for another broker.
func (s *Server) checkBrokerName(name string) error {
	if self := strconv.Itoa(int(s.Cluster.Self().ID)); name != self {
		return refusef(kerr.InvalidRequest, "this is broker %s; ask broker %.20q for its own configs", self, name)
	}
	return nil
}

// brokerConfigEntries returns, under Kafka's names, the settings that clients and tools ask a broker for.
func (s *Server) brokerConfigEntries(c *client) (entries []configEntry) {
	add := func(source kmsg.ConfigSource, name string, kind topic.Type, value any) {
		e := newConfigEntry(name, kind, fmt.Sprint(value), source)
		e.ReadOnly = true
		entries = append(entries, e)
	}
	const static, fixed = kmsg.ConfigSourceStaticBrokerConfig, kmsg.ConfigSourceDefaultConfig
	self := s.Cluster.Self()
	addresses, protocols := s.listenerConfigs(c)
	add(static, "advertised.listeners", topic.String, addresses)
	add(static, "auto.create.topics.enable", topic.Boolean, s.AutoCreateTopics)
	add(static, "broker.id", topic.Int, self.ID)
	add(static, "broker.rack", topic.String, self.Rack)
	add(static, "group.initial.rebalance.delay.ms", topic.Int, s.InitialRebalanceDelay.Milliseconds())
	add(static, "group.max.session.timeout.ms", topic.Int, s.Groups.SessionLimits().Max.Milliseconds())
	add(static, "group.min.session.timeout.ms", topic.Int, s.Groups.SessionLimits().Min.Milliseconds())
	add(static, "listener.security.protocol.map", topic.String, protocols)
	add(static, "log.dirs", topic.String, s.Store)
	add(static, "node.id", topic.Int, self.ID)
	add(static, "num.partitions", topic.Int, s.Topics.DefaultPartitions())
	add(static, "offsets.retention.minutes", topic.Int, retentionMinutes(s.OffsetRetention))

	add(static, "sasl.enabled.mechanisms", topic.List, strings.Join(s.mechanisms(), ","))
	add(fixed, "authorizer.class.name", topic.String, s.authorizerName())
	add(fixed, "connections.max.idle.ms", topic.Long, s.IdleTimeout.Milliseconds())
	add(fixed, "default.replication.factor", topic.Int, 1)
	add(fixed, "delete.topic.enable", topic.Boolean, true)
	add(fixed, "fetch.max.bytes", topic.Int, maxFetchBytes)
	add(fixed, "log.retention.hours", topic.Int, 168)
	add(fixed, "max.request.partition.size.limit", topic.Int, maxDescribedPartitions)
	add(fixed, "offset.metadata.max.bytes", topic.Int, 4096)
	add(fixed, "offsets.topic.replication.factor", topic.Int, 1)
	add(fixed, "process.roles", topic.List, "broker")
	add(fixed, "socket.request.max.bytes", topic.Int, maxProduceBytes)
	add(fixed, "transaction.max.timeout.ms", topic.Int, txn.MaxTimeout.Milliseconds())
	add(fixed, "transaction.state.log.min.isr", topic.Int, 1)
	add(fixed, "transaction.state.log.replication.factor", topic.Int, 1)
	for c := range topic.Configs() {
		if c.Synonym != "" {
			add(fixed, c.Synonym, c.Type, c.Default)
		}
	}
	slices.SortFunc(entries, func(a, b configEntry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// listenerConfigs lists the listeners as Kafka writes them. The one without a name is called after its protocol.
func (s *Server) listenerConfigs(c *client) (addresses, protocols string) {
	var where, how []string
	self := s.Cluster.Self()
	for _, name := range append([]string{""}, slices.Sorted(maps.Keys(self.Listeners))...) {
		at, _ := self.On(name)
		protocol := s.protocolOf(name)
		at.Host, name = cmp.Or(at.Host, c.localHost), strings.ToUpper(cmp.Or(name, protocol))
		where, how = append(where, name+"://"+at.String()), append(how, name+":"+protocol)
	}
	return strings.Join(where, ","), strings.Join(how, ",")
}

func (s *Server) protocolOf(listener string) string {
	ask, secured := s.TLS[listener]
	switch needsSASL := s.Guard.Enabled() && ask != certs.Required; {
	case secured && needsSASL:
		return "SASL_SSL"
	case secured:
		return "SSL"
	case needsSASL:
		return "SASL_PLAINTEXT"
	}
	return "PLAINTEXT"
}

// authorizerName is how consoles learn whether there are ACLs to show.
func (s *Server) authorizerName() string {
	if s.Guard.Enabled() {
		return "penstock"
	}
	return ""
}

// retentionMinutes gives the largest value that Kafka has for a retention of zero, which is for ever.
func retentionMinutes(retention time.Duration) int64 {
	if retention == 0 {
		return 1<<31 - 1
	}
	return max(1, int64(retention/time.Minute))
}

// loggerConfigEntries describes the broker's one logger (KIP-412).
func (s *Server) loggerConfigEntries(ctx context.Context) []configEntry {
	level := slog.LevelError
	for _, lower := range []slog.Level{slog.LevelWarn, slog.LevelInfo, slog.LevelDebug} {
		if s.Logger.Enabled(ctx, lower) {
			level = lower
		}
	}
	root := newConfigEntry("root", topic.String, level.String(), kmsg.ConfigSourceDynamicBrokerLoggerConfig)
	root.ReadOnly, root.ConfigSynonyms = true, nil
	return []configEntry{root}
}

// checkBrokerEdits refuses to change a broker. Removing an override succeeds,
// since there are none: kafka-reassign-partitions ends by removing its throttles.
func checkBrokerEdits(edits []configEdit) error {
	for _, e := range edits {
		if e.Op != kmsg.IncrementalAlterConfigOpDelete {
			return refusef(kerr.InvalidRequest, "%.100q cannot be altered: a broker takes its settings from penstock serve, and a topic has configs of its own", e.Name)
		}
	}
	return nil
}
