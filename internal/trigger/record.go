package trigger

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/follow"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// The defaults and limits of a Spec.
const (
	DefaultAttempts = 10
	DefaultBackoff  = 500 * time.Millisecond
	DefaultTimeout  = 30 * time.Second
	DefaultLanes    = 8
	// Forever is the count of attempts that never ends.
	Forever = -1

	maxBatch, maxLanes = 10_000, 256
	maxBackoff         = time.Minute
)

// Spec is what a person asks of a trigger. Only the first three are needed.
type Spec struct {
	Name  string `json:"name"`
	Topic string `json:"topic"`
	URL   string `json:"url"`
	// From is as for follow.Seek, and by default the end.
	From string `json:"from"`
	// Batch is the most events in a request. Zero sends each by itself, and not as an array.
	Batch int `json:"batch"`
	// Lanes is the most requests out at once.
	Lanes    int           `json:"lanes"`
	Attempts int           `json:"attempts"`
	Backoff  time.Duration `json:"backoff"`
	Timeout  time.Duration `json:"timeout"`
	// DeadLetters is a topic, by default NAME.dead, which is made if it is missing.
	DeadLetters string `json:"deadLetters"`
}

type record struct {
	Spec
	ID      string   `json:"id"`
	TopicID topic.ID `json:"topicID"`
	Secret  []byte   `json:"secret"`
	Paused  bool     `json:"paused,omitempty"`
}

func (r record) key() string                { return triggerPrefix + r.Name }
func (r record) lanePrefix() string         { return "w/lane/" + r.ID + "/" }
func (r record) laneKey(number int) string  { return r.lanePrefix() + strconv.Itoa(number) }
func (r record) laneOf(partition int32) int { return int(partition) % r.Lanes }

// progress is a lane's. A partition that it lacks was added later, and begins at zero.
type progress struct {
	Next follow.Offsets `json:"next"`
	Counts
	// Failure is why the lane is waiting, if it is.
	Failure string `json:"failure,omitempty"`
}

// Counts are of events.
type Counts struct {
	Delivered    int64 `json:"delivered"`
	DeadLettered int64 `json:"deadLettered"`
	// Expired ones were removed from the topic before their turn.
	Expired int64 `json:"expired"`
}

func (s *Spec) settle() error {
	s.From, s.DeadLetters = cmp.Or(s.From, "end"), cmp.Or(s.DeadLetters, s.Name+".dead")
	s.Lanes, s.Attempts = cmp.Or(s.Lanes, DefaultLanes), cmp.Or(s.Attempts, DefaultAttempts)
	s.Backoff, s.Timeout = cmp.Or(s.Backoff, DefaultBackoff), cmp.Or(s.Timeout, DefaultTimeout)
	switch err := cmp.Or(topic.CheckName(s.Name), topic.CheckName(s.DeadLetters)); {
	case err != nil:
		return fmt.Errorf("a trigger and its dead-letter topic are named as topics are: %w", err)
	case s.DeadLetters == s.Topic:
		return errors.New("its dead letters would be delivered again, for ever; give them another topic")
	case s.Batch < 0 || s.Batch > maxBatch || s.Lanes < 1 || s.Lanes > maxLanes:
		return fmt.Errorf("a batch may have up to %d events, and there may be from 1 to %d lanes", maxBatch, maxLanes)
	case s.Attempts < Forever || s.Timeout < 0 || s.Backoff < 0 || s.Backoff > maxBackoff:
		return fmt.Errorf("the attempts and the timeout must be positive, and the backoff from zero to %s", maxBackoff)
	}
	return nil
}

