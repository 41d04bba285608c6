package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

// repeatFailureAfter is how often flushes that keep failing are reported.
const repeatFailureAfter = 10 * time.Second

var errOvertaking = fmt.Errorf("%w: an earlier batch of this producer was refused, and must come first", ErrStorage)

// commitAll commits flushes in the order they started. Those that are written by then share a commit.
func (l *Log) commitAll(started <-chan *flush) {
	var reported time.Time
	for next := <-started; next != nil; {
		<-next.written
		var group []*flush
		for next != nil && next.isWritten() {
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

// commit gives the flushes' batches their offsets, shows them to readers, and then answers the producers.
func (l *Log) commit(ctx context.Context, group []*flush) (failure error) {
	c := commit{byPartition: map[*partition]*draft{}}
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

// commit is the writes of one catalog batch, by partition.
type commit struct {
	appends     []*Append
	partitions  []*partition
	drafts      []*draft // one for each of partitions
	byPartition map[*partition]*draft
}

// draft is one partition's share of a commit.
type draft struct {
	*partition
	writes []storedWrite
	head   *head
	grew   bool
}

type storedWrite struct {
	*Write
	append *Append
	flush  *flush
}

func (c *commit) add(f *flush, a *Append) {
	c.appends = append(c.appends, a)
	for _, w := range a.writes {
		d := c.byPartition[w.partition]
		if d == nil {
			d = &draft{partition: w.partition}
			c.byPartition[w.partition] = d
			c.partitions, c.drafts = append(c.partitions, w.partition), append(c.drafts, d)
		}
		d.topicVersion = max(d.topicVersion, w.Topic.Version)
		d.writes = append(d.writes, storedWrite{w, a, f})
	}
}

// decide starts from the remembered heads, and from the catalog's after a
// conflict. Refusals and duplicates check their heads too: they may rest on a stale one.
func (c *commit) decide(ctx context.Context, r catalog.Reader, change *files.Change, nowMs int64) error {
	heads, err := headsOf(ctx, r, c.partitions, change.Locked)
	if err != nil {
		return err
	}
	for i, d := range c.drafts {
		d.head, d.grew = heads[i].clone(), false
	}
	if err := c.recallProducers(ctx, r); err != nil {
		return err
	}
	deleted, err := c.checkTopics(ctx, r, change)
	if err != nil {
		return err
	}
	if err := c.includeCarried(ctx, r, change); err != nil {
		return err
	}
	for _, d := range c.drafts {
		change.Check(d.key, d.head.version)
		for _, w := range d.writes {
			if w.indexed, w.Err = false, cmp.Or(w.append.refusal, deleted[d.Topic]); w.Err == nil {
				d.append(w, change, nowMs)
			}
		}
		if d.grew {
			d.head.save(&change.Batch, d.partition)
		}
	}
	return nil
}

func (d *draft) append(w storedWrite, change *files.Change, nowMs int64) {
	var duplicate bool
	at := w.flush.target.location
	if w.Follows && !d.head.producer(w.Batch.Origin().ProducerID).known() {
		w.Err = errOvertaking
		return
	}
	if w.Exact && w.Batch.BaseOffset() != d.head.end {
		w.Err = fmt.Errorf("%w: a batch belongs at %d, and the partition ends at %d", ErrOffsetOutOfRange, w.Batch.BaseOffset(), d.head.end)
		return
	}
	w.Base, duplicate, w.Err = d.head.append(w.Batch, at.plus(w.position), nowMs)
	w.Start = d.head.start
	if w.Err == nil && !duplicate {
		w.indexed, d.grew = true, true
		w.flush.target.claim(change, w.flush.bytes, int64(len(w.Batch)))
	}
}

// recallProducers brings back into the heads the spilled producers that are writing again.
func (c *commit) recallProducers(ctx context.Context, r catalog.Reader) error {
	var keys []string
	var owners []*head
	for _, d := range c.drafts {
		for _, w := range d.writes {
			if origin := w.Batch.Origin(); d.head.spilledProducers && origin.Idempotent() && !d.head.producer(origin.ProducerID).known() {
				keys, owners = append(keys, d.producerKey(origin.ProducerID)), append(owners, d.head)
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	entries, err := r.Get(ctx, keys...)
	for i, e := range entries {
		if e.Exists() {
			p, err := decodeSpilledProducer(e)
			if err != nil {
				return err
			}
			owners[i].remember(p)
		}
	}
	return err
}

// checkTopics makes the commit depend on its topics still existing, so that it
// cannot bring a purged head back. It returns a refusal for each that does not.
func (c *commit) checkTopics(ctx context.Context, r catalog.Reader, change *files.Change) (deleted map[topic.ID]error, _ error) {
	versions := map[topic.ID]catalog.Version{}
	for _, d := range c.drafts {
		versions[d.Topic] = max(versions[d.Topic], d.topicVersion)
	}
	deleted = map[topic.ID]error{}
	for id := range versions {
		if change.Locked {
			e, err := catalog.GetOne(ctx, r, topic.Key(id))
			if err != nil {
				return nil, err
			}
			if versions[id] = e.Version; !e.Exists() {
				deleted[id] = fmt.Errorf("%w: it has been deleted", topic.ErrUnknown)
			}
		}
		change.Check(topic.Key(id), versions[id])
	}
	for _, d := range c.drafts {
		d.topicVersion = versions[d.Topic]
	}
	return deleted, nil
}

// placeBatches fills in the base offsets of the batches in memory, and returns those that have them.
func (c *commit) placeBatches() (placed []*Write) {
	for _, d := range c.drafts {
		for _, w := range d.writes {
			if w.flush.stored = w.flush.stored || w.indexed; w.indexed && w.piece != nil {
				w.Batch.Place(w.Base)
				placed = append(placed, w.Write)
			}
		}
	}
	return placed
}

func (c *commit) fail(err error) {
	for _, p := range c.partitions {
		p.forget() // the commit may have been applied all the same
	}
	for _, a := range c.appends {
		a.fail(err)
	}
}
