package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/topic"
)

// maxMetadataBytes is Kafka's default for offset.metadata.max.bytes.
const maxMetadataBytes = 4096

// Partition names a partition as clients do. Offsets are stored under the
// topic's id, so a later topic of the same name has none.
type Partition struct {
	Topic   string
	Index   int32
	TopicID topic.ID // if it is set, Topic is not looked at
}

// Position is what a client commits for a partition. The broker interprets none of it.
type Position struct {
	Offset      int64
	LeaderEpoch int32
	Metadata    string
}

// NoPosition stands for an offset that was never committed.
var NoPosition = Position{Offset: -1, LeaderEpoch: -1}

// Committed is a group's position in a partition.
type Committed struct {
	Partition
	Position
}

// Commit is one partition's part of a CommitRequest.
type Commit struct {
	Committed
	// Old clients may set these, in Unix milliseconds. Zero means now, and the broker's retention.
	AtMillis, ExpiresMillis int64
}

// CommitRequest stores offsets. From outside the group, its generation is negative.
// In a group of type Consumer, the generation is the member's epoch.
type CommitRequest struct {
	classic.Identity
	Generation classic.Generation
	Offsets    []Commit
}

// CommitOffsets returns an error or nil for each offset. Those with nil are
// durable, and were written together.
func (c *Coordinator) CommitOffsets(ctx context.Context, id string, req CommitRequest) []error {
	return c.writeOffsets(ctx, keysOf(id).offsets(), req.Offsets, func(b *catalog.Batch) error {
		return c.asCommitter(id, req.Generation, func(g *liveGroup) error {
			err := g.inMemory(func(now time.Time, r *rules) error {
				return r.admitCommit(now, req)
			})
			if err == nil {
				_, err = g.commit(b)
			}
			return err
		})
	})
}

// writeOffsets calls write with a batch that puts the valid offsets under prefix, if any are valid.
func (c *Coordinator) writeOffsets(ctx context.Context, prefix string, offsets []Commit, write func(*catalog.Batch) error) []error {
	if err := c.refreshTopics(ctx); err != nil {
		return slices.Repeat([]error{err}, len(offsets))
	}
	errs := make([]error, len(offsets))
	now := time.Now()
	var b catalog.Batch
	for i, commit := range offsets {
		s, err := c.slot(ctx, commit.Partition)
		if err == nil && len(commit.Metadata) > maxMetadataBytes {
			err = ErrMetadataTooLarge
		}
		if errs[i] = err; err == nil {
			b.Put(prefix+string(s), codec.Marshal(format, commit.stored(now)))
		}
	}
	if b.Empty() {
		return errs
	}
	err := write(&b)
	for i := range errs {
		if errs[i] == nil {
			errs[i] = err
		}
	}
	return errs
}

func (c Commit) stored(now time.Time) storedOffset {
	if c.AtMillis == 0 {
		c.AtMillis = now.UnixMilli()
	}
	return storedOffset{
		Offset:          c.Offset,
		LeaderEpoch:     c.LeaderEpoch,
		Metadata:        []byte(c.Metadata),
		CommittedMillis: c.AtMillis,
		ExpiresMillis:   c.ExpiresMillis,
	}
}

// asCommitter calls commit with a share of the group's turn. A commit from outside creates the group.
func (c *Coordinator) asCommitter(id string, generation classic.Generation, commit func(*liveGroup) error) error {
	absent := refuse
	if generation < 0 {
		absent = create
	}
	err := c.with(id, absent, func(g *liveGroup) error {
		g.turn.RLock()
		defer g.turn.RUnlock()
		return commit(g)
	})
	if errors.Is(err, ErrNotFound) {
		return classic.ErrIllegalGeneration
	}
	return err
}

// DeleteOffsets forgets positions in topics that no member reads. Unless it
// fails as a whole, it returns an error or nil for each partition.
func (c *Coordinator) DeleteOffsets(ctx context.Context, id string, partitions []Partition) ([]error, error) {
	if id == "" {
		return nil, ErrInvalidID
	}
	if err := c.refreshTopics(ctx); err != nil {
		return nil, err
	}
	errs := make([]error, len(partitions))
	return errs, c.with(id, refuse, func(g *liveGroup) error {
		g.turn.Lock()
		defer g.turn.Unlock()
		var usage classic.Usage
		err := g.inMemory(func(_ time.Time, r *rules) error {
			usage = r.usage()
			return usage.AdmitDelete()
		})
		if err != nil {
			return err
		}
		pending, err := readPending(ctx, c.config.Catalog, g.keys)
		if err != nil {
			return err
		}
		var b catalog.Batch
		for i, p := range partitions {
			s, err := c.slot(ctx, p)
			if err == nil && usage.Subscribed(p.Topic) {
				err = classic.ErrSubscribed
			}
			if errs[i] = err; err == nil {
				pending.delete(&b, g.keys, s)
			}
		}
		if !b.Empty() {
			_, err = g.commit(&b)
		}
		return err
	})
}

// refreshTopics comes before names are turned into ids: another broker may
// have grown a topic, or deleted it and made a new one of the same name.
func (c *Coordinator) refreshTopics(ctx context.Context) error {
	return retryable(c.config.Topics.Refresh(ctx))
}

func (c *Coordinator) slot(ctx context.Context, p Partition) (slot, error) {
	t, err := c.topicOf(ctx, p)
	if err != nil {
		return "", retryable(err)
	}
	if p.Index < 0 || p.Index >= t.Partitions {
		return "", fmt.Errorf("%w: %q has no partition %d", topic.ErrUnknown, t.Name, p.Index)
	}
	return slotOf(t.ID, p.Index), nil
}

func (c *Coordinator) topicOf(ctx context.Context, p Partition) (*topic.Topic, error) {
	if p.TopicID == (topic.ID{}) {
		return c.config.Topics.Get(ctx, p.Topic)
	}
	t, err := c.config.Topics.GetByID(ctx, p.TopicID)
	if errors.Is(err, topic.ErrUnknown) {
		return nil, ErrUnknownTopicID
	}
	return t, err
}
