package storetest

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/penstock-io/penstock/internal/store"
)

type segment struct {
	store.Segment
	faulty *Faulty
	name   string

	mu     sync.Mutex
	failed error
}

// CreateSegment implements store.Directory.
func (f *Faulty) CreateSegment(ctx context.Context, name string, sizeHint int64) (store.Segment, error) {
	s := &segment{faulty: f, name: name}
	err := f.suffer(f.fault(CreateSegment, name), func() (err error) {
		s.Segment, err = f.Directory.CreateSegment(ctx, name, sizeHint)
		return err
	})
	if err != nil {
		if s.Segment != nil {
			_ = s.abandon()
		}
		return nil, err
	}
	return s, nil
}

func (s *segment) WriteAt(buffers [][]byte, position int64) error {
	written := span{position, position}
	for _, b := range buffers {
		written.end += int64(len(b))
	}
	return s.faulty.suffer(s.faulty.fault(Write, s.name), func() error {
		defer s.faulty.volatile.write(s.name, written)
		return s.Segment.WriteAt(buffers, position)
	})
}

// Sync covers no more than it promises: the writes that finished before it was called.
func (s *segment) Sync() error {
	covered := s.faulty.volatile.written(s.name)
	fault := s.faulty.fault(Sync, s.name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed != nil {
		return s.failed
	}
	s.failed = s.faulty.suffer(fault, func() error {
		if fault == SkipSync {
			return nil
		}
		err := s.Segment.Sync()
		if err == nil {
			s.faulty.volatile.sync(s.name, covered)
		}
		return err
	})
	return s.failed
}

func (s *segment) Close(size int64) error {
	err := s.faulty.powered(func() error { return s.Segment.Close(size) })
	if errors.Is(err, ErrPowerLoss) {
		_ = s.abandon()
	}
	return err
}

// abandon closes the file and leaves it as it is.
func (s *segment) abandon() error {
	var size int64
	if info, err := os.Stat(s.faulty.Path(s.name)); err == nil {
		size = info.Size()
	}
	return s.Segment.Close(size)
}
