package log

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/topic"
)

// idleCompaction is how long a partition is left alone after a pass that failed or could do nothing.
const idleCompaction = 5 * time.Second

// errOvertaken means that retention or another broker's compaction got there first.
var errOvertaken = errors.New("the partition has changed")

// compactAll makes a pass over each compacted partition that is due one.
func (l *Log) compactAll(ctx context.Context, now time.Time) (failure error) {
	l.upkeep.compacting.Lock()
	defer l.upkeep.compacting.Unlock()
	for _, t := range l.config.Topics.All() {
		if !t.Settings.Compact || !l.config.Leads(upkeepJob(t.ID)) {
			continue
		}
		for _, p := range l.partitions.of(t) {
			h, rules := p.head.Load(), t.Settings.Compaction
			if h == nil || h.bytes == 0 || now.Before(p.compactAfter) {
				continue
			}
			if d := h.dirt(); !d.due(rules, h.bytes-d.bytes, now.UnixMilli()) && h.compaction.expiredGraves(rules, now.UnixMilli()) == 0 {
				continue
			}
			done, err := l.compact(ctx, p, rules, now.UnixMilli())
			if !done {
				p.compactAfter = now.Add(idleCompaction)
			}
			if err != nil && !errors.Is(err, errOvertaken) {
				failure = errors.Join(failure, fmt.Errorf("compact partition %d of %s: %w", p.Index, t.Name, err))
			}
		}
	}
	return failure
}

// pass is one compaction of a partition: it maps the keys in the dirt, and then
// sifts the partition from its start. Each step is a commit, and sound by itself.
type pass struct {
	log       *Log
	partition *partition
	nowMs     int64
	sieve     *sieve

	to    Offset     // where sifting ends, between two extents
	after compaction // clean, appended and dirtySince once it has
}

func (l *Log) compact(ctx context.Context, p *partition, rules topic.Compaction, nowMs int64) (done bool, _ error) {
	c := &pass{log: l, partition: p, nowMs: nowMs}
	from, err := c.plan(ctx, rules)
	if err != nil || c.sieve == nil {
		return false, err
	}
	for from < c.to {
		if from, err = c.sift(ctx, from); err != nil {
			return false, err
		}
	}
	return true, l.edit(ctx, []*partition{p}, c.finish)
}

// plan fills the sieve and returns the partition's first offset, if there is enough that may be compacted.
func (c *pass) plan(ctx context.Context, rules topic.Compaction) (floor Offset, _ error) {
	defer c.log.config.Files.Pin()()
	var h *head
	var held holds
	var dirty *Slice
	err := c.log.config.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		if h, dirty, err = c.log.sliceToEnd(ctx, r, c.partition, func(h *head) Offset { return max(h.floor, h.compaction.clean) }); err == nil {
			held, err = readHolds(ctx, r, c.partition.Topic)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	limit, settled := min(h.stable(), held.limit(c.partition.Index)), c.nowMs-rules.MinLag.Milliseconds()
	cleanable, err := dirty.front(ctx, func(e extent) bool {
		return e.end <= limit && (rules.MinLag == 0 || max(e.maxTimestamp, e.appendedAt) <= settled)
	})
	all, expired := h.dirt(), h.compaction.expiredGraves(rules, c.nowMs)
	if err != nil || expired == 0 && !(dirt{cleanable.bytes, all.since}).due(rules, h.bytes-all.bytes, c.nowMs) {
		return 0, err
	}

	c.sieve = newSieve(c.log.config.CompactionKeys, expired)
	mapping := *dirty
	mapping.To, c.sieve.mapped = cleanable.end, cleanable.end
	for record, err := range mapping.Records(ctx) {
		if err != nil {
			return 0, err
		}
		if !c.sieve.note(record) {
			c.sieve.mapped = record.Offset
			break
		}
	}
	return h.floor, c.findEnd(ctx, h, dirty)
}

// findEnd works out where sifting ends, and what dirt it leaves.
func (c *pass) findEnd(ctx context.Context, h *head, dirty *Slice) error {
	c.to, c.after = c.sieve.mapped, compaction{clean: c.sieve.mapped, appended: h.appended}
	for e, err := range dirty.extents(ctx) {
		if err != nil {
			return err
		}
		if e.end <= c.sieve.mapped {
			continue
		}
		if e.base < c.sieve.mapped {
			c.to = e.end
		}
		if c.after.appended -= e.bytes; c.after.dirtySince == 0 {
			c.after.dirtySince = e.appendedAt
		}
	}
	return nil
}

func (c *pass) finish(e *edit) error {
	state := &e.head.compaction
	if e.head.version == catalog.Absent || state.clean > c.after.clean {
		return errOvertaken
	}
	state.count = max(state.count, 1)
	state.clean, state.appended, state.dirtySince = c.after.clean, c.after.appended, c.after.dirtySince
	if state.dirtySince == 0 && e.head.end > state.clean {
		state.dirtySince = c.nowMs
	}
	if state.graves <= c.sieve.expired {
		state.graves, state.gravesSince = 0, 0
		if c.sieve.keptGraves {
			state.graves, state.gravesSince = state.clean, c.nowMs
		}
	}
	e.changed = true
	return nil
}

// sliceToEnd returns a partition's head, and its slice from the offset that from picks.
func (l *Log) sliceToEnd(ctx context.Context, r catalog.Reader, p *partition, from func(*head) Offset) (*head, *Slice, error) {
	heads, err := headsOf(ctx, r, []*partition{p}, true)
	if err != nil {
		return nil, nil, err
	}
	s, err := l.slice(ctx, r, p.Partition, heads[0], Range{From: from(heads[0]), To: heads[0].end})
	return heads[0], s, err
}

// front sums up the slice's first extents, for as long as take accepts them.
func (s *Slice) front(ctx context.Context, take func(extent) bool) (summary, error) {
	taken := summary{base: s.From, end: s.From}
	for e, err := range s.extents(ctx) {
		if err != nil || !take(e) {
			return taken, err
		}
		taken.include(e.summary)
	}
	return taken, nil
}
