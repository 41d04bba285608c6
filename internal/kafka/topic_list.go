package kafka

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/topic"
)

// topicList is every topic as the catalog had it when a request arrived, so that
// an operator sees through one broker what was just changed through another.
type topicList struct {
	all []*topic.Topic // by name; from the cache if err is set
	err error
}

func (s *Server) currentTopics(ctx context.Context) topicList {
	err := s.Topics.Refresh(ctx)
	return topicList{s.Topics.All(), err}
}

func (l topicList) named(name string) (*topic.Topic, error) {
	if l.err != nil {
		return nil, l.err
	}
	if i, found := slices.BinarySearchFunc(l.all, name, func(t *topic.Topic, name string) int { return strings.Compare(t.Name, name) }); found {
		return l.all[i], nil
	}
	if err := topic.CheckName(name); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w %q", topic.ErrUnknown, name)
}

func (l topicList) withPartition(name string, index int32) (*topic.Topic, error) {
	t, err := l.named(name)
	if l.err == nil && (err != nil || !t.HasPartition(index)) {
		return nil, errNoSuchPartition
	}
	return t, err
}

var errNoSuchPartition = fmt.Errorf("%w or partition", topic.ErrUnknown)
