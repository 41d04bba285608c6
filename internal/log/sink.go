package log

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
)

// maxSegmentAge closes a quiet broker's segment, so that upkeep can squeeze out its padding.
const maxSegmentAge = time.Hour

// segment is a file that this broker is filling or has yet to seal.
type segment struct {
	id      files.ID
	file    store.Segment // nil once closed
	created time.Time
	size    int64 // guarded by the sink's mutex

	users  atomic.Int32 // flushes that are not yet committed or failed
	broken atomic.Bool
}

// target is where one flush goes.
type target struct {
	location
	segment *segment // nil for an object of the flush's own
}

// claim records that some of the bytes of a flush are live.
func (t target) claim(c *files.Change, flushBytes, liveBytes int64) {
	if t.segment == nil {
		c.AddPart(files.File{ID: t.file, Kind: files.Segment, Size: flushBytes}, liveBytes)
	} else {
		c.Extend(t.file, t.position+flushBytes, liveBytes)
	}
}

// sink gives flushes their places: one after another in a directory's segments, or each in an object.
type sink struct {
	files        *files.Manager
	directory    store.Directory
	objects      store.Objects // set instead of directory
	segmentBytes int64

	mu      sync.Mutex
	current *segment
	retired []*segment
}

func newSink(c Config) sink {
	if directory, grows := c.Store.(store.Directory); grows {
		return sink{files: c.Files, directory: directory, segmentBytes: c.SegmentBytes}
	}
	return sink{files: c.Files, objects: c.Store.(store.Objects)}
}

// blockBytes returns what a flush's size is a multiple of.
func (s *sink) blockBytes() int64 {
	if s.directory == nil {
		return store.Alignment
	}
	return int64(s.directory.BlockBytes())
}

func (s *sink) write(t target, buffers [][]byte) error {
	if t.segment == nil {
		return s.objects.PutBuffers(context.Background(), files.Segment.Name(t.file), buffers)
	}
	err := t.segment.file.WriteAt(buffers, t.position)
	if err == nil {
		err = t.segment.file.Sync()
	}
	if err != nil {
		t.segment.broken.Store(true)
	}
	return err
}

// release says that no commit will name the target any more, and whether one is known to have.
func (s *sink) release(t target, stored bool) {
	if t.segment != nil {
		t.segment.users.Add(-1)
	} else if !stored && t != (target{}) {
		s.files.Discard(files.File{ID: t.file, Kind: files.Segment})
	}
}

// reserve finds a flush its place. Only an urgent one may start a segment in the store's reserve.
func (s *sink) reserve(ctx context.Context, bytes int64, urgent bool) (target, error) {
	if s.objects != nil {
		id, err := s.files.NewID(ctx)
		return target{location: location{file: id}}, err
	}
	s.retire(func(open *segment) bool {
		return open.size+bytes > s.segmentBytes || open.broken.Load() || !s.files.Owns(open.id)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		if err := s.start(ctx, max(bytes, s.segmentBytes), urgent); err != nil {
			return target{}, err
		}
	}
	t := target{location{s.current.id, s.current.size}, s.current}
	s.current.size += bytes
	s.current.users.Add(1)
	return t, nil
}

func (s *sink) start(ctx context.Context, bytes int64, urgent bool) error {
	if err := s.files.MeasureRoom(); err != nil && !urgent {
		return err
	}
	id, err := s.files.NewID(ctx)
	if err != nil {
		return err
	}
	file, err := s.directory.CreateSegment(ctx, files.Segment.Name(id), bytes)
	if err != nil {
		s.files.Discard(files.File{ID: id, Kind: files.Segment})
		return err
	}
	s.current = &segment{id: id, file: file, created: time.Now()}
	return nil
}

// retire puts no more flushes in the current segment, if spent says so.
func (s *sink) retire(spent func(*segment) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && spent(s.current) {
		s.retired, s.current = append(s.retired, s.current), nil
	}
}

// sealLater queues segments for sealRetired.
func (s *sink) sealLater(segments ...*segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = append(s.retired, segments...)
}

// takeIdle removes and returns the retired segments that no flush is using.
func (s *sink) takeIdle() (idle []*segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = slices.DeleteFunc(s.retired, func(seg *segment) bool {
		if seg.users.Load() > 0 {
			return false
		}
		idle = append(idle, seg)
		return true
	})
	return idle
}

// rollSegment retires a segment that is old, or whose bytes are mostly
// released: only a sealed segment can be deleted or rewritten.
func (l *Log) rollSegment(ctx context.Context, now time.Time) error {
	l.sink.mu.Lock()
	current := l.sink.current
	l.sink.mu.Unlock()
	if current == nil {
		return nil
	}
	u, err := files.ReadUsage(ctx, l.config.Catalog, current.id)
	if now.Sub(current.created) > maxSegmentAge || u.Live < (u.Claimed+1)/2 || l.config.Files.LowOnSpace() {
		l.sink.retire(func(open *segment) bool { return open == current })
	}
	return err
}

// sealRetired closes the retired segments and records their final sizes.
func (l *Log) sealRetired(ctx context.Context) error {
	idle := l.sink.takeIdle()
	if len(idle) == 0 {
		return nil
	}
	var closeErr error
	for _, seg := range idle {
		if seg.file != nil {
			closeErr = errors.Join(closeErr, seg.file.Close(seg.size))
			seg.file = nil
		}
	}
	_, err := l.config.Files.Update(ctx, nil, func(_ catalog.Reader, c *files.Change) error {
		for _, seg := range idle {
			c.Seal(seg.id, seg.size)
		}
		return nil
	})
	if err != nil {
		l.sink.sealLater(idle...)
		return fmt.Errorf("seal segments: %w", err)
	}
	return closeErr
}
