package catalogtest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Fault is what happens to one commit.
type Fault int

// The faults.
const (
	None      Fault = iota
	Fail            // nothing is applied, and the caller gets ErrInjected
	LoseReply       // the batch is applied, and the caller gets ErrInjected
)

// ErrInjected is the error of every injected fault.
var ErrInjected = fmt.Errorf("%w: injected fault", catalog.ErrUnavailable)

// Faulty is a catalog whose commits can be failed, delayed or left unanswered.
type Faulty struct {
	catalog.Catalog
	choose atomic.Pointer[func(*catalog.Batch) Fault]
}

// Inject makes choose decide the fate of each commit; it may block to delay
// one. Nil ends the faults.
func (f *Faulty) Inject(choose func(*catalog.Batch) Fault) { f.choose.Store(&choose) }

func (f *Faulty) fault(b *catalog.Batch) Fault {
	if choose := f.choose.Load(); choose != nil && *choose != nil {
		return (*choose)(b)
	}
	return None
}

// Commit implements catalog.Catalog.
func (f *Faulty) Commit(ctx context.Context, b *catalog.Batch) (catalog.Version, error) {
	fault := f.fault(b)
	if fault == Fail {
		return catalog.Absent, ErrInjected
	}
	version, err := f.Catalog.Commit(ctx, b)
	return reply(fault, version, err)
}

// CommitLocked implements catalog.Catalog.
func (f *Faulty) CommitLocked(ctx context.Context, lock []string, decide catalog.Decide) (catalog.Version, error) {
	fault := None
	version, err := f.Catalog.CommitLocked(ctx, lock, func(r catalog.Reader, b *catalog.Batch) error {
		if err := decide(r, b); err != nil || b.Empty() {
			return err
		}
		if fault = f.fault(b); fault == Fail {
			return ErrInjected
		}
		return nil
	})
	return reply(fault, version, err)
}

func reply(fault Fault, version catalog.Version, err error) (catalog.Version, error) {
	if fault == LoseReply && (err == nil || errors.Is(err, catalog.ErrConflict)) {
		return catalog.Absent, ErrInjected
	}
	return version, err
}
