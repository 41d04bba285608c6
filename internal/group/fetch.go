package group

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/topic"
)

// FetchRequest asks for a group's positions.
type FetchRequest struct {
	Partitions []Partition
	All        bool // every committed one instead, sorted by topic and partition
	Stable     bool // refuse those that an open transaction may yet move (KIP-447)

	// A member of a group of type Consumer names itself, and must then be in the group.
	MemberID    string
	MemberEpoch consumer.Epoch
}

// Fetched is a position, or NoPosition if there is none or Err is set.
type Fetched struct {
	Partition
	Position
	Err error
}

// FetchOffsets reads positions from the catalog, so any broker can answer a request that names no member.
func (c *Coordinator) FetchOffsets(ctx context.Context, id string, req FetchRequest) ([]Fetched, error) {
	if req.MemberID != "" && req.MemberEpoch >= 0 {
		if err := c.admitFetch(id, req); err != nil {
			return nil, err
		}
	}
	if req.All {
		return c.fetchAll(ctx, keysOf(id), req.Stable)
	}
	return c.fetchNamed(ctx, keysOf(id), req.Partitions, req.Stable)
}

func (c *Coordinator) admitFetch(id string, req FetchRequest) error {
	err := c.with(id, refuse, func(g *liveGroup) error {
		return g.inMemory(func(_ time.Time, r *rules) error {
			if r.kind != Consumer {
				return nil
			}
			return r.consumer.AdmitMember(classic.Identity{ID: req.MemberID}, req.MemberEpoch)
		})
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (c *Coordinator) fetchNamed(ctx context.Context, k keys, partitions []Partition, stable bool) ([]Fetched, error) {
	if err := c.refreshTopics(ctx); err != nil {
		return nil, err
	}
	fetched := make([]Fetched, len(partitions))
	var wanted []string
	var places []int // of each wanted key, in fetched
	for i, p := range partitions {
		fetched[i] = Fetched{Partition: p, Position: NoPosition}
		if s, err := c.slot(ctx, p); err == nil {
			wanted, places = append(wanted, k.offset(s)), append(places, i)
		} else if errors.Is(err, ErrUnknownTopicID) {
			fetched[i].Err = err
		} else if !errors.Is(err, topic.ErrUnknown) {
			return nil, err
		}
	}
	var entries []catalog.Entry
	pending, err := c.besidePending(ctx, k, stable, func(r catalog.Reader) (err error) {
		entries, err = r.Get(ctx, wanted...)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		if pending.has(slotIn(wanted[i])) {
			fetched[places[i]].Err = ErrUnstable
		} else if entry.Exists() {
			o, err := decodeOffset(entry)
			if err != nil {
				return nil, err
			}
			fetched[places[i]].Position = o.position()
		}
	}
	return fetched, nil
}

func (c *Coordinator) fetchAll(ctx context.Context, k keys, stable bool) ([]Fetched, error) {
	var offsets []offsetEntry
	pending, err := c.besidePending(ctx, k, stable, func(r catalog.Reader) (err error) {
		offsets, err = readOffsets(ctx, r, k)
		return err
	})
	if err != nil {
		return nil, err
	}
	names, err := c.topicNames(ctx, offsets)
	if err != nil {
		return nil, err
	}
	fetched := make([]Fetched, 0, len(offsets))
	for _, o := range offsets {
		name, exists := names[o.topic]
		if !exists {
			continue
		}
		f := Fetched{Partition: Partition{Topic: name, Index: o.partition, TopicID: o.topic}, Position: o.position()}
		if pending.has(slotIn(o.key)) {
			f.Position, f.Err = NoPosition, ErrUnstable
		}
		fetched = append(fetched, f)
	}
	slices.SortStableFunc(fetched, func(a, b Fetched) int { return strings.Compare(a.Topic, b.Topic) })
	return fetched, nil
}

// besidePending calls read and, if they are wanted, returns the pending offsets of the same moment.
func (c *Coordinator) besidePending(ctx context.Context, k keys, wanted bool, read func(catalog.Reader) error) (pending pendingOffsets, err error) {
	if !wanted {
		return nil, retryable(read(c.config.Catalog))
	}
	err = c.config.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		if pending, err = readPending(ctx, r, k); err != nil {
			return err
		}
		return read(r)
	})
	return pending, retryable(err)
}

// topicNames returns the names of the offsets' topics. One without a name has been deleted.
func (c *Coordinator) topicNames(ctx context.Context, offsets []offsetEntry) (map[topic.ID]string, error) {
	if err := c.refreshTopics(ctx); err != nil {
		return nil, err
	}
	names := map[topic.ID]string{}
	for i, o := range offsets {
		if i > 0 && o.topic == offsets[i-1].topic {
			continue
		}
		if t, err := c.config.Topics.GetByID(ctx, o.topic); err == nil {
			names[t.ID] = t.Name
		} else if !errors.Is(err, topic.ErrUnknown) {
			return nil, retryable(err)
		}
	}
	return names, nil
}
