package trigger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/follow"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// saveInterval is how much of a lane's work is done again after a crash, or by a second broker.
	saveInterval = 200 * time.Millisecond
	// idleWait is how soon a lane notices a new partition.
	idleWait   = 2 * time.Second
	readEvents = 1000
	// requestBytes ends a batch early.
	requestBytes = 1 << 20
)

// lane delivers some of a trigger's partitions.
type lane struct {
	triggers *Triggers
	record
	number int

	source *topic.Topic
	progress
	version catalog.Version
	saved   time.Time
	unsaved bool
}

// run returns when something stops the lane. It then starts afresh from the catalog.
func (l *lane) run(ctx context.Context) {
	t := l.triggers
	var err error
	if l.version, err = catalog.Read(ctx, t.Catalog, l.laneKey(l.number), format, &l.progress); err == nil && l.version != catalog.Absent {
		err = l.follow(ctx)
	}
	if err == nil || errors.Is(err, catalog.ErrConflict) || errors.Is(err, topic.ErrUnknown) && l.source == nil {
		return
	}
	if ctx.Err() == nil && l.Failure != err.Error() {
		t.Logger.Warn("a trigger cannot deliver; will try again", "trigger", l.Name, "error", err)
		l.Failure, l.unsaved = err.Error(), true
	}
	lastWords, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewInterval)
	defer cancel()
	_ = l.save(lastWords) // without it some events are delivered again
}

func (l *lane) follow(ctx context.Context) (err error) {
	t := l.triggers
	if err := t.Allowed.Check(l.URL); err != nil {
		return err
	}
	cursor := follow.Cursor{Log: t.Ingest.Log, Topic: l.TopicID, Next: maps.Clone(l.Next), Expired: l.Expired}
	for ctx.Err() == nil {
		if l.source, err = t.Topics.GetByID(ctx, l.TopicID); err != nil {
			return err
		}
		for partition := int32(l.number); partition < l.source.Partitions; partition += int32(l.Lanes) {
			if _, known := cursor.Next[partition]; !known {
				cursor.Next[partition] = 0
			}
		}
		if len(cursor.Next) == 0 {
			periodic.Sleep(ctx, idleWait)
		} else if err := l.round(ctx, &cursor); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *lane) round(ctx context.Context, cursor *follow.Cursor) error {
	wait := idleWait
	if l.unsaved {
		wait = saveInterval
	}
	events, err := cursor.Read(ctx, max(readEvents, l.Batch), wait)
	for err == nil && len(events) > 0 {
		count := l.nextRequest(events)
		if err, events = l.deliver(ctx, events[:count]), events[count:]; err == nil {
			err = l.saveIfDue(ctx)
		}
	}
	if err != nil {
		return err
	}
	if cursor.Expired > l.Expired {
		l.triggers.Logger.Warn("events left their topic before a trigger delivered them", "trigger", l.Name, "offsets", cursor.Expired-l.Expired)
	}
	l.unsaved = l.unsaved || l.Failure != "" || !maps.Equal(l.Next, cursor.Next)
	l.Next, l.Expired, l.Failure = maps.Clone(cursor.Next), cursor.Expired, ""
	return l.saveIfDue(ctx)
}

// nextRequest returns how many of the events go in one. They are of one partition.
func (l *lane) nextRequest(events []follow.Event) int {
	count, bytes := 1, len(events[0].Value)
	for ; count < min(l.Batch, len(events)) && events[count].Partition == events[0].Partition; count++ {
		if bytes += len(events[count].Value); bytes > requestBytes {
			break
		}
	}
	return count
}

// deliver returns nil once the events have been accepted, or are among the dead letters.
func (l *lane) deliver(ctx context.Context, events []follow.Event) error {
	request, err := l.newRequest(events)
	for attempt := 1; err == nil; attempt++ {
		failure := l.post(ctx, request)
		switch {
		case failure == nil:
			l.progress, l.unsaved = l.past(events), true
			l.Delivered += int64(len(events))
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case attempt == l.Attempts || l.Attempts != Forever && errors.Is(failure, errRejected):
			return l.giveUp(ctx, events, fmt.Sprintf("attempt %d: %v", attempt, failure))
		}
		l.Failure, l.unsaved = fmt.Sprintf("partition %d, offset %d, attempt %d: %v", events[0].Partition, events[0].Offset, attempt, failure), true
		if err = l.save(ctx); err == nil && !periodic.Sleep(ctx, periodic.Backoff(l.Backoff, maxBackoff, attempt)) {
			err = ctx.Err()
		}
	}
	return err
}

// past returns the progress that follows some events.
func (l *lane) past(events []follow.Event) progress {
	next, last := progress{Next: maps.Clone(l.Next), Counts: l.Counts}, events[len(events)-1]
	next.Next[last.Partition] = last.Offset + 1
	return next
}

func (l *lane) giveUp(ctx context.Context, events []follow.Event, reason string) error {
	t := l.triggers
	to, err := t.deadLetterTopic(ctx, l.record)
	if err != nil {
		return fmt.Errorf("find the dead-letter topic: %w", err)
	}
	letters := make([]ingest.Message, len(events))
	for i, e := range events {
		letters[i] = ingest.Message{Topic: to, Partition: e.Partition % to.Partitions, Record: e.Record}
		letters[i].Timestamp = time.Now().UnixMilli()
		letters[i].AddHeaders("penstock.trigger", l.Name, "penstock.topic", l.Topic, "penstock.partition", fmt.Sprint(e.Partition),
			"penstock.offset", fmt.Sprint(e.Offset), "penstock.timestamp", fmt.Sprint(e.Timestamp), "penstock.reason", reason)
	}
	next := l.past(events)
	next.DeadLettered += int64(len(events))
	record := l.batchOf(next)
	if err := t.Ingest.Send(ctx, letters, record); err != nil {
		return fmt.Errorf("write to the dead-letter topic %s: %w", to.Name, err)
	}
	// An append does not tell the version that it gave. If another broker has written since, the lane is that one's.
	saved, err := catalog.GetOne(ctx, t.Catalog, l.laneKey(l.number))
	if err == nil && !slices.Equal(saved.Value, record.Writes[0].Value) {
		return catalog.ErrConflict
	} else if err == nil {
		l.progress, l.version, l.unsaved = next, saved.Version, false
	}
	return err
}

func (l *lane) batchOf(p progress) *catalog.Batch {
	b := new(catalog.Batch)
	b.Check(l.laneKey(l.number), l.version)
	b.Put(l.laneKey(l.number), codec.Marshal(format, p))
	return b
}

func (l *lane) saveIfDue(ctx context.Context) error {
	if time.Since(l.saved) < saveInterval {
		return nil
	}
	return l.save(ctx)
}

func (l *lane) save(ctx context.Context) error {
	if !l.unsaved || l.version == catalog.Absent {
		return nil
	}
	version, err := l.triggers.Catalog.Commit(ctx, l.batchOf(l.progress))
	if err == nil {
		l.version, l.saved, l.unsaved = version, time.Now(), false
	}
	return err
}
