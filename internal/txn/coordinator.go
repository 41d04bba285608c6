// Package txn coordinates transactions. It keeps nothing in memory that
// matters, so any broker can take any request.
//
// Adding a partition to a transaction opens it in that partition's head, in the
// same commit. Ending it appends every marker, settles its consumer offsets and
// records the outcome in one commit too, so none can be left half done.
//
// Catalog keys:
//
//	n/t/DIGEST  a transactional id's State
//	n/o/DIGEST  present while it has a transaction open
package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/topic"
)

// MaxTimeout is Kafka's transaction.max.timeout.ms.
const MaxTimeout = 15 * time.Minute

// More refusals.
var (
	ErrInvalidID      = errors.New("a transactional id must be UTF-8, and not empty")
	ErrInvalidTimeout = fmt.Errorf("a transaction's timeout must be more than zero, and at most %s", MaxTimeout)
	ErrNotFound       = errors.New("no such transactional id")
	// ErrUnavailable wraps the failures after which a request should be repeated. It may have taken effect.
	ErrUnavailable = errors.New("transactions are unavailable; try again")
)

// Config is what a Coordinator needs.
type Config struct {
	Catalog catalog.Catalog
	Topics  *topic.Registry
	Log     *log.Log
	Groups  *group.Coordinator
	Logger  *slog.Logger
	// Leads reports whether this broker is the preferred one for a key.
	Leads func(key string) bool
	// Interval is the time between searches for transactions that have timed out; a second when zero.
	Interval time.Duration
}

