package pebble

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/penstock-io/penstock/internal/catalog"
)

// maxKnownVersions bounds the cache that spares each check a lookup. A full one is emptied.
const maxKnownVersions = 1 << 17

// committer lets concurrent commits share a sync: whichever holds the turn
// applies all that are waiting.
type committer struct {
	mu      sync.Mutex
	waiting []*commit

	turn   chan struct{} // holding its one slot guards the fields below
	last   catalog.Version
	known  map[string]catalog.Version
	failed error // once set, nothing more is written
}

type commit struct {
	batch   *catalog.Batch
	done    chan struct{}
	version catalog.Version
	err     error
}

func newCommitter(last catalog.Version) committer {
	return committer{turn: make(chan struct{}, 1), last: last, known: map[string]catalog.Version{}}
}

// Commit implements catalog.Catalog.
func (c *Catalog) Commit(_ context.Context, b *catalog.Batch) (catalog.Version, error) {
	c.exclusive.RLock()
	defer c.exclusive.RUnlock()
	return c.commit(b)
}

// CommitLocked implements catalog.Catalog. It locks every key.
func (c *Catalog) CommitLocked(_ context.Context, _ []string, decide catalog.Decide) (catalog.Version, error) {
	c.exclusive.Lock()
	defer c.exclusive.Unlock()
	var b catalog.Batch
	if err := decide(c, &b); err != nil || b.Empty() {
		return catalog.Absent, err
	}
	return c.commit(&b)
}

func (c *Catalog) commit(b *catalog.Batch) (catalog.Version, error) {
	q, own := &c.committer, &commit{batch: b, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, own)
	q.mu.Unlock()

	select {
	case <-own.done:
	case q.turn <- struct{}{}:
		select {
		case <-own.done:
		default:
			c.applyWaiting()
		}
		<-q.turn
	}
	return own.version, own.err
}

func (c *Catalog) applyWaiting() {
	q := &c.committer
	q.mu.Lock()
	group := q.waiting
	q.waiting = nil
	q.mu.Unlock()

	if q.failed == nil {
		q.failed = c.apply(group)
	}
	for _, each := range group {
		if q.failed != nil {
			each.version, each.err = catalog.Absent, q.failed
		}
		close(each.done)
	}
}

// apply writes those of the group whose checks hold, in order, with one sync.
func (c *Catalog) apply(group []*commit) error {
	q := &c.committer
	if len(q.known) > maxKnownVersions {
		clear(q.known)
	}
	writes := c.db.NewBatch()
	defer writes.Close()
	for _, each := range group {
		if each.err = c.check(each.batch); each.err != nil || len(each.batch.Writes) == 0 {
			continue
		}
		q.last++
		each.version = q.last
		if err := q.stage(writes, each); err != nil {
			return unavailable(err)
		}
	}
	if writes.Empty() {
		return nil
	}
	if err := writes.Set([]byte(lastVersionKey), binary.BigEndian.AppendUint64(nil, uint64(q.last)), nil); err != nil {
		return unavailable(err)
	}
	// Apply would end the process on a failed sync; this pair reports it.
	if err := c.db.ApplyNoSyncWait(writes, pebble.Sync); err != nil {
		return unavailable(err)
	}
	if err := writes.SyncWait(); err != nil {
		return unavailable(err)
	}
	c.publish(newSnapshot(c.db))
	return nil
}

func (c *Catalog) check(b *catalog.Batch) error {
	for _, want := range b.Checks {
		version, known := c.committer.known[want.Key]
		if !known {
			var err error
			if version, err = readVersion(c.db, storedKey(nil, want.Key)); err != nil {
				return err
			}
			c.committer.known[want.Key] = version
		}
		if version != want.Version {
			return catalog.ErrConflict
		}
	}
	return nil
}

func (q *committer) stage(writes *pebble.Batch, each *commit) error {
	for _, w := range each.batch.Writes {
		var op *pebble.DeferredBatchOp
		if w.Delete {
			op = writes.DeleteDeferred(1 + len(w.Key))
			q.known[w.Key] = catalog.Absent
		} else {
			op = writes.SetDeferred(1+len(w.Key), versionBytes+len(w.Value))
			binary.BigEndian.PutUint64(op.Value, uint64(each.version))
			copy(op.Value[versionBytes:], w.Value)
			q.known[w.Key] = each.version
		}
		storedKey(op.Key, w.Key)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	return nil
}
