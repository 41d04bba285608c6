package topic

import (
	"cmp"
	"context"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// An Observer adds its own checks and writes to the catalog batch that creates
// (before is nil), changes or deletes (after is nil) a topic, or refuses the
// change with an error. It may run more than once, and for a batch that is
// never committed. The version of after is not yet known.
type Observer func(ctx context.Context, r catalog.Reader, before, after *Topic, b *catalog.Batch) error

// Observe shows every later change made through this registry to o.
func (r *Registry) Observe(o Observer) {
	r.changing.Lock()
	defer r.changing.Unlock()
	r.observers = append(r.observers, o)
}

// A transition reads one topic as it is and says what it becomes. Nil is no topic.
type transition func(catalog.Reader) (before, after *Topic, err error)

// commit applies a transition, or only tries it, and returns what the topic
// became. After catalog.ErrUnavailable the change may have been made.
func (r *Registry) commit(ctx context.Context, validateOnly bool, next transition) (*Topic, error) {
	r.changing.Lock()
	defer r.changing.Unlock()

	var result *Topic
	decide := func(reader catalog.Reader, b *catalog.Batch) (err error) {
		result, err = r.stage(ctx, reader, next, b)
		return err
	}
	if validateOnly {
		err := decide(r.catalog, &catalog.Batch{})
		return result, err
	}
	version, err := catalog.Update(ctx, r.catalog, []string{generationKey}, decide)
	// A refusal may rest on another broker's change, and a failure may hide ours.
	if err := cmp.Or(err, r.Refresh(ctx)); err != nil {
		return nil, err
	}
	if result != nil {
		result.Version = version
	}
	return result, nil
}

// stage fills b with a transition. The generation is read first, so checking
// it covers everything that the transition reads of topics.
func (r *Registry) stage(ctx context.Context, reader catalog.Reader, next transition, b *catalog.Batch) (*Topic, error) {
	now, version, err := readGeneration(ctx, reader)
	if err != nil {
		return nil, err
	}
	before, after, err := next(reader)
	if err != nil {
		return nil, err
	}
	b.Check(generationKey, version)
	journal(b, now+1, cmp.Or(before, after).ID)
	write(b, before, after)
	for _, observe := range r.observers {
		if err := observe(ctx, reader, before, after, b); err != nil {
			return nil, err
		}
	}
	return after, nil
}

func write(b *catalog.Batch, before, after *Topic) {
	if after == nil {
		b.Delete(Key(before.ID))
		b.Delete(nameKey(before.Name))
		b.Put(deletedKey(before.ID), codec.Marshal(format, before.ID))
		return
	}
	if before == nil {
		b.Put(nameKey(after.Name), codec.Marshal(format, after.Name))
	}
	b.Put(Key(after.ID), encode(after))
}
