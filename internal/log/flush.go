package log

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/buffer"
)

const (
	maxFlushBytes = LargeFrameBytes
	// maxWritingFlushes keeps the disk busy while one flush waits for its sync.
	maxWritingFlushes     = 3
	maxUncommittedFlushes = 64

	// An object store wants many uploads at once, and charges for each.
	maxUploadingFlushes = 16
	fullObjectBytes     = 4 << 20
)

// flush is the appends that one write and one sync make durable.
type flush struct {
	appends []*Append
	bytes   int64 // with padding
	writes  int
	pieces  []*piece

	target    target
	written   chan struct{} // closed once the flush is synced or err is set
	err       error
	liveBytes int64 // in the commit being decided
	stored    bool  // a commit has indexed some of it
}

// flushAll starts a flush whenever there is work and room, and passes the flushes on in order.
func (l *Log) flushAll(started chan<- *flush) {
	defer close(started)
	slots, objects := make(chan struct{}, maxWritingFlushes), l.sink.objects != nil
	if objects {
		slots = make(chan struct{}, maxUploadingFlushes)
	}
	for last := (time.Time{}); ; last = time.Now() {
		if slots <- struct{}{}; objects {
			l.queue.gather(fullObjectBytes, last.Add(l.config.FlushInterval))
		}
		f := newFlush(l.queue.take(maxFlushBytes), l.sink.blockBytes())
		if len(f.appends) == 0 {
			return
		}
		first := f.appends[0]
		if first.alone() {
			f.target, f.bytes = target{location: location{file: first.file.ID}}, first.file.Size
		} else {
			urgent := slices.ContainsFunc(f.appends, func(a *Append) bool { return a.carried != nil })
			f.target, f.err = l.sink.reserve(context.Background(), f.bytes, urgent)
		}
		l.running.Go(func() {
			if f.err == nil && !first.alone() {
				f.layOut(l.memory.pool)
				began := time.Now()
				f.err = l.sink.write(f.target, f.buffers())
				l.Meters.Flush.Since(began)
			}
			if f.err != nil {
				f.err = fmt.Errorf("%w: %w", ErrStorage, f.err)
			}
			for _, a := range f.appends {
				l.unwrittenBytes.Add(-int64(a.bytes))
			}
			close(f.written)
			<-slots
		})
		started <- f
	}
}

func newFlush(appends []*Append, blockBytes int64) *flush {
	f := &flush{appends: appends, written: make(chan struct{})}
	for _, a := range appends {
		if f.writes += len(a.writes); a.direct {
			f.bytes += int64(len(a.frame.buffer.Padded()))
		} else {
			f.bytes += int64(a.bytes)
		}
	}
	f.bytes = (f.bytes + blockBytes - 1) / blockBytes * blockBytes
	return f
}

// layOut gives each batch its place: large frames as they are, then one
// buffer into which the other batches are gathered by partition.
func (f *flush) layOut(pool *buffer.Pool) {
	var position int64
	var small []*Write
	smallBytes := 0
	for _, a := range f.appends {
		if !a.direct {
			small, smallBytes = append(small, a.writes...), smallBytes+a.bytes
			continue
		}
		p := &piece{buffer: a.frame.buffer}
		for _, w := range a.writes {
			w.piece, w.position = p, position+int64(a.frame.positionOf(w.Batch))
		}
		f.pieces, position = append(f.pieces, p), position+int64(len(p.buffer.Padded()))
		a.frame.buffer = nil
	}
	if len(small) == 0 {
		return
	}
	slices.SortStableFunc(small, func(a, b *Write) int { return a.partition.Compare(b.partition.Partition) })
	p := &piece{buffer: pool.Take(smallBytes)}
	rest := p.buffer.Padded()
	for _, w := range small {
		n := copy(rest, w.Batch)
		w.Batch, w.piece, w.position = rest[:n], p, position
		rest, position = rest[n:], position+int64(n)
	}
	clear(rest)
	f.pieces = append(f.pieces, p)
}

// buffers leaves out the padding past the flush's end, which it has where a block is less than a page.
func (f *flush) buffers() [][]byte {
	buffers, left := make([][]byte, len(f.pieces)), int(f.bytes)
	for i, p := range f.pieces {
		padded := p.buffer.Padded()
		buffers[i] = padded[:min(len(padded), left)]
		left -= len(buffers[i])
	}
	return buffers
}

func (f *flush) isWritten() bool {
	select {
	case <-f.written:
		return true
	default:
		return false
	}
}