// Coordinator is safe for concurrent use.
type Coordinator struct {
	config  Config
	timer   timer
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open starts timing transactions out.
func Open(config Config) *Coordinator {
	c := &Coordinator{config: config}
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	every := func(interval time.Duration, what string, job func(context.Context, time.Time) error) {
		c.running.Go(func() {
			periodic.Run(ctx, interval, cmp.Or(config.Logger, slog.Default()), what, func(ctx context.Context) error { return job(ctx, time.Now()) })
		})
	}
	every(cmp.Or(config.Interval, time.Second), "time out transactions", c.AbortOverdue)
	every(time.Hour, "forget unused transactional ids", c.ForgetUnused)
	return c
}

// Close stops that. Open transactions go on through other brokers, or after a restart.
func (c *Coordinator) Close() {
	c.stop()
	c.running.Wait()
}

// RouteKey is the key by which an id's preferred broker is chosen.
func RouteKey(id string) string { return "txn/" + id }

// Start returns the producer id and epoch for a new run of a transactional id, and fences all earlier ones.
func (c *Coordinator) Start(ctx context.Context, id string, from Producer, timeoutMs int32) (Producer, error) {
	switch {
	case id == "" || !utf8.ValidString(id):
		return NoProducer, ErrInvalidID
	case timeoutMs <= 0 || int64(timeoutMs) > MaxTimeout.Milliseconds():
		return NoProducer, ErrInvalidTimeout
	}
	return c.advance(ctx, id, func(s State, spareID int64) (step, error) { return s.start(from, timeoutMs, spareID) })
}

// End commits or aborts a producer's transaction, and returns who it now is: with bump, a new epoch.
func (c *Coordinator) End(ctx context.Context, id string, p Producer, commit, bump bool) (Producer, error) {
	return c.advance(ctx, id, func(s State, spareID int64) (step, error) {
		if bump {
			return s.endAndBump(p, commit, spareID)
		}
		return s.end(p, commit)
	})
}

// advance applies a rule to an id's state, and makes the result durable.
func (c *Coordinator) advance(ctx context.Context, id string, rule func(s State, spareID int64) (step, error)) (Producer, error) {
	var next step
	var refusal error
	err := untilNoConflict(func() error {
		current, err := read(ctx, c.config.Catalog, id)
		spareID := int64(-1)
		if err == nil && (current.version == catalog.Absent || current.Producer.exhausted()) {
			spareID, err = c.config.Log.NewProducerID(ctx)
		}
		if err != nil {
			return err
		}
		if next, refusal = rule(current.State, spareID); refusal != nil || current.is(next.State) {
			return nil
		}
		return c.write(ctx, current, next)
	})
	if err = cmp.Or(unavailable(err), refusal); err != nil {
		return NoProducer, err
	}
	return next.Producer, nil
}

// write commits a step with the markers and the offsets of the transaction that it ends.
func (c *Coordinator) write(ctx context.Context, current record, next step) error {
	var b catalog.Batch
	nowMs, e := time.Now().UnixMilli(), next.ending
	current.replace(&b, next.State, nowMs)
	for _, id := range e.groups {
		if err := group.SettleOffsets(ctx, c.config.Catalog, &b, id, e.marker.ID, e.commit); err != nil {
			return err
		}
	}
	markers, err := c.markers(ctx, e, nowMs)
	if err != nil {
		return err
	}
	if len(markers) == 0 {
		_, err = c.config.Catalog.Commit(ctx, &b)
		return err
	}
	if err := c.config.Log.Append(ctx, markers, &b); err != nil {
		return err
	}
	for _, w := range markers {
		if w.Err != nil && !errors.Is(w.Err, topic.ErrUnknown) {
			return w.Err
		}
	}
	return nil
}

// markers leaves out the topics that have been deleted.
func (c *Coordinator) markers(ctx context.Context, e ending, nowMs int64) (writes []log.Write, err error) {
	marker := batch.Marker(e.marker.ID, e.marker.Epoch, e.commit, nowMs)
	for _, p := range e.partitions {
		t, err := c.config.Topics.GetByID(ctx, p.Topic)
		if err == nil {
			writes = append(writes, log.Write{Topic: t, Partition: p.Index, Batch: marker})
		} else if !errors.Is(err, topic.ErrUnknown) {
			return nil, err
		}
	}
	return writes, nil
}

// AddPartitions lets a producer write to partitions in its transaction.
func (c *Coordinator) AddPartitions(ctx context.Context, id string, p Producer, partitions []log.Partition) error {
	partitions = slices.Compact(slices.SortedFunc(slices.Values(partitions), log.Partition.Compare))
	var refusal error
	err := c.config.Log.Begin(ctx, partitions, p.ID, p.Epoch, []string{keyOf(statePrefix, id)}, func(r catalog.Reader, change *files.Change) error {
		current, err := read(ctx, r, id)
		if err != nil {
			return err
		}
		nowMs := time.Now().UnixMilli()
		next, refused := current.enlist(p, partitions, nil, nowMs)
		if refusal = refused; refused != nil {
			return refused
		}
		current.replace(&change.Batch, next, nowMs)
		err = checkTopics(ctx, r, &change.Batch, partitions)
		if errors.Is(err, topic.ErrUnknown) {
			refusal = err
		}
		return err
	})
	return cmp.Or(refusal, unavailable(err))
}

// checkTopics keeps a commit from bringing back the head of a topic that has been purged.
func checkTopics(ctx context.Context, r catalog.Reader, b *catalog.Batch, partitions []log.Partition) error {
	var keys []string
	for _, p := range partitions {
		keys = append(keys, topic.Key(p.Topic))
	}
	entries, err := r.Get(ctx, slices.Compact(keys)...)
	for _, e := range entries {
		if b.Check(e.Key, e.Version); !e.Exists() {
			return fmt.Errorf("%w: it has been deleted", topic.ErrUnknown)
		}
	}
	return err
}

// AddGroup lets a producer commit a group's offsets in its transaction.
func (c *Coordinator) AddGroup(ctx context.Context, id string, p Producer, groupID string) error {
	_, err := c.advance(ctx, id, func(s State, _ int64) (step, error) {
		next, err := s.enlist(p, nil, []string{groupID}, time.Now().UnixMilli())
		return step{State: next}, err
	})
	return err
}

// CommitOffsets keeps a group's offsets pending until the transaction ends, and returns an
// error or nil for each. Unless addGroup is set, AddGroup must have come first.
func (c *Coordinator) CommitOffsets(ctx context.Context, id string, p Producer, groupID string, addGroup bool, req group.CommitRequest) (errs []error) {
	fail := func(err error) { errs = slices.Repeat([]error{err}, len(req.Offsets)) }
	err := untilNoConflict(func() error {
		current, err := read(ctx, c.config.Catalog, id)
		if err != nil {
			return err
		}
		nowMs := time.Now().UnixMilli()
		next, refusal := current.enlist(p, nil, []string{groupID}, nowMs)
		if refusal == nil && !addGroup && !slices.Contains(current.Groups, groupID) {
			refusal = fmt.Errorf("%w: group %q has not been added to it", ErrState, groupID)
		}
		if refusal != nil {
			fail(refusal)
			return nil
		}
		// The record is rewritten even if it is the same, so that no End can have missed these offsets.
		var b catalog.Batch
		current.replace(&b, next, nowMs)
		errs = c.config.Groups.StageOffsets(ctx, groupID, p.ID, req, &b)
		if errors.Is(errors.Join(errs...), catalog.ErrConflict) {
			return catalog.ErrConflict
		}
		return nil
	})
	if err != nil {
		fail(unavailable(err))
	}
	return errs
}

// Describe returns an id's state.
func (c *Coordinator) Describe(ctx context.Context, id string) (State, error) {
	found, err := read(ctx, c.config.Catalog, id)
	if err == nil && found.version == catalog.Absent {
		return found.State, ErrNotFound
	}
	return found.State, unavailable(err)
}

// List returns the ids for which this broker is preferred, since clients ask every broker.
func (c *Coordinator) List(ctx context.Context) (states []State, _ error) {
	for found, err := range records(ctx, c.config.Catalog) {
		if err != nil {
			return nil, unavailable(err)
		}
		if c.config.Leads(RouteKey(found.ID)) {
			states = append(states, found.State)
		}
	}
	return states, nil
}

// untilNoConflict needs no locks: only an id's own producer competes for its record.
func untilNoConflict(attempt func() error) error {
	err := attempt()
	for tries := 1; errors.Is(err, catalog.ErrConflict) && tries < catalog.MaxAttempts; tries++ {
		err = attempt()
	}
	return err
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
