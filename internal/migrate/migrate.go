// Package migrate moves a Kafka cluster into Penstock: topics, configs, committed
// records at their own offsets, groups' offsets and ACLs.
//
// It works in rounds. Each surveys both clusters, brings the target's topics into
// line, copies what they lack, and then commits the groups' offsets as they were
// before the survey. Batches travel as they are stored, less their producers;
// offsets that a read_committed consumer would not see become holes.
//
// All progress is on the target. A partition's end says where to go on, and a batch
// is appended only at its own offset, so nothing is lost or doubled by an interruption.
package migrate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// DefaultParallel is how many partitions are copied at once.
const DefaultParallel = 8

// Appender writes to the target's partitions at given offsets.
type Appender interface {
	// Import appends batches, and returns where those that it took end.
	Import(ctx context.Context, topic string, partition int32, batches []byte) (end int64, err error)
	// Skip moves an empty partition's start and end ahead.
	Skip(ctx context.Context, topic string, partition int32, to int64) error
}

// Config says what to move, and where. The zero value of each number is its default.
type Config struct {
	Source, Target Endpoint
	Appender       Appender

	Topics, Exclude *regexp.Regexp    // optional
	TopicConfigs    map[string]string // take the place of the source's, in every topic

	Parallel int
	// Interval is the pause between rounds.
	Interval time.Duration
	// Patience is how long failures are retried while nothing is gained.
	Patience time.Duration
	// Notify is told, a line at a time, what the operator should know.
	Notify func(line string)
}

func (c Config) selects(name string) bool {
	internal := strings.HasPrefix(name, "__") // not every broker marks all of its own
	return !internal && (c.Topics == nil || c.Topics.MatchString(name)) && (c.Exclude == nil || !c.Exclude.MatchString(name))
}

// Import is one run. Only its Progress is for concurrent use.
type Import struct {
	Progress Progress

	config         Config
	source, target *cluster
	report         report

	refused map[string]bool           // topics that are left alone
	reached map[partitionName]offset  // where the target ended when it was last known to be a copy
	written map[groupPartition]offset // what this run has given groups
	moved   Moved
}

// Moved is what the target had of the source after a round.
type Moved struct{ Topics, Partitions, Groups int }

// Open connects to both clusters. The caller closes the import.
func Open(ctx context.Context, c Config) (_ *Import, err error) {
	c.Parallel, c.Interval, c.Patience = cmp.Or(c.Parallel, DefaultParallel), cmp.Or(c.Interval, 2*time.Second), cmp.Or(c.Patience, time.Minute)
	m := &Import{
		config: c, report: report{notify: c.Notify, said: map[string]bool{}},
		refused: map[string]bool{}, reached: map[partitionName]offset{}, written: map[groupPartition]offset{},
	}
	if m.source, err = connect(ctx, "source", c.Source, c); err != nil {
		return nil, err
	}
	if m.target, err = connect(ctx, "target", c.Target, c); err != nil {
		m.source.close()
		return nil, err
	}
	if m.source.id == m.target.id {
		m.Close()
		return nil, fmt.Errorf("the source and the target are the same cluster, %s", m.source.id)
	}
	return m, nil
}

// Close disconnects.
func (m *Import) Close() {
	m.source.close()
	m.target.close()
}

// Problems counts the refusals, losses and differences that Notify has been told of.
// They stop nothing else, and are not returned as errors.
func (m *Import) Problems() int { return m.report.problems }

// Follow keeps the target up with the source, through any failure, until cutOver
// is closed. Copy then takes the rest.
func (m *Import) Follow(ctx context.Context, cutOver <-chan struct{}) error {
	for {
		switch err := m.round(ctx, false); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			m.report.failure(err)
		default:
			m.report.notef("Caught up with the source, and following it.")
		}
		select {
		case <-time.After(m.config.Interval):
		case <-ctx.Done():
		case <-cutOver:
			return nil
		}
	}
}

// Copy moves all that the source has committed by now.
func (m *Import) Copy(ctx context.Context) (Moved, error) {
	for gained := time.Now(); ; {
		before := m.Progress.Done.Load()
		err := m.round(ctx, true)
		if err == nil || ctx.Err() != nil {
			return m.moved, cmp.Or(context.Cause(ctx), err)
		}
		if m.Progress.Done.Load() > before {
			gained = time.Now()
		} else if time.Since(gained) > m.config.Patience {
			return m.moved, err
		}
		m.report.failure(err)
		pause(ctx, m.config.Interval)
	}
}

// round goes as far as it can past one topic's failure. The last also reports what it leaves behind.
func (m *Import) round(ctx context.Context, last bool) error {
	groups, groupsErr := m.source.groupOffsets(ctx) // first, so that none is past the records
	pairs, surveyErr := m.survey(ctx)
	if len(pairs) == 0 {
		return surveyErr
	}
	pairs, prepareErr := m.prepare(ctx, pairs)
	copyErr := m.copyAll(ctx, pairs)
	failure := cmp.Or(surveyErr, prepareErr, copyErr, groupsErr)
	last = last && failure == nil
	moved, err := m.commitGroups(ctx, groups, pairs, last)
	m.moved = Moved{Topics: len(pairs), Groups: moved}
	for _, t := range pairs {
		m.moved.Partitions += len(t.source.partitions)
		for _, p := range t.source.partitions {
			if last && p.stable < p.end {
				m.report.problemf("%s: an open transaction holds back %s; import again once it has ended", p, between(p.stable, p.end))
			}
		}
	}
	return cmp.Or(failure, err)
}

// inParallel does the work for every item, and returns the first failure.
func inParallel[T any](limit int, items []T, work func(T) error) error {
	var workers errgroup.Group
	workers.SetLimit(limit)
	for _, item := range items {
		workers.Go(func() error { return work(item) })
	}
	return workers.Wait()
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
