package dir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/penstock-io/penstock/internal/store"
)

type segment struct {
	courtesy *courtesy
	file     *os.File
	written  atomic.Int64 // how many writes have finished

	// Writes to a RAM disk cannot overlap, and one that waits for its turn in the kernel keeps a core spinning.
	inMemory bool
	writing  sync.Mutex

	syncing sync.Mutex
	synced  int64 // how many of them the last sync covered
	failed  error
}

// CreateSegment implements store.Directory.
func (s *Store) CreateSegment(_ context.Context, name string, sizeHint int64) (store.Segment, error) {
	f, err := s.create(name)
	if err != nil {
		return nil, translate(err)
	}
	setDirect(f, true)
	created := &segment{courtesy: &s.courtesy, file: f, inMemory: inMemory(f)}
	if !created.inMemory { // where taking all the pages at once would hold the writes up
		preallocate(f, sizeHint)
	}
	if err := syncFolder(filepath.Dir(f.Name())); err != nil {
		return nil, errors.Join(translate(err), f.Close())
	}
	return created, nil
}

func (s *segment) WriteAt(buffers [][]byte, position int64) error {
	if s.inMemory {
		s.writing.Lock()
		defer s.writing.Unlock()
	}
	var bytes int
	for _, b := range buffers {
		bytes += len(b)
	}
	err := s.courtesy.write(bytes, func() error { return writeAt(s.file, buffers, position) })
	// Some file systems accept direct I/O when asked and refuse it when tried.
	if errors.Is(err, syscall.EINVAL) && setDirect(s.file, false) {
		err = writeAt(s.file, buffers, position)
	}
	s.written.Add(1)
	return translate(err)
}

func (s *segment) Sync() error {
	needed := s.written.Load()
	s.syncing.Lock()
	defer s.syncing.Unlock()
	if s.failed == nil && s.synced < needed {
		s.synced = s.written.Load()
		s.failed = translate(s.courtesy.write(0, func() error { return syncData(s.file) }))
	}
	return s.failed
}

func (s *segment) Close(size int64) error {
	return errors.Join(s.file.Truncate(size), s.file.Close())
}
