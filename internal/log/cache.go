package log

import (
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/buffer"
)

// maxCachedRuns bounds the cache's own bookkeeping when batches are tiny.
const maxCachedRuns = 256 << 10

// piece is one buffer of a flush.
type piece struct {
	buffer *buffer.Buffer

	// These are guarded by the cache's mutex.
	added      time.Time
	partitions []*partition // once for each of its runs
	readers    int
}

// cachedRun is consecutive batches of a partition, ready to be sent.
type cachedRun struct {
	base, end Offset
	data      []byte
	piece     *piece
}

// cache serves the log's tail from the buffers that it was written from. The
// oldest go first, when the pool needs their memory.
type cache struct {
	// maxLentBytes bounds the buffers that slow readers can keep from the pool.
	maxLentBytes int

	mu        sync.Mutex
	pieces    []*piece // the oldest first
	runs      int
	lentBytes int
}

func newCache(maxLentBytes int) *cache { return &cache{maxLentBytes: maxLentBytes} }

// add takes over the pieces. Of each partition, the writes come in the order of their offsets.
func (c *cache) add(pieces []*piece, writes []*Write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, w := range writes {
		p, end := w.partition, w.Batch.EndOffset()
		if i > 0 && writes[i-1].partition == p && writes[i-1].piece == w.piece {
			last := &p.cached[len(p.cached)-1]
			if joined := len(last.data) + len(w.Batch); writes[i-1].position+int64(len(writes[i-1].Batch)) == w.position && joined <= cap(last.data) {
				last.end, last.data = end, last.data[:joined]
				continue
			}
		}
		p.cached = append(p.cached, cachedRun{w.Base, end, w.Batch, w.piece})
		w.piece.partitions = append(w.piece.partitions, p)
		c.runs++
	}
	now := time.Now()
	for _, p := range pieces {
		if p.added = now; len(p.partitions) == 0 {
			p.buffer.Release()
		} else {
			c.pieces = append(c.pieces, p)
		}
	}
	for c.runs > maxCachedRuns {
		c.dropOldest()
	}
}

// evict drops one piece, if there is any.
func (c *cache) evict() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pieces) == 0 {
		return false
	}
	c.dropOldest()
	return true
}

// evictOlder drops the pieces added up to a time, and reports whether that emptied the cache.
func (c *cache) evictOlder(limit time.Time) (emptied bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.pieces) > 0 && !c.pieces[0].added.After(limit) {
		c.dropOldest()
		emptied = len(c.pieces) == 0
	}
	return emptied
}

func (c *cache) dropOldest() {
	oldest := c.pieces[0]
	c.pieces[0], c.pieces = nil, c.pieces[1:]
	for _, p := range oldest.partitions {
		// The run is the first, or near it: a flush's pieces are not quite in the order of their offsets.
		i := slices.IndexFunc(p.cached, func(r cachedRun) bool { return r.piece == oldest })
		copy(p.cached[1:], p.cached[:i])
		if p.cached[0], p.cached = (cachedRun{}), p.cached[1:]; len(p.cached) == 0 {
			p.cached = nil
		}
	}
	c.runs -= len(oldest.partitions)
	oldest.buffer.Release()
}

// lend offers take the consecutive runs that start with the one around an
// offset, until it declines one or takes only a part. What it takes stays valid
// for as long as the loan.
func (c *cache) lend(to *loan, p *partition, from Offset, take func(cachedRun) (reached Offset)) (found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range runsFrom(p.cached, from) {
		size := len(r.piece.buffer.Padded())
		if r.base > from || r.piece.readers == 0 && c.lentBytes+size > c.maxLentBytes {
			break
		}
		reached := take(r)
		if found = true; reached == from {
			break
		}
		if r.piece.readers++; r.piece.readers == 1 {
			r.piece.buffer.Retain()
			c.lentBytes += size
		}
		to.pieces, from = append(to.pieces, r.piece), reached // short of r.end, it stops the loop
	}
	return found
}

// runsFrom returns the runs that end after an offset. Most readers want only the last few.
func runsFrom(runs []cachedRun, from Offset) []cachedRun {
	if recent := len(runs) - 4; recent > 0 && runs[recent].base <= from {
		runs = runs[recent:]
	}
	return runs[sort.Search(len(runs), func(i int) bool { return runs[i].end > from }):]
}

// loan is the memory that a reader's batches lie in.
type loan struct {
	pieces  []*piece
	buffers []*buffer.Buffer
	grants  []buffer.Grant
}

// takeBack ends a loan and leaves it empty.
func (c *cache) takeBack(lent *loan) {
	for _, b := range lent.buffers {
		b.Release()
	}
	for _, grant := range lent.grants {
		grant.Release()
	}
	if len(lent.pieces) > 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	for _, p := range lent.pieces {
		if p.readers--; p.readers == 0 {
			c.lentBytes -= len(p.buffer.Padded())
			p.buffer.Release()
		}
	}
	*lent = loan{}
}
