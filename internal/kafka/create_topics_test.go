package kafka

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func createTopicsAt(conn *rawConn, version int16, topics ...kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
	return call[*kmsg.CreateTopicsResponse](conn, &kmsg.CreateTopicsRequest{Version: version, Topics: topics}).Topics
}

func brokerID(conn *rawConn) int32 {
	return call[*kmsg.DescribeClusterResponse](conn, &kmsg.DescribeClusterRequest{}).Brokers[0].NodeID
}

func TestCreateTopics(t *testing.T) {
	b := startBroker(t)
	conn := b.dial()
	upToVersion(t, 7, func(t *testing.T, version int16, name string) {
		asked := kmsg.CreateTopicsRequestTopic{
			Topic: name, NumPartitions: 4, ReplicationFactor: 3,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new("5000")}},
		}
		if version >= 1 {
			req := &kmsg.CreateTopicsRequest{Version: version, Topics: []kmsg.CreateTopicsRequestTopic{asked}, ValidateOnly: true}
			hasCode(t, "validate", call[*kmsg.CreateTopicsResponse](conn, req).Topics[0].ErrorCode, nil)
		}
		result := createTopicsAt(conn, version, asked)[0]
		hasCode(t, "create", result.ErrorCode, nil)
		created := check.Must(b.Env.Topics.Get(t.Context(), name))
		check.Equal(t, "partitions", created.Partitions, 4)
		check.Same(t, "configs", created.Configs, map[string]string{"retention.ms": "5000"})
		check.Equal(t, "the reply has the id", result.TopicID == created.ID, version >= 7)
		if version >= 5 {
			check.Equal(t, "partitions in the reply", result.NumPartitions, 4)
			check.Equal(t, "replication factor in the reply", result.ReplicationFactor, 3)
			at := slices.IndexFunc(result.Configs, func(c kmsg.CreateTopicsResponseTopicConfig) bool { return c.Name == "retention.ms" })
			check.Same(t, "config in the reply", result.Configs[at], kmsg.CreateTopicsResponseTopicConfig{Name: "retention.ms", Value: new("5000"), Source: 1})
		}
		hasCode(t, "again", createTopicsAt(conn, version, asked)[0].ErrorCode, kerr.TopicAlreadyExists)
	})
}

func TestCreateTopicsTakesItsCountsFromAnAssignment(t *testing.T) {
	conn := startBroker(t).dial()
	self := []int32{brokerID(conn)}
	result := createTopicsAt(conn, 7, kmsg.CreateTopicsRequestTopic{
		Topic: "t", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Partition: 1, Replicas: self}, {Partition: 0, Replicas: self}},
	})[0]
	hasCode(t, "create", result.ErrorCode, nil)
	check.Equal(t, "partitions", result.NumPartitions, 2)
	check.Equal(t, "replication factor", result.ReplicationFactor, 1)
}

func TestCreateTopicsRefusals(t *testing.T) {
	type asked = kmsg.CreateTopicsRequestTopic
	b := startBroker(t)
	conn := b.dial()
	self := brokerID(conn)
	config := func(name string, value *string) func(*asked) {
		return func(a *asked) { a.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: name, Value: value}} }
	}
	assign := func(partition int32, replicas ...int32) func(*asked) {
		return func(a *asked) {
			a.ReplicaAssignment = []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Partition: partition, Replicas: replicas}}
		}
	}
	for _, tc := range []struct {
		name string
		edit func(*asked)
		want error
		says string
	}{
		{"a bad name", func(a *asked) { a.Topic = "a b" }, kerr.InvalidTopicException, "a b"},
		{"no partitions", func(a *asked) { a.NumPartitions = 0 }, kerr.InvalidPartitions, "0"},
		{"too many partitions", func(a *asked) { a.NumPartitions = topic.MaxPartitions + 1 }, kerr.InvalidPartitions, "10000"},
		{"no replicas", func(a *asked) { a.ReplicationFactor = 0 }, kerr.InvalidReplicationFactor, "0"},
		{"an unknown config", config("retention.days", new("1")), kerr.InvalidConfig, "retention.days"},
		{"a bad value", config("retention.ms", new("soon")), kerr.InvalidConfig, "soon"},
		{"a null value", config("retention.ms", nil), kerr.InvalidConfig, "retention.ms"},
		{"a count beside an assignment", func(a *asked) { assign(0, self)(a); a.NumPartitions = 1 }, kerr.InvalidRequest, "-1"},
		{"a gap in an assignment", assign(1, self), kerr.InvalidReplicaAssignment, "each partition"},
		{"a negative partition", assign(-1, self), kerr.InvalidReplicaAssignment, "each partition"},
		{"an empty replica list", assign(0), kerr.InvalidReplicaAssignment, "at least one"},
		{"an unknown broker", assign(0, 77), kerr.InvalidReplicaAssignment, "77"},
		{"a broker twice", assign(0, self, self), kerr.InvalidReplicaAssignment, "twice"},
	} {
		a := asked{Topic: "t", NumPartitions: -1, ReplicationFactor: -1}
		tc.edit(&a)
		hasCode(t, tc.name+" at v0", createTopicsAt(conn, 0, a)[0].ErrorCode, tc.want)
		result := createTopicsAt(conn, 7, a)[0]
		hasCode(t, tc.name, result.ErrorCode, tc.want)
		check.Equal(t, *result.ErrorMessage+" has "+tc.says, strings.Contains(*result.ErrorMessage, tc.says), true)
	}

	twice, once := asked{Topic: "t", NumPartitions: 1, ReplicationFactor: 1}, asked{Topic: "u", NumPartitions: 1, ReplicationFactor: 1}
	results := createTopicsAt(conn, 7, twice, once, twice)
	hasCode(t, "a name given twice", results[0].ErrorCode, kerr.InvalidRequest)
	hasCode(t, "its neighbour", results[1].ErrorCode, nil)
	check.Equal(t, "topics made in all", len(b.Env.Topics.All()), 1)
}
