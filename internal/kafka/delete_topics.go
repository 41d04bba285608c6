package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/topic"
)

// deleteTopics serves DeleteTopics v0-6. From v6 a topic may be named by its id
// (KIP-516). The name is free when the reply is sent, and the bytes go later.
func (s *Server) deleteTopics(ctx context.Context, req *kmsg.DeleteTopicsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DeleteTopicsResponse)
	asked := req.Topics
	for _, name := range req.TopicNames {
		asked = append(asked, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	// All are found before any is deleted, since a name and an id may mean the same topic.
	errs := make([]error, len(asked))
	mentions := map[topic.ID]int{}
	for i, a := range asked {
		result := kmsg.DeleteTopicsResponseTopic{Topic: a.Topic, TopicID: a.TopicID}
		var t *topic.Topic
		if t, errs[i] = s.topicToDelete(ctx, a); errs[i] == nil {
			result.Topic, result.TopicID = &t.Name, t.ID
			mentions[t.ID]++
		}
		resp.Topics = append(resp.Topics, result)
	}
	for i, err := range errs {
		result := &resp.Topics[i]
		if err == nil {
			if err = errRepeated; mentions[result.TopicID] == 1 {
				err = s.Topics.Delete(ctx, result.TopicID)
			}
		}
		if err == nil {
			may(ctx).changed("deleted a topic", "topic", *result.Topic)
		}
		result.ErrorCode, result.ErrorMessage = wireCode(err), wireMessage(err)
		if asked[i].Topic == nil && errors.Is(err, topic.ErrUnknown) {
			result.ErrorCode = kerr.UnknownTopicID.Code
		}
	}
	return resp
}

func (s *Server) topicToDelete(ctx context.Context, asked kmsg.DeleteTopicsRequestTopic) (*topic.Topic, error) {
	byName, byID := asked.Topic != nil, asked.TopicID != topic.ID{}
	switch {
	case byName == byID:
		return nil, refusef(kerr.InvalidRequest, "give either a topic's name or its id")
	case byName:
		if err := may(ctx).deleteTopic(*asked.Topic); err != nil {
			return nil, err
		}
		return s.freshTopic(ctx, *asked.Topic)
	}
	t, err := s.Topics.GetByID(ctx, asked.TopicID)
	if err == nil && may(ctx).deleteTopic(t.Name) != nil {
		return nil, kerr.TopicAuthorizationFailed // which does not give the name away
	}
	return t, err
}
