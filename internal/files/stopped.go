package files

import (
	"context"
	"errors"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

// ErrRunning means that work which needs the data to itself has found a broker on it.
var ErrRunning = errors.New("a broker is running on this catalog; stop them all first")

// Stillness is a catalog on which no broker was running at some moment.
type Stillness struct {
	catalog catalog.Reader
	seen    roll
}

// ExpectStopped fails with ErrRunning if a broker is running. One that did not
// stop cleanly is taken for stopped if it commits nothing for the patience given.
func ExpectStopped(ctx context.Context, r catalog.Reader, patience time.Duration) (*Stillness, error) {
	const pause = 100 * time.Millisecond
	seen, err := readRoll(ctx, r)
	if err != nil {
		return nil, err
	}
	s, doubtful := &Stillness{r, seen}, false
	for _, w := range seen.writers {
		doubtful = doubtful || !w.gone()
	}
	for waited := time.Duration(0); doubtful && waited < patience; waited += pause {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if err := s.Check(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Check fails with ErrRunning if a broker has started or committed since.
func (s *Stillness) Check(ctx context.Context) error {
	now, err := readRoll(ctx, s.catalog)
	if err == nil && s.seen.precedes(now) {
		return ErrRunning
	}
	return err
}
