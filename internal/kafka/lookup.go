package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// lookup is a topic that a request names, for each of its partitions to ask about.
type lookup struct {
	topics    *topic.Registry
	topic     *topic.Topic
	err       error
	refreshed bool
}

// lookUp holds the client to its request's rule first, so a denial says nothing of whether the topic exists.
func (s *Server) lookUp(ctx context.Context, name string) lookup {
	if err := may(ctx).topic(name); err != nil {
		return lookup{err: err}
	}
	t, err := s.Topics.Get(ctx, name)
	return lookup{topics: s.Topics, topic: t, err: err}
}

func (s *Server) lookUpID(ctx context.Context, id topic.ID) lookup {
	t, err := s.Topics.GetByID(ctx, id)
	if errors.Is(err, topic.ErrUnknown) {
		err = kerr.UnknownTopicID
	} else if err == nil {
		err = may(ctx).topicByID(t.Name)
	}
	return lookup{topics: s.Topics, topic: t, err: err}
}

// with returns the topic if it has a partition. Only the catalog may say that it does not.
func (l *lookup) with(ctx context.Context, index int32) (*topic.Topic, error) {
	if l.err == nil && !l.topic.HasPartition(index) && !l.refreshed {
		if l.refreshed, l.err = true, l.topics.Refresh(ctx); l.err == nil {
			l.topic, l.err = l.topics.GetByID(ctx, l.topic.ID)
		}
	}
	if l.err == nil && !l.topic.HasPartition(index) {
		return nil, fmt.Errorf("%w: %s has no partition %d", topic.ErrUnknown, l.topic.Name, index)
	}
	return l.topic, l.err
}

func (l *lookup) partition(ctx context.Context, index int32) (log.Partition, error) {
	t, err := l.with(ctx, index)
	if err != nil {
		return log.Partition{Index: index}, err
	}
	return log.Partition{Topic: t.ID, Index: index}, nil
}
