package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (r *run) group(consumer int) string { return fmt.Sprintf("%s-%d", r.topic, consumer) }

// joinGroups returns once each group's member has its partitions, which a broker puts off for some seconds.
func (r *run) joinGroups(ctx context.Context) error {
	assigned := make(chan struct{}, len(r.read))
	for consumer := range r.read {
		tell := sync.OnceFunc(func() { assigned <- struct{}{} })
		member, err := r.newConsumer(
			kgo.ConsumerGroup(r.group(consumer)),
			kgo.ConsumeTopics(r.topic),
			kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
			kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { tell() }),
		)
		if err != nil {
			return err
		}
		r.members = append(r.members, member)
	}
	ctx, cancel := context.WithTimeout(ctx, stallLimit)
	defer cancel()
	for range r.members {
		select {
		case <-assigned:
		case <-ctx.Done():
			return fmt.Errorf("join groups named like %s: %w", r.group(0), context.Cause(ctx))
		}
	}
	return nil
}

func (r *run) deleteGroups(ctx context.Context, admin *kadm.Client) error {
	for _, member := range r.members {
		member.Close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallLimit)
	defer cancel()
	for consumer := range r.members {
		if _, err := admin.DeleteGroup(ctx, r.group(consumer)); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("groups named like %s are left behind, so delete them yourself: %w", r.group(consumer), err)
		}
	}
	return nil
}
