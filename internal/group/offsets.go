package group

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	Topic string
	Index int32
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
type CommitRequest struct {
	classic.Identity
	Generation classic.Generation
	Offsets    []Commit
}

// CommitOffsets returns an error or nil for each offset. Those with nil are
// durable, and were written together.
func (c *Coordinator) CommitOffsets(ctx context.Context, id string, req CommitRequest) []error {
	if err := c.refreshTopics(ctx); err != nil {
		return slices.Repeat([]error{err}, len(req.Offsets))
	}
	errs := make([]error, len(req.Offsets))
	k, now := keysOf(id), time.Now()
	var b catalog.Batch
	for i, commit := range req.Offsets {
		key, err := c.offsetKey(ctx, k, commit.Partition)
		if err == nil && len(commit.Metadata) > maxMetadataBytes {
			err = ErrMetadataTooLarge
		}
		if errs[i] = err; err == nil {
			b.Put(key, codec.Marshal(format, commit.stored(now)))
		}
	}
	if b.Empty() {
		return errs
	}
	err := c.commitAs(id, req.Identity, req.Generation, &b)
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

// commitAs applies b if who may commit offsets. A commit from outside creates the group.
func (c *Coordinator) commitAs(id string, who classic.Identity, generation classic.Generation, b *catalog.Batch) error {
	absent := refuse
	if generation < 0 {
		absent = create
	}
	err := c.with(id, absent, func(g *liveGroup) error {
		g.turn.RLock()
		defer g.turn.RUnlock()
		err := g.inMemory(func(now time.Time, rules *classic.Group) error {
			return rules.AdmitCommit(now, who, generation)
		})
		if err == nil {
			_, err = g.commit(b)
		}
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return classic.ErrIllegalGeneration
	}
	return err
}

// FetchOffsets returns a position for each partition, NoPosition for one that
// is unknown. It reads the catalog, so any broker can answer.
func (c *Coordinator) FetchOffsets(ctx context.Context, id string, partitions []Partition) ([]Committed, error) {
	if err := c.refreshTopics(ctx); err != nil {
		return nil, err
	}
	committed := make([]Committed, len(partitions))
	k := keysOf(id)
	var wanted []string
	var places []int // of each wanted key, in committed
	for i, p := range partitions {
		committed[i] = Committed{p, NoPosition}
		if key, err := c.offsetKey(ctx, k, p); err == nil {
			wanted, places = append(wanted, key), append(places, i)
		} else if !errors.Is(err, topic.ErrUnknown) {
			return nil, err
		}
	}
	entries, err := c.config.Catalog.Get(ctx, wanted...)
	if err != nil {
		return nil, retryable(err)
	}
	for i, entry := range entries {
		if !entry.Exists() {
			continue
		}
		o, err := decodeOffset(entry)
		if err != nil {
			return nil, err
		}
		committed[places[i]].Position = o.position()
	}
	return committed, nil
}

// FetchAllOffsets returns every position of a group, sorted by topic and
// partition. It reads the catalog, so any broker can answer.
func (c *Coordinator) FetchAllOffsets(ctx context.Context, id string) ([]Committed, error) {
	offsets, names, err := c.namedOffsets(ctx, keysOf(id))
	if err != nil {
		return nil, err
	}
	committed := make([]Committed, 0, len(offsets))
	for _, o := range offsets {
		if name, exists := names[o.topic]; exists {
			committed = append(committed, Committed{Partition{name, o.partition}, o.position()})
		}
	}
	slices.SortStableFunc(committed, func(a, b Committed) int { return strings.Compare(a.Topic, b.Topic) })
	return committed, nil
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
		err := g.inMemory(func(_ time.Time, rules *classic.Group) error {
			usage = rules.Usage()
			return usage.AdmitDelete()
		})
		if err != nil {
			return err
		}
		var b catalog.Batch
		for i, p := range partitions {
			key, err := c.offsetKey(ctx, g.keys, p)
			if err == nil && usage.Subscribed(p.Topic) {
				err = classic.ErrSubscribed
			}
			if errs[i] = err; err == nil {
				b.Delete(key)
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

func (c *Coordinator) offsetKey(ctx context.Context, k keys, p Partition) (string, error) {
	t, err := c.config.Topics.Get(ctx, p.Topic)
	if err != nil {
		return "", retryable(err)
	}
	if p.Index < 0 || p.Index >= t.Partitions {
		return "", fmt.Errorf("%w: %q has no partition %d", topic.ErrUnknown, p.Topic, p.Index)
	}
	return k.offset(t.ID, p.Index), nil
}

// namedOffsets returns a group's offsets and the names of their topics. A
// topic without a name has been deleted.
func (c *Coordinator) namedOffsets(ctx context.Context, k keys) ([]offsetEntry, map[topic.ID]string, error) {
	offsets, err := readOffsets(ctx, c.config.Catalog, k)
	if err != nil {
		return nil, nil, err
	}
	if err := c.refreshTopics(ctx); err != nil {
		return nil, nil, err
	}
	names := map[topic.ID]string{}
	for i, o := range offsets {
		if i > 0 && o.topic == offsets[i-1].topic {
			continue
		}
		if t, err := c.config.Topics.GetByID(ctx, o.topic); err == nil {
			names[t.ID] = t.Name
		} else if !errors.Is(err, topic.ErrUnknown) {
			return nil, nil, retryable(err)
		}
	}
	return offsets, names, nil
}
