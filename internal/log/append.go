package log

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// A frame is written from where it lies when the padding after it is slight
	// and its batches are too large to gain from being gathered by partition.
	minDirectFrameBytes = 128 << 10
	minDirectBatchBytes = 16 << 10
)

// Frame is memory from the log's budget, for batches on their way in.
type Frame struct {
	buffer *buffer.Buffer
	grant  buffer.Grant
	extras []*buffer.Growing
}

// NewFrame waits for room in the budget. The caller submits the frame or releases it.
func (l *Log) NewFrame(ctx context.Context, bytes int) (*Frame, error) {
	quota := l.memory.writes
	if bytes > buffer.MaxHeldBytes {
		quota = l.memory.spooledWrites
	} else if bytes > LargeFrameBytes {
		quota = l.memory.largeWrites
	}
	grant, err := quota.Wait(ctx, buffer.RoundUp(bytes))
	if err != nil {
		return nil, err
	}
	f := &Frame{grant: grant}
	if bytes <= buffer.MaxHeldBytes {
		f.buffer = l.memory.pool.Take(bytes)
	} else if f.buffer, err = buffer.Spool(bytes); err != nil {
		f.Release()
		return nil, fmt.Errorf("%w: %w", ErrStorage, err)
	}
	return f, nil
}

// Extra returns more memory that lasts as long as the frame, for a batch that is rebuilt.
func (f *Frame) Extra() *buffer.Growing {
	f.extras = append(f.extras, new(buffer.Growing))
	return f.extras[len(f.extras)-1]
}

// Bytes returns the frame's memory.
func (f *Frame) Bytes() []byte { return f.buffer.Bytes }

// Release gives the memory back.
func (f *Frame) Release() {
	if f.buffer != nil {
		f.buffer.Release()
		f.buffer = nil
	}
	for _, extra := range f.extras {
		extra.Release()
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
	// Exact says that the batch must keep the base offset that it has, or else be refused.
	Exact bool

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
	direct bool       // the frame is written as it is
	file   files.File // instead, for one that is too large for a flush
	done   chan struct{}
	began  time.Time

	carried *catalog.Batch
	refusal error // of all its writes, in the commit being decided
}

// Done is closed once every write is durable or has its error.
func (a *Append) Done() <-chan struct{} { return a.done }

func (a *Append) finish() {
	for _, w := range a.writes {
		w.Batch, w.piece = nil, nil
	}
	a.frame.Release()
	close(a.done)
}

// fail ends the append, and its stream, with an error.
func (a *Append) fail(err error) {
	a.stream.failure.CompareAndSwap(nil, &err)
	for _, w := range a.writes {
		w.Err = err
	}
	a.count()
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
	return s.SubmitCarrying(frame, writes, nil)
}

// SubmitCarrying is Submit with a carried batch, as Log.Append describes.
func (s *Stream) SubmitCarrying(frame *Frame, writes []Write, carried *catalog.Batch) *Append {
	a := &Append{stream: s, frame: frame, carried: carried, writes: make([]*Write, 0, len(writes)), done: make(chan struct{}), began: time.Now()}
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
	err := s.Err()
	if err == nil && a.bytes > LargeFrameBytes {
		err = s.log.writeAlone(a)
	} else if a.direct = frame.holds(a); a.direct {
		a.blankGaps()
	}
	if err != nil {
		a.fail(err)
	} else if s.log.unwrittenBytes.Add(int64(a.bytes)); !s.log.queue.add(a) {
		a.fail(ErrClosed)
	}
	return a
}

// holds reports whether the frame is little else than an append's batches, and can be written as it is.
func (f *Frame) holds(a *Append) bool {
	return len(f.extras) == 0 && a.bytes >= max(minDirectFrameBytes, minDirectBatchBytes*len(a.writes), len(f.Bytes())/10*9)
}
