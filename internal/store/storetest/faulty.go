package storetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/store"
)

// Op is a kind of call that can be made to go wrong.
type Op int

// The operations.
const (
	Put  Op = iota
	Read    // Open and ReadAt
	Delete
	CreateSegment
	Write // to a segment
	Sync  // of a segment
)

// Fault is what happens to one call.
type Fault int

// The faults.
const (
	None      Fault = iota
	Fail            // nothing is done, and the caller gets ErrInjected
	LoseReply       // the call is carried out, and the caller gets ErrInjected
	SkipSync        // a Put or a Sync reports success and makes nothing durable
)

var (
	// ErrInjected is the error of every injected fault.
	ErrInjected = errors.New("injected store fault")
	// ErrPowerLoss is the error of every call after a power loss.
	ErrPowerLoss = fmt.Errorf("%w: the power is off", ErrInjected)
)

// Faulty is a store whose calls can be failed, delayed or left unanswered, and
// which can lose power.
type Faulty struct {
	store.Directory
	choose atomic.Pointer[func(Op, string) Fault]
	space  atomic.Pointer[func() store.Space]

	// power is shared by the calls that are touching the disk. It is never held
	// while a caller's code runs, so PowerLoss may be called from anywhere.
	power sync.RWMutex
	off   bool

	volatile volatile
}

// NewFaulty wraps a store. It has no faults until they are asked for.
func NewFaulty(s store.Directory) *Faulty { return &Faulty{Directory: s} }

// Inject makes choose decide the fate of each call; it may block to delay
// one. Nil ends the faults.
func (f *Faulty) Inject(choose func(op Op, name string) Fault) { f.choose.Store(&choose) }

// SetSpace makes Space report what measure says. Nil restores the real figures.
func (f *Faulty) SetSpace(measure func() store.Space) { f.space.Store(&measure) }

func (f *Faulty) fault(op Op, name string) Fault {
	if choose := f.choose.Load(); choose != nil && *choose != nil {
		return (*choose)(op, name)
	}
	return None
}

// powered runs call unless the power is off, and keeps it on meanwhile.
func (f *Faulty) powered(call func() error) error {
	f.power.RLock()
	defer f.power.RUnlock()
	if f.off {
		return ErrPowerLoss
	}
	return call()
}

// suffer runs call as far as the fault allows.
func (f *Faulty) suffer(fault Fault, call func() error) error {
	return f.powered(func() error {
		if fault == Fail {
			return ErrInjected
		}
		if err := call(); err != nil || fault != LoseReply {
			return err
		}
		return ErrInjected
	})
}

// Put implements store.Store.
func (f *Faulty) Put(ctx context.Context, name string, fill func(io.Writer) error) error {
	fault := f.fault(Put, name)
	return f.suffer(fault, func() error {
		err := f.Directory.Put(ctx, name, func(w io.Writer) error {
			f.volatile.create(name)
			return f.fillUnlocked(w, fill)
		})
		if err == nil && fault != SkipSync {
			f.volatile.forget(name)
		}
		return err
	})
}

// fillUnlocked lets the power fail while fill runs, between any two of its writes.
func (f *Faulty) fillUnlocked(w io.Writer, fill func(io.Writer) error) (err error) {
	f.power.RUnlock()
	defer func() {
		if f.power.RLock(); f.off {
			err = ErrPowerLoss
		}
	}()
	return fill(stream{f, w.Write})
}

// stream is a file's Read or Write, which works while there is power.
type stream struct {
	faulty *Faulty
	move   func([]byte) (int, error)
}

func (s stream) Read(p []byte) (n int, err error) {
	err = s.faulty.powered(func() (err error) {
		n, err = s.move(p)
		return err
	})
	return n, err
}

func (s stream) Write(p []byte) (int, error) { return s.Read(p) }

// Open implements store.Store.
func (f *Faulty) Open(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	var file io.ReadCloser
	err := f.suffer(f.fault(Read, name), func() (err error) {
		file, err = f.Directory.Open(ctx, name, position)
		return err
	})
	if err != nil {
		if file != nil {
			_ = file.Close()
		}
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{stream{f, file.Read}, file}, nil
}

// ReadAt implements store.Store.
func (f *Faulty) ReadAt(ctx context.Context, name string, p []byte, position int64) (n int, err error) {
	err = f.suffer(f.fault(Read, name), func() (err error) {
		n, err = f.Directory.ReadAt(ctx, name, p, position)
		return err
	})
	return n, err
}

// Delete implements store.Store.
func (f *Faulty) Delete(ctx context.Context, name string) error {
	return f.suffer(f.fault(Delete, name), func() error {
		f.volatile.forget(name)
		return f.Directory.Delete(ctx, name)
	})
}

// List implements store.Store.
func (f *Faulty) List(ctx context.Context, folder string) iter.Seq2[store.Info, error] {
	if err := f.checkPower(); err != nil {
		return func(yield func(store.Info, error) bool) { yield(store.Info{}, err) }
	}
	return f.Directory.List(ctx, folder)
}

// Space implements store.Store.
func (f *Faulty) Space() (store.Space, error) {
	if err := f.checkPower(); err != nil {
		return store.Space{}, err
	}
	if measure := f.space.Load(); measure != nil && *measure != nil {
		return (*measure)(), nil
	}
	return f.Directory.Space()
}

func (f *Faulty) checkPower() error { return f.powered(func() error { return nil }) }
