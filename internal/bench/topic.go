package bench

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// createTopic outlasts ctx, so that an interrupted run knows whether it has a topic to delete.
func (r *run) createTopic(ctx context.Context, admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallLimit)
	defer cancel()
	created, err := admin.CreateTopic(ctx, r.Partitions, r.ReplicationFactor, r.TopicConfigs, r.topic)
	switch {
	case err != nil && created.ErrMessage != "":
		return fmt.Errorf("create topic %s: %s", r.topic, created.ErrMessage)
	case err != nil:
		return fmt.Errorf("create topic %s: %w", r.topic, err)
	}
	return nil
}

// awaitLeaders waits until every partition answers, which on Apache Kafka comes
// some time after the topic is created.
func (r *run) awaitLeaders(ctx context.Context, admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	for {
		ends, err := admin.ListEndOffsets(ctx, r.topic)
		if err == nil && ends.Error() == nil && len(ends[r.topic]) == int(r.Partitions) {
			return nil
		}
		if err := pause(ctx, 10*pollInterval); err != nil {
			return fmt.Errorf("wait for the partitions of topic %s: %w", r.topic, err)
		}
	}
}

func (r *run) deleteTopic(ctx context.Context, admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallLimit)
	defer cancel()
	if _, err := admin.DeleteTopic(ctx, r.topic); err != nil {
		return fmt.Errorf("topic %s is left behind, so delete it yourself: %w", r.topic, err)
	}
	return nil
}
