package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const (
	maxBatchBytes = 1 << 20
	// maxInFlight batches may be with the workers or the brokers. Records then gather into full ones.
	maxInFlight = 256
)

// Position is a record's place in a topic that is being read.
type Position struct {
	Partition int32
	Epoch     int32
	Offset    int64
}

// Queue takes a source's records, and counts them against its limit until they
// are delivered. There is no timer: an idle worker takes whatever has gathered,
// so batches are small when records are few and full when they are many.
type Queue struct {
	limitBytes   int
	batchRecords int
	taken        chan *job // in the source's order
	free         sync.Pool
	received     atomic.Int64
	dropped      atomic.Int64

	mu           sync.Mutex
	room, work   sync.Cond
	waiting      []*job
	inFlight     int
	heldBytes    int // of all that is not yet delivered
	workedBytes  int // the part of that which the stages have finished
	nextSequence uint64
	closed       bool
	aborted      bool
}

func newQueue(limitBytes, batchRecords int) *Queue {
	q := &Queue{limitBytes: limitBytes, batchRecords: batchRecords, taken: make(chan *job, maxInFlight)}
	q.room.L, q.work.L = &q.mu, &q.mu
	q.free.New = func() any { return newJob() }
	return q
}

// Put copies a record in, and waits while the queue is full. It returns false if the pipeline has ended.
func (q *Queue) Put(r *record.Record) bool { return q.put(r, nil) }

// PutAt is Put for a record whose position the source wants back once it is delivered.
func (q *Queue) PutAt(r *record.Record, at Position) bool { return q.put(r, &at) }

func (q *Queue) put(r *record.Record, at *Position) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.heldBytes >= q.limitBytes && !q.closed {
		q.room.Wait()
	}
	if q.closed {
		return false
	}
	if j := q.add(r); at != nil {
		j.mark(*at)
	}
	return true
}

// Offer is Put for a source that cannot wait. What does not fit is dropped, and counted.
func (q *Queue) Offer(records []record.Record) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range records {
		if q.heldBytes >= q.limitBytes || q.closed {
			q.dropped.Add(int64(len(records) - i))
			return
		}
		q.add(&records[i])
	}
}

// Flush waits until all that was put is delivered, the pipeline has failed, or ctx ends.
func (q *Queue) Flush(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { q.change(func() {}) })()
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting)+q.inFlight > 0 && !q.aborted && ctx.Err() == nil {
		q.room.Wait()
	}
}

func (q *Queue) add(r *record.Record) *job {
	n := len(q.waiting)
	if n == 0 || len(q.waiting[n-1].batch.Records) >= q.batchRecords || q.waiting[n-1].chargedBytes >= maxBatchBytes {
		q.open()
	}
	j := q.waiting[len(q.waiting)-1]
	j.batch.AppendCopy(r)
	j.received++
	q.charge(j)
	q.received.Add(1)
	return j
}

func (q *Queue) open() *job {
	j := q.free.Get().(*job)
	j.sequence, j.opened = q.nextSequence, time.Now()
	q.nextSequence++
	q.waiting = append(q.waiting, j)
	q.work.Signal()
	return j
}

func (q *Queue) charge(j *job) {
	size := j.batch.Bytes()
	q.heldBytes += size - j.chargedBytes
	j.chargedBytes = size
}

// take returns the oldest batch that no worker has, or nil when there will be no more.
func (q *Queue) take() *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 || q.inFlight == maxInFlight || q.workedBytes >= q.limitBytes || q.aborted {
		if q.aborted || q.closed && len(q.waiting) == 0 {
			q.work.Broadcast()
			return nil
		}
		q.work.Wait()
	}
	j := q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	q.inFlight++
	q.taken <- j
	return j
}

// worked counts a batch at the size that the stages have given it.
func (q *Queue) worked(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.charge(j)
	q.workedBytes += j.chargedBytes
}

// release frees a delivered batch.
func (q *Queue) release(j *job) {
	q.mu.Lock()
	q.inFlight--
	q.heldBytes -= j.chargedBytes
	q.workedBytes -= j.chargedBytes
	q.room.Broadcast()
	if len(q.waiting) > 0 {
		q.work.Broadcast()
	}
	q.mu.Unlock()
	j.reset()
	q.free.Put(j)
}

// close ends the input, with an empty batch that tells the stages so.
func (q *Queue) close() {
	q.change(func() { q.open().batch.Last, q.closed = true, true })
}

// abort gives up what is not yet delivered.
func (q *Queue) abort() { q.change(func() { q.closed, q.aborted = true, true }) }

func (q *Queue) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	q.room.Broadcast()
	q.work.Broadcast()
}

func (q *Queue) bytes() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.heldBytes
}
