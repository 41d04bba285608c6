package duck

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	api "github.com/duckdb/duckdb-go-bindings"
)

// source is a view's parts, as a table function of one session.
type source struct {
	session *Session
	view    View
}

// PanicError is a panic in a Part, which ends the query and not the process.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// guard runs work. An error or a panic cancels the session, so that the caller
// gets the Go error itself and not DuckDB's rendering of it.
func (src *source) guard(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{value, debug.Stack()}
		}
		if err != nil {
			err = fmt.Errorf("read %s.%s: %w", src.view.Schema, src.view.Name, err)
			src.session.cancel(err)
		}
	}()
	return work()
}

func (src *source) declare(info api.BindInfo) error {
	for _, field := range src.view.Columns.Fields() {
		logical, err := logicalType(field, true)
		if err != nil {
			return err
		}
		api.BindAddResultColumn(info, field.Name, logical)
		api.DestroyLogicalType(&logical)
	}
	if src.view.PartRows > 0 {
		api.BindSetCardinality(info, api.IdxT(src.view.PartRows), false)
	}
	return nil
}

// parallelism is half the session's threads, because each scanner also keeps a
// goroutine busy, and at ordinary priority.
func (src *source) parallelism() int {
	return max(1, min(len(src.view.Parts), src.session.limits.Threads/2))
}

// scan is one pass over a source, whose scanners take its parts in turn.
type scan struct {
	*source
	columns []int
	taken   atomic.Int64
}

// scanner feeds one DuckDB task. Its goroutine prepares a batch while DuckDB
// works on the last. iter.Pull will not do: a task moves between threads, and
// a coroutine made in a cgo callback may not.
type scanner struct {
	stop   context.CancelFunc
	empty  chan api.DataChunk
	filled chan struct{}
	ended  chan struct{}
	err    error // set before ended is closed
}

// next fills chunk, or leaves it empty when there are no more rows.
func (w *scanner) next(shared *scan, chunk api.DataChunk) error {
	if w.stop == nil {
		w.start(shared)
	}
	select {
	case w.empty <- chunk:
	case <-w.ended:
		return w.err
	}
	select {
	case <-w.filled:
		return nil
	case <-w.ended:
		return w.err
	}
}

func (w *scanner) start(shared *scan) {
	ctx, stop := context.WithCancel(shared.session.ctx)
	*w = scanner{stop: stop, empty: make(chan api.DataChunk), filled: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(w.ended)
		w.err = shared.guard(func() error {
			err := w.feed(ctx, shared)
			if ctx.Err() != nil && shared.session.ctx.Err() == nil {
				return nil // DuckDB has all the rows it wants
			}
			return err
		})
	}()
}

func (w *scanner) feed(ctx context.Context, shared *scan) error {
	parts := shared.view.Parts
	for i := shared.taken.Add(1) - 1; i < int64(len(parts)); i = shared.taken.Add(1) - 1 {
		for batch, err := range parts[i](ctx, shared.columns) {
			if err != nil {
				return err
			}
			if batch.NumRows() == 0 {
				continue // an empty chunk would end the scan
			}
			select {
			case chunk := <-w.empty:
				if err := shared.fill(chunk, batch); err != nil {
					return err
				}
				w.filled <- struct{}{}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (w *scanner) close() {
	if w.stop != nil {
		w.stop()
		<-w.ended
	}
}
