package log

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// Larger frames wait in a lane of their own, so that small ones keep flowing.
	largeFrameBytes = 8 << 20
	// A frame is written from where it lies when the padding after it is slight
	// and its batches are too large to gain from being gathered by partition.
	minDirectFrameBytes = 128 << 10
	minDirectBatchBytes = 16 << 10
)

// Frame is memory from the log's budget, for batches on their way in.
type Frame struct {
	buffer *buffer.Buffer
	grant  buffer.Grant
}

// NewFrame waits for room in the budget. The caller submits the frame or releases it.
func (l *Log) NewFrame(ctx context.Context, bytes int) (*Frame, error) {
	quota := l.memory.writes
	if bytes > largeFrameBytes {
		quota = l.memory.largeWrites
	}
	grant, err := quota.Wait(ctx, buffer.RoundUp(bytes))
	if err != nil {
		return nil, err
	}
	return &Frame{buffer: l.memory.pool.Take(bytes), grant: grant}, nil
}

// Bytes returns the frame's memory.
func (f *Frame) Bytes() []byte { return f.buffer.Bytes }

// Release gives the memory back.
func (f *Frame) Release() {
	if f.buffer != nil {
		f.buffer.Release()
		f.buffer = nil
	}
	f.grant.Release()
}

// positionOf returns where a part of the frame begins.
func (f *Frame) positionOf(part []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(f.buffer.Bytes))))
}

// Write is one batch for one partition, and then what became of it.
type Write struct {
	Topic     *topic.Topic
	Partition int32
	Batch     batch.Batch // validated; not to be touched once it is submitted

	// Follows says that an earlier batch of the producer was refused on its way here. The
	// partition must then know the producer, or it could not tell that this one is overtaking.
	Follows bool

	Base  Offset // the batch's first offset
	Start Offset // the partition's first offset
	// Err is why the batch has no offsets. A write submitted with one is passed over.
	Err error

	partition *partition
	piece     *piece // the memory that holds the batch
	position  int64  // in the flush
	indexed   bool
}

// Append is writes that are flushed and committed together.
type Append struct {
	stream *Stream
	frame  *Frame
	writes []*Write
	bytes  int
	direct bool // the frame is written as it is
	done   chan struct{}
}

// Done is closed once every write is durable or has its error.
func (a *Append) Done() <-chan struct{} { return a.done }

func (a *Append) finish() {
	a.frame.Release()
	for _, w := range a.writes {
		w.Batch, w.piece = nil, nil
	}
	close(a.done)
}

// fail ends the append, and its stream, with an error.
func (a *Append) fail(err error) {
	a.stream.failure.CompareAndSwap(nil, &err)
	for _, w := range a.writes {
		w.Err = err
	}
	a.finish()
}

// blankGaps zeroes all but the batches, so that nothing else of the request reaches the store.
func (a *Append) blankGaps() {
	all, kept := a.frame.buffer.Padded(), 0
	for _, w := range a.writes {
		position := a.frame.positionOf(w.Batch)
		clear(all[kept:position])
		kept = position + len(w.Batch)
	}
	clear(all[kept:])
}

// Stream is one producer's appends, which are committed in the order submitted.
// After a failure to store one it fails all that follow, since they would
// overtake the one that the producer sends again.
type Stream struct {
	log     *Log
	failure atomic.Pointer[error]
}

// NewStream starts a stream. It needs no closing.
func (l *Log) NewStream() *Stream { return &Stream{log: l} }

// Err returns the failure that ended the stream, if one has.
func (s *Stream) Err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Submit starts an append and takes over the frame, in which the batches lie in order.
func (s *Stream) Submit(frame *Frame, writes []Write) *Append {
	a := &Append{stream: s, frame: frame, writes: make([]*Write, 0, len(writes)), done: make(chan struct{})}
	for i := range writes {
		if w := &writes[i]; w.Err == nil {
			w.partition = s.log.partitions.get(Partition{w.Topic.ID, w.Partition})
			a.writes, a.bytes = append(a.writes, w), a.bytes+len(w.Batch)
		}
	}
	if len(a.writes) == 0 {
		a.finish()
		return a
	}
	a.direct = a.bytes >= max(minDirectFrameBytes, minDirectBatchBytes*len(a.writes), len(frame.Bytes())/10*9)
	if a.direct {
		a.blankGaps()
	}
	if err := s.Err(); err != nil {
		a.fail(err)
	} else if !s.log.queue.add(a) {
		a.fail(ErrClosed)
	}
	return a
}

// queue is the appends that wait for a flush. The memory budget bounds it.
type queue struct {
	ready chan struct{} // signalled on every change

	mu      sync.Mutex
	waiting []*Append
	closed  bool
}

func (q *queue) add(a *Append) (open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.waiting = append(q.waiting, a)
		q.signal()
	}
	return !q.closed
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.signal()
}

func (q *queue) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// gather waits until there are that many bytes of appends, a time has come, or the queue is closed.
func (q *queue) gather(bytes int, until time.Time) {
	timeout := time.NewTimer(time.Until(until))
	defer timeout.Stop()
	for !q.has(bytes) {
		select {
		case <-q.ready:
		case <-timeout.C:
			return
		}
	}
}

func (q *queue) has(bytes int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.waiting {
		bytes -= a.bytes
	}
	return bytes <= 0 || q.closed
}

// take waits for appends and returns about maxBytes of them at most, or none once the queue is closed and empty.
func (q *queue) take(maxBytes int) []*Append {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.closed {
		q.mu.Unlock()
		<-q.ready
		q.mu.Lock()
	}
	n := 0
	for bytes := 0; n < len(q.waiting) && bytes < maxBytes; n++ {
		bytes += q.waiting[n].bytes
	}
	taken := q.waiting[:n:n]
	q.waiting = append([]*Append(nil), q.waiting[n:]...)
	return taken
}
