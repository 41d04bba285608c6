package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

// DefaultTiming has Kafka's defaults for group.consumer.heartbeat.interval.ms
// and group.consumer.session.timeout.ms.
var DefaultTiming = consumer.Timing{HeartbeatInterval: 5 * time.Second, SessionTimeout: 45 * time.Second}

// topicsLifetime is how long heartbeats go by one look at the cluster's topics.
const topicsLifetime = time.Second

// ConsumerHeartbeat joins, keeps or removes a member of a group of type
// Consumer. It writes only if something has changed, and heartbeats that come
// during one write share the next.
func (c *Coordinator) ConsumerHeartbeat(ctx context.Context, id string, req consumer.Request) (result consumer.Result, err error) {
	if err := req.Validate(); err != nil {
		return result, err
	}
	absent := refuse
	if req.Epoch == consumer.Joining {
		absent = create
	}
	// A new member may well have just created its topic, through another broker.
	if req.Epoch == consumer.Joining || c.topics.age() >= topicsLifetime {
		started := time.Now()
		if err := c.refreshTopics(ctx); err != nil {
			return result, err
		}
		c.topics.update(started, c.config.Topics)
	}
	err = c.asMember(id, absent, func(g *liveGroup) error {
		var refusal error
		err := g.durably(func(now time.Time, r *rules) {
			if req.Epoch == consumer.Joining && r.classic.State() != classic.Empty {
				refusal = ErrClassicMembers
				return
			}
			result, refusal = r.consumer.Heartbeat(now, c.topics.current(), req)
			r.noteType()
		})
		if err != nil {
			return err
		}
		return refusal
	})
	return result, err
}

// topicView is the cluster's topics as groups see them. Its zero value is out of date.
type topicView struct {
	mu      sync.Mutex
	checked time.Time
	source  []*topic.Topic
	topics  *consumer.Topics
}

func (v *topicView) age() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	return time.Since(v.checked)
}

func (v *topicView) current() *consumer.Topics {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.topics
}

// update takes the topics of a registry whose refresh began at the given time.
func (v *topicView) update(refreshed time.Time, registry *topic.Registry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.checked = refreshed
	all := registry.All()
	if v.topics != nil && slices.Equal(all, v.source) {
		return
	}
	topics := make([]consumer.Topic, len(all))
	for i, t := range all {
		topics[i] = consumer.Topic{ID: t.ID, Name: t.Name, Partitions: t.Partitions}
	}
	v.source, v.topics = all, consumer.NewTopics(topics)
}
