package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestDeleteTopicsByName(t *testing.T) {
	b := startBroker(t)
	conn := b.dial()
	b.Env.Topic("twice", 1)
	upToVersion(t, 6, func(t *testing.T, version int16, name string) {
		b.Env.Topic(name, 1)
		req := &kmsg.DeleteTopicsRequest{Version: version, TopicNames: []string{"twice", name, "absent", "twice"}}
		for _, name := range req.TopicNames {
			req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
		}
		results := call[*kmsg.DeleteTopicsResponse](conn, req).Topics
		for i, want := range []error{kerr.InvalidRequest, nil, kerr.UnknownTopicOrPartition, kerr.InvalidRequest} {
			check.Equal(t, "name", *results[i].Topic, req.TopicNames[i])
			hasCode(t, req.TopicNames[i], results[i].ErrorCode, want)
		}
		check.Equal(t, "topics left", len(b.Env.Topics.All()), 1)
	})
}

func TestDeleteTopicsByID(t *testing.T) {
	type asked = kmsg.DeleteTopicsRequestTopic
	b := startBroker(t)
	conn := b.dial()
	id := b.Env.Topic("t", 1).ID
	remove := func(topics ...asked) kmsg.DeleteTopicsResponseTopic {
		return call[*kmsg.DeleteTopicsResponse](conn, &kmsg.DeleteTopicsRequest{Version: 6, Topics: topics}).Topics[0]
	}
	hasCode(t, "neither name nor id", remove(asked{}).ErrorCode, kerr.InvalidRequest)
	hasCode(t, "both", remove(asked{Topic: new("t"), TopicID: id}).ErrorCode, kerr.InvalidRequest)
	hasCode(t, "once by each", remove(asked{TopicID: id}, asked{Topic: new("t")}).ErrorCode, kerr.InvalidRequest)
	check.Same(t, "by id", remove(asked{TopicID: id}), kmsg.DeleteTopicsResponseTopic{Topic: new("t"), TopicID: id})
	hasCode(t, "again", remove(asked{TopicID: id}).ErrorCode, kerr.UnknownTopicID)
	_, err := b.Env.Topics.Get(t.Context(), "t")
	check.Is(t, err, topic.ErrUnknown)
}