// Create makes a trigger, and returns the secret that its requests are signed with. Nothing returns that again.
func (t *Triggers) Create(ctx context.Context, spec Spec) (secret string, _ error) {
	if err := cmp.Or(spec.settle(), t.Allowed.Check(spec.URL)); err != nil {
		return "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := t.Topics.Refresh(ctx); err != nil {
		return "", err
	}
	source, err := t.Topics.Get(ctx, spec.Topic)
	if err != nil {
		return "", err
	}
	starts, err := follow.Seek(ctx, t.Ingest.Log, source, spec.From)
	if err != nil {
		return "", err
	}
	r := record{Spec: spec, ID: rand.Text(), TopicID: source.ID, Secret: make([]byte, 32)}
	rand.Read(r.Secret)
	var b catalog.Batch
	b.Check(r.key(), catalog.Absent)
	b.Put(r.key(), codec.Marshal(format, r))
	for number := range r.Lanes {
		own := maps.Clone(starts)
		maps.DeleteFunc(own, func(partition int32, _ log.Offset) bool { return r.laneOf(partition) != number })
		b.Put(r.laneKey(number), codec.Marshal(format, progress{Next: own}))
	}
	if _, err := t.deadLetterTopic(ctx, r); err != nil {
		return "", err
	}
	if _, err := t.Catalog.Commit(ctx, &b); errors.Is(err, catalog.ErrConflict) {
		return "", fmt.Errorf("%w: %s", ErrExists, r.Name)
	} else if err != nil {
		return "", err
	}
	_ = t.review(ctx) // the next round would do the same
	return "whsec_" + base64.StdEncoding.EncodeToString(r.Secret), nil
}

// deadLetterTopic makes it if it is missing, to keep its messages for ever. What it
// returns takes a message of any size, since the source's limit was on compressed bytes.
func (t *Triggers) deadLetterTopic(ctx context.Context, r record) (*topic.Topic, error) {
	found, err := t.Topics.Ensure(ctx, r.DeadLetters, map[string]string{"retention.ms": "-1"})
	if err != nil {
		return nil, err
	}
	roomy := *found
	roomy.Settings.MaxMessageBytes = batch.MaxBytes
	return &roomy, nil
}

func (t *Triggers) change(ctx context.Context, name string, decide func(record, *catalog.Batch)) error {
	unknown := fmt.Errorf("%w: %.250s", ErrUnknown, name)
	err := catalog.Amend(ctx, t.Catalog, triggerPrefix+name, format, unknown, func(r record, b *catalog.Batch) error {
		decide(r, b)
		return nil
	})
	if err == nil {
		_ = t.review(ctx) // the next round would do the same
	}
	return err
}

// Pause stops or resumes a trigger's deliveries.
func (t *Triggers) Pause(ctx context.Context, name string, paused bool) error {
	return t.change(ctx, name, func(r record, b *catalog.Batch) {
		r.Paused = paused
		b.Put(r.key(), codec.Marshal(format, r))
	})
}

// Delete ends a trigger, and leaves its dead letters.
func (t *Triggers) Delete(ctx context.Context, name string) error {
	return t.change(ctx, name, func(r record, b *catalog.Batch) {
		b.Delete(r.key())
		for number := range r.Lanes {
			b.Delete(r.laneKey(number))
		}
	})
}

// Info describes a trigger.
type Info struct {
	Spec
	Counts
	Paused bool
	// Lag counts the offsets that have yet to be delivered.
	Lag     int64
	Failure string
}

// List describes every trigger, in order of name.
func (t *Triggers) List(ctx context.Context) (infos []Info, _ error) {
	err := t.Catalog.View(ctx, func(reader catalog.Reader) error {
		all, err := catalog.ReadAll[record](ctx, reader, catalog.Prefix(triggerPrefix), format)
		infos = make([]Info, len(all))
		for i := 0; err == nil && i < len(all); i++ {
			infos[i], err = describe(ctx, reader, all[i])
		}
		return err
	})
	return infos, err
}

func describe(ctx context.Context, reader catalog.Reader, r record) (Info, error) {
	info, next := Info{Spec: r.Spec, Paused: r.Paused}, follow.Offsets{}
	lanes, err := catalog.ReadAll[progress](ctx, reader, catalog.Prefix(r.lanePrefix()), format)
	if err != nil {
		return info, err
	}
	for _, p := range lanes {
		maps.Copy(next, p.Next)
		info.Counts = Counts{info.Delivered + p.Delivered, info.DeadLettered + p.DeadLettered, info.Expired + p.Expired}
		info.Failure = cmp.Or(info.Failure, p.Failure)
	}
	source, err := topic.Read(ctx, reader, r.TopicID)
	if errors.Is(err, topic.ErrUnknown) {
		info.Failure = "its topic has been deleted"
		return info, nil
	} else if err != nil {
		return info, err
	}
	bounds, err := log.ReadBounds(ctx, reader, source)
	for partition, b := range bounds {
		info.Lag += int64(max(b.End-max(next[int32(partition)], b.Start), 0))
	}
	return info, err
}
