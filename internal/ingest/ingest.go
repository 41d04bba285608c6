// Package ingest is the one way into the log. Every door hands its batches
// here, to be validated against their topics' rules and throttled.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// Throttle slows a topic's producers to the pace of what reads it.
type Throttle interface {
	// Admit accounts for bytes on their way to a topic, and waits while there have been too many.
	Admit(ctx context.Context, t *topic.Topic, bytes int) error
}

// Inspector refuses the batches that a table of their topic would not take.
type Inspector interface {
	// Inspect returns an error that wraps batch.ErrInvalid for such a batch. Any other may pass.
	Inspect(ctx context.Context, t *topic.Topic, b batch.Batch) error
}

// Ingest is safe for concurrent use.
type Ingest struct {
	Log       *log.Log
	Files     *files.Manager
	Throttle  Throttle  // optional
	Inspector Inspector // optional
}

// Stream is one producer's appends, in order. It is for one goroutine at a time.
type Stream struct {
	ingest  *Ingest
	appends *log.Stream
	// owed is, for each partition, the first idempotent batch that was refused before it
	// reached the log. Were it a new producer's first, the log would let its second overtake it.
	owed map[log.Partition]batch.Origin
}

// NewStream starts a stream. It needs no closing.
func (in *Ingest) NewStream() *Stream {
	return &Stream{ingest: in, appends: in.Log.NewStream(), owed: map[log.Partition]batch.Origin{}}
}

// Err returns the failure after which the stream takes nothing more, if there has been one.
// Any goroutine may call it.
func (s *Stream) Err() error { return s.appends.Err() }

// Submit checks the writes, whose bytes lie in the frame, and starts appending
// those that pass. It takes over the frame, and returns once the producer may
// send more. A topic that keeps append times gives its batches the time now.
func (s *Stream) Submit(ctx context.Context, frame *log.Frame, writes []log.Write, now time.Time) *log.Append {
	s.admit(ctx, frame, writes, now)
	return s.submit(ctx, frame, writes, nil)
}

// admit gives an error to each write that breaks a rule.
func (s *Stream) admit(ctx context.Context, frame *log.Frame, writes []log.Write, now time.Time) {
	var rebuilt int
	for i := range writes {
		w := &writes[i]
		if w.Err != nil {
			continue
		}
		if w.Err = s.check(ctx, w, now.UnixMilli()); w.Err == nil {
			w.Err = s.recompress(frame, w, &rebuilt)
		}
		if w.Err != nil {
			s.ingest.Log.CountRefusal(w.Topic.ID)
		}
	}
}

func (s *Stream) submit(ctx context.Context, frame *log.Frame, writes []log.Write, carried *catalog.Batch) *log.Append {
	type share struct {
		topic *topic.Topic
		bytes int
	}
	var shares []share
	for i := range writes {
		w := &writes[i]
		if w.Err != nil {
			continue
		}
		if len(shares) == 0 || shares[len(shares)-1].topic != w.Topic {
			shares = append(shares, share{topic: w.Topic})
		}
		shares[len(shares)-1].bytes += len(w.Batch)
	}
	submitted := s.appends.SubmitCarrying(frame, writes, carried)
	// Waiting only now leaves the frame's memory to other topics' producers.
	if throttle := s.ingest.Throttle; throttle != nil {
		for _, each := range shares {
			_ = throttle.Admit(ctx, each.topic, each.bytes) // it fails only when ctx ends
		}
	}
	return submitted
}

func (s *Stream) check(ctx context.Context, w *log.Write, nowMs int64) (err error) {
	if !w.Topic.HasPartition(w.Partition) {
		return fmt.Errorf("%w: %s has no partition %d", topic.ErrUnknown, w.Topic.Name, w.Partition)
	}
	if w.Batch, err = batch.Validate(w.Batch, rulesOf(w, nowMs)); err != nil {
		return err
	}
	if err := s.ingest.Files.Room(); err != nil {
		s.Postpone(w, err)
		return err
	}
	if inspector := s.ingest.Inspector; inspector != nil && !w.Exact {
		if err := inspector.Inspect(ctx, w.Topic, w.Batch); errors.Is(err, batch.ErrInvalid) {
			return err
		} else if err != nil {
			s.Postpone(w, fmt.Errorf("%w: %w", log.ErrStorage, err))
			return w.Err
		}
	}
	w.Follows = s.follows(w, w.Batch.Origin())
	if w.Topic.Settings.LogAppendTime && !w.Exact {
		w.Batch.StampAppendTime(nowMs)
	}
	return nil
}

// Postpone refuses a write, before it is submitted, with an error after which its producer will send it again.
func (s *Stream) Postpone(w *log.Write, why error) {
	w.Err = why
	if b, _, err := batch.Cut(w.Batch); err == nil && b.Origin().Idempotent() && !s.follows(w, b.Origin()) {
		s.owed[log.Partition{Topic: w.Topic.ID, Index: w.Partition}] = b.Origin()
	}
}

// follows reports whether a batch comes after one that its producer still owes.
func (s *Stream) follows(w *log.Write, origin batch.Origin) bool {
	p := log.Partition{Topic: w.Topic.ID, Index: w.Partition}
	owed, found := s.owed[p]
	if found && origin.ProducerID == owed.ProducerID && origin.Epoch == owed.Epoch && origin.Sequence > owed.Sequence {
		return true
	}
	delete(s.owed, p)
	return false
}

// rulesOf takes a write that keeps its offsets to be history from another cluster, whose own rules it has passed.
func rulesOf(w *log.Write, nowMs int64) batch.Rules {
	rules, settings := batch.AnyBatch, &w.Topic.Settings
	if w.Exact {
		rules.MaxBytes, rules.History = batch.MaxBytes, true
		return rules
	}
	rules.MaxBytes, rules.NeedKeys = settings.MaxMessageBytes, settings.Compact
	if settings.LogAppendTime {
		return rules
	}
	// The longest duration stands for Kafka's default, which is no limit.
	if limit := settings.TimestampBeforeMax; limit < math.MaxInt64 {
		rules.Earliest = nowMs - limit.Milliseconds()
	}
	if limit := settings.TimestampAfterMax; limit < math.MaxInt64 {
		rules.Latest = nowMs + limit.Milliseconds()
	}
	return rules
}
