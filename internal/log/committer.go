package log

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// repeatFailureAfter is how often flushes that keep failing are reported.
	repeatFailureAfter = 10 * time.Second

	minDelayedWrites = 32
	maxDelayedBytes  = 2 * maxFlushBytes
	minBacklogBytes  = 4 << 20
)

// commitAll commits flushes in the order they started. Those that are written by then share a commit.
func (l *Log) commitAll(started <-chan *flush) {
	var reported time.Time
	for next := <-started; next != nil; {
		var group []*flush
		for next != nil && (len(group) == 0 || next.isWritten() || l.sink.objects == nil && worthDelaying(group, l.unwrittenBytes.Load())) {
			<-next.written
			group, next = append(group, next), nil
			select {
			case next = <-started:
			default:
			}
		}
		if err := l.commit(context.Background(), group); err != nil && time.Since(reported) > repeatFailureAfter {
			l.config.Logger.Error("cannot append to the log", "error", err)
			reported = time.Now()
		}
		if next == nil {
			next = <-started
		}
	}
}

// worthDelaying reports whether a commit should wait for one more flush. Its cost goes by partitions, which later
// flushes share; and while the disk has a long backlog, its producers lose nothing by hearing later.
func worthDelaying(group []*flush, backlogBytes int64) bool {
	var bytes int64
	var writes int
	for _, f := range group {
		bytes, writes = bytes+f.bytes, writes+f.writes
	}
	return writes >= minDelayedWrites && bytes < maxDelayedBytes && backlogBytes >= max(bytes, minBacklogBytes)
}

// commit gives the flushes' batches their offsets, shows them to readers, and then answers the producers.
func (l *Log) commit(ctx context.Context, group []*flush) (failure error) {
	c := commit{flushes: group}
	var pieces []*piece
	for _, f := range group {
		defer func() { l.sink.release(f.target, f.stored) }()
		pieces, failure = append(pieces, f.pieces...), errors.Join(failure, f.err)
		for _, a := range f.appends {
			if err := a.stream.Err(); f.err != nil {
				a.fail(f.err)
			} else if err != nil {
				a.fail(err)
			} else {
				c.add(f, a)
			}
		}
	}
	c.divide()
	var version catalog.Version
	var err error
	if began := time.Now(); len(c.appends) > 0 {
		version, err = l.config.Files.Update(ctx, headKeys(c.partitions), func(r catalog.Reader, change *files.Change) error {
			return c.decide(ctx, r, change, time.Now().UnixMilli())
		})
		l.Meters.Commit.Since(began)
	}
	if failure != nil || err != nil {
		l.Meters.FailedAt.Store(time.Now().UnixNano())
	} else if len(c.appends) > 0 {
		l.Meters.FailedAt.Store(0)
	}
	if err != nil {
		l.cache.add(pieces, nil)
		c.fail(fmt.Errorf("%w: commit: %w", ErrStorage, err))
		return errors.Join(failure, err)
	}
	for _, a := range c.appends {
		a.count()
	}
	l.cache.add(pieces, c.placeBatches())
	for _, d := range c.drafts {
		if d.grew {
			d.head.version = version
			d.see(d.head)
			d.readAt.Store(l.sinceStart())
			l.herald.add(d.partition)
		}
	}
	for _, a := range c.appends {
		a.finish()
	}
	return failure
}
