package log

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

// maxTrimmedSpans bounds one partition's share of a commit. Upkeep comes straight back for more.
const maxTrimmedSpans = spansPerScan - 1

// trimTopic frees what retention and DeleteRecords have let go.
func (l *Log) trimTopic(ctx context.Context, t *topic.Topic, ps []*partition, now time.Time) (failure error) {
	for {
		due, err := l.dueForTrim(ctx, t, ps, now)
		if len(due) == 0 || err != nil {
			return errors.Join(failure, err)
		}
		ps = nil
		for some := range slices.Chunk(due, partitionsPerCommit) {
			freed, err := l.trim(ctx, t.ID, some, now)
			if ps = append(ps, freed...); err != nil {
				failure = fmt.Errorf("trim topic %s: %w", t.Name, err)
			}
		}
	}
}

func (l *Log) dueForTrim(ctx context.Context, t *topic.Topic, ps []*partition, now time.Time) (due []*partition, _ error) {
	heads, err := headsOf(ctx, l.config.Catalog, ps, false)
	var held holds // read only once there is something to hold
	for i, h := range heads {
		rule := retention{t.Settings, held.limit(ps[i].Index), now.UnixMilli()}
		if h.bytes == 0 || !rule.frees(h, h.oldest) {
			continue
		}
		if held.byName == nil {
			if held, err = readHolds(ctx, l.config.Catalog, t.ID); err != nil {
				return nil, err
			}
		}
		if h.oldest.end <= held.limit(ps[i].Index) {
			due = append(due, ps[i])
		}
	}
	return due, err
}

// trim makes one commit, and returns the partitions in which it freed something.
func (l *Log) trim(ctx context.Context, id topic.ID, ps []*partition, now time.Time) (freed []*partition, failure error) {
	defer l.config.Files.Pin()()
	var settings topic.Settings
	var held holds
	err := l.edit(ctx, ps, func(e *edit) (err error) {
		if e.partition == ps[0] {
			freed, failure = nil, nil
			if settings, held, err = readRetention(ctx, e.reader, e.change, id); err != nil {
				return err
			}
		}
		// One partition's damaged index must not keep the others from being trimmed.
		failure = errors.Join(failure, l.trimPartition(ctx, e, retention{settings, held.limit(e.Index), now.UnixMilli()}), e.dropFreedAborts(ctx))
		if e.changed {
			freed = append(freed, e.partition)
		}
		return nil
	})
	if errors.Is(err, topic.ErrUnknown) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return freed, failure
}

// readRetention returns what a trim rests on, and makes the change depend on it.
func readRetention(ctx context.Context, r catalog.Reader, c *files.Change, id topic.ID) (topic.Settings, holds, error) {
	t, err := topic.Read(ctx, r, id)
	if err != nil {
		return topic.Settings{}, holds{}, err
	}
	held, err := readHolds(ctx, r, id)
	c.Check(topic.Key(id), t.Version)
	c.Check(HoldKey(id), held.version)
	c.Put(topicKey(trimPrefix, id), []byte{byte(format)})
	return t.Settings, held, err
}

// trimPartition leaves the edit sound even when it fails part of the way.
func (l *Log) trimPartition(ctx context.Context, e *edit, rule retention) error {
	h, dropped := e.head, 0
	for s, err := range allSpans(ctx, e.reader, e.Partition, h, h.floor) {
		if err != nil {
			return err
		}
		if dropped == maxTrimmedSpans {
			return nil
		}
		if !rule.frees(h, s.summary) {
			return l.trimSpan(ctx, e, s, rule)
		}
		for _, u := range s.segments() {
			e.change.Release(u.file, u.bytes)
		}
		e.replace(s, span{})
		h.drop(s.summary)
		dropped++
	}
	return nil
}

// trimSpan frees the first extents of a span that cannot go whole.
func (l *Log) trimSpan(ctx context.Context, e *edit, s span, rule retention) error {
	extents, err := l.extentsFrom(ctx, s, s.base)
	if err != nil {
		return err
	}
	kept := extents
	for ; len(kept) > 0 && rule.frees(e.head, kept[0].summary); kept = kept[1:] {
		e.change.Release(kept[0].file, kept[0].bytes)
		e.head.drop(kept[0].summary)
	}
	if len(kept) == 0 {
		e.replace(s, span{})
		return nil
	}
	if e.head.oldest != kept[0].summary {
		e.head.oldest, e.changed = kept[0].summary, true
	}
	if len(kept) < len(extents) {
		rest := newSpan(kept)
		if s.folded() {
			rest = rest.foldedInto(s.block)
		}
		e.replace(s, rest)
	}
	return nil
}

// drop accounts for the loss of the partition's first stored run.
func (h *head) drop(first summary) {
	h.floor, h.start, h.bytes = first.end, max(h.start, first.end), h.bytes-first.bytes
	h.oldest = summary{} // until it is known, as a run that is due to go
}
