package topic

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Alteration is a change to a topic's configs, made whole or not at all.
type Alteration struct {
	Edits        []Edit
	Replace      bool // first return every config to its default
	ValidateOnly bool // answer as usual, but change nothing
}

// Alter changes a topic's configs.
func (r *Registry) Alter(ctx context.Context, id ID, a Alteration) (*Topic, error) {
	return r.change(ctx, id, a.ValidateOnly, func(t *Topic) (*Topic, error) {
		configs := t.Configs
		if a.Replace {
			configs = nil
		}
		configs, err := applyEdits(configs, a.Edits)
		if err != nil {
			return nil, err
		}
		return t.withConfigs(configs)
	})
}

// Growth is a rise in a topic's partition count.
type Growth struct {
	Partitions   int32 // the new total
	ValidateOnly bool  // answer as usual, but change nothing
}

// Grow adds partitions to a topic.
func (r *Registry) Grow(ctx context.Context, id ID, g Growth) (*Topic, error) {
	return r.change(ctx, id, g.ValidateOnly, func(t *Topic) (*Topic, error) {
		if g.Partitions <= t.Partitions {
			return nil, fmt.Errorf("%w: %q already has %d partitions, so %d would add none",
				ErrInvalidPartitions, t.Name, t.Partitions, g.Partitions)
		}
		grown := *t
		grown.Partitions = g.Partitions
		return &grown, checkPartitions(g.Partitions)
	})
}

// Delete removes a topic and frees its name at once. Deleted lists it until
// its log is purged.
func (r *Registry) Delete(ctx context.Context, id ID) error {
	_, err := r.change(ctx, id, false, func(*Topic) (*Topic, error) { return nil, nil })
	return err
}

// change commits what rule makes of an existing topic.
func (r *Registry) change(ctx context.Context, id ID, validateOnly bool, rule func(*Topic) (*Topic, error)) (*Topic, error) {
	return r.commit(ctx, validateOnly, func(reader catalog.Reader) (before, after *Topic, err error) {
		if before, err = Read(ctx, reader, id); err == nil {
			after, err = rule(before)
		}
		return before, after, err
	})
}
