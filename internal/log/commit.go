package log

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

// spareKeys is room for what a commit changes beside its heads.
const spareKeys = 8

var errOvertaking = fmt.Errorf("%w: an earlier batch of this producer was refused, and must come first", ErrStorage)

// commit is the writes of one catalog batch, by partition.
type commit struct {
	flushes    []*flush
	appends    []*Append
	writes     []storedWrite
	partitions []*partition
	drafts     []*draft // one for each of partitions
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
		c.writes = append(c.writes, storedWrite{w, a, f})
	}
}

// divide makes a draft of each partition's writes. They are in the order of their keys, in which a catalog takes them quickest.
func (c *commit) divide() {
	byPartition := make(map[*partition]*draft, len(c.writes))
	drafts := make([]draft, 0, len(c.writes))
	for _, w := range c.writes {
		d := byPartition[w.partition]
		if d == nil {
			drafts = append(drafts, draft{partition: w.partition})
			d = &drafts[len(drafts)-1]
			byPartition[w.partition], c.drafts = d, append(c.drafts, d)
		}
		d.topicVersion, d.writes = max(d.topicVersion, w.Topic.Version), append(d.writes, w)
	}
	slices.SortFunc(c.drafts, func(a, b *draft) int { return strings.Compare(a.key, b.key) })
	c.partitions = make([]*partition, len(c.drafts))
	for i, d := range c.drafts {
		c.partitions[i] = d.partition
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
		d.head, d.grew = heads[i].cloneFor(len(d.writes)), false
	}
	for _, f := range c.flushes {
		f.liveBytes = 0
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
	change.Checks, change.Writes = slices.Grow(change.Checks, len(c.drafts)+spareKeys), slices.Grow(change.Writes, len(c.drafts)*5/4+spareKeys)
	for _, d := range c.drafts {
		change.Check(d.key, d.head.version)
		for _, w := range d.writes {
			if w.indexed, w.Err = false, cmp.Or(w.append.refusal, deleted[d.Topic]); w.Err == nil {
				d.append(w, nowMs)
			}
		}
		if d.grew {
			d.head.save(&change.Batch, d.partition)
		}
	}
	for _, f := range c.flushes {
		if f.liveBytes > 0 {
			f.target.claim(change, f.bytes, f.liveBytes)
		}
	}
	return nil
}

func (d *draft) append(w storedWrite, nowMs int64) {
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
		w.flush.liveBytes += int64(len(w.Batch))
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
	placed = make([]*Write, 0, len(c.writes))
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
