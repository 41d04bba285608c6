package log

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// cacheLife is how long a quiet broker keeps its tail in memory.
	cacheLife = time.Minute
	// slowRounds is how many rounds pass between the chores that are never urgent.
	slowRounds = 600

	rewriteJob = "log/rewrite"
)

func upkeepJob(id topic.ID) string { return "log/" + id.String() }

// upkeep is what one round remembers for the next.
type upkeep struct {
	indexing sync.Mutex
	rounds   int
	finished atomic.Int64 // when, by the log's clock, a round last ended with no failure

	compacting sync.Mutex

	rewriting sync.Mutex
	rewriter  rewriter
}

// startUpkeep runs compaction and rewriting apart, so that a long copy does not hold up retention.
func (l *Log) startUpkeep(ctx context.Context) {
	every := func(what string, job func(context.Context, time.Time) error) {
		l.running.Go(func() {
			periodic.Run(ctx, l.config.Interval, l.config.Logger, what, func(ctx context.Context) error { return job(ctx, time.Now()) })
		})
	}
	every("keep up the log", l.keepIndex)
	every("compact the log", l.compactAll)
	every("reclaim space in the log", l.keepSpace)
}

// Upkeep does one round of upkeep as of a time. It runs by itself; calling it only saves waiting.
func (l *Log) Upkeep(ctx context.Context, now time.Time) error {
	return errors.Join(l.keepIndex(ctx, now), l.compactAll(ctx, now), l.keepSpace(ctx, now))
}

func (l *Log) keepIndex(ctx context.Context, now time.Time) error {
	l.upkeep.indexing.Lock()
	defer l.upkeep.indexing.Unlock()
	if l.cache.evictOlder(now.Add(-cacheLife)) {
		l.memory.pool.Shrink()
	}
	err := errors.Join(l.purgeDeleted(ctx), l.keepTopics(ctx, now), l.rollSegment(ctx, now), l.sealRetired(ctx))
	if l.upkeep.rounds++; l.upkeep.rounds%slowRounds == 0 {
		err = errors.Join(err, l.forgetDeleted(ctx))
		if l.config.Leads(rewriteJob) {
			err = errors.Join(err, l.expireProducers(ctx, now))
		}
	}
	if err == nil {
		l.upkeep.finished.Store(l.sinceStart())
	}
	return err
}

// UpkeepLag returns how far overdue a whole round of retention and folding is.
func (l *Log) UpkeepLag() time.Duration {
	return max(0, time.Duration(l.sinceStart()-l.upkeep.finished.Load())-l.config.Interval)
}

func (l *Log) keepTopics(ctx context.Context, now time.Time) (err error) {
	var unfolded []*partition
	for _, t := range l.config.Topics.All() {
		if !l.config.Leads(upkeepJob(t.ID)) {
			continue
		}
		ps := l.partitions.of(t)
		l.rereadOld(ctx, ps, upkeepHeadLife)
		err = errors.Join(err, l.trimTopic(ctx, t, ps, now))
		for _, p := range ps {
			if h := p.head.Load(); h != nil && h.unfolded >= l.config.FoldExtents {
				unfolded = append(unfolded, p)
			}
		}
	}
	for some := range slices.Chunk(unfolded, partitionsPerCommit) {
		err = errors.Join(err, l.fold(ctx, some))
	}
	return err
}

func (l *Log) keepSpace(ctx context.Context, now time.Time) error {
	l.upkeep.rewriting.Lock()
	defer l.upkeep.rewriting.Unlock()
	return l.rewrite(ctx, now)
}
