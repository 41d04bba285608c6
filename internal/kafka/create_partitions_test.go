package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestCreatePartitions(t *testing.T) {
	type asked = kmsg.CreatePartitionsRequestTopic
	b := startBroker(t)
	conn := b.dial()
	one := []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: []int32{brokerID(conn)}}}
	elsewhere := []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: []int32{77}}}
	upToVersion(t, 3, func(t *testing.T, version int16, name string) {
		b.Env.Topic(name, 2)
		for _, tc := range []struct {
			name         string
			topics       []asked
			validateOnly bool
			want         error
			partitions   int32
		}{
			{"an unknown topic", []asked{{Topic: "absent", Count: 3}}, false, kerr.UnknownTopicOrPartition, 2},
			{"as many as now", []asked{{Topic: name, Count: 2}}, false, kerr.InvalidPartitions, 2},
			{"fewer, with an assignment", []asked{{Topic: name, Count: 1, Assignment: one}}, false, kerr.InvalidPartitions, 2},
			{"a topic named twice", []asked{{Topic: name, Count: 3}, {Topic: name, Count: 4}}, false, kerr.InvalidRequest, 2},
			{"too short an assignment", []asked{{Topic: name, Count: 4, Assignment: one}}, false, kerr.InvalidReplicaAssignment, 2},
			{"an unknown broker", []asked{{Topic: name, Count: 3, Assignment: elsewhere}}, false, kerr.InvalidReplicaAssignment, 2},
			{"only validating", []asked{{Topic: name, Count: 3}}, true, nil, 2},
			{"with an assignment", []asked{{Topic: name, Count: 3, Assignment: one}}, false, nil, 3},
			{"without one", []asked{{Topic: name, Count: 8}}, false, nil, 8},
		} {
			resp := call[*kmsg.CreatePartitionsResponse](conn, &kmsg.CreatePartitionsRequest{Version: version, Topics: tc.topics, ValidateOnly: tc.validateOnly})
			hasCode(t, tc.name, resp.Topics[0].ErrorCode, tc.want)
			check.Equal(t, "partitions after "+tc.name, check.Must(b.Env.Topics.Get(t.Context(), name)).Partitions, tc.partitions)
		}
	})
}
