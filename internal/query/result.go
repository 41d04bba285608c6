package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/duck"
)

// Result is a running query, whose rows are computed as they are read. It is
// not safe for concurrent use.
type Result struct {
	*duck.Rows

	engine   *Engine
	plan     *plan
	listed   *Running
	ctx      context.Context
	limits   duck.Limits
	cleanups []func()
}

// Context ends when the query is cancelled, runs out of time or is closed. The
// query keeps its turn until Close, so a caller that may block while sending
// rows must watch it.
func (r *Result) Context() context.Context { return r.ctx }

// Err returns what cut the result short, if anything did. Call it once, when Next has returned false.
func (r *Result) Err() error { return r.explain(r.Rows.Err()) }

// Close stops the query and frees what it holds.
func (r *Result) Close() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	r.cleanups = nil
}

func (r *Result) onClose(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

// limit gives the query a context that also ends at the time limit and with the engine.
func (r *Result) limit(ctx context.Context) {
	timeout := r.engine.config.Timeout
	ctx, cancel := context.WithCancelCause(ctx)
	stopWatching := context.AfterFunc(r.engine.closed, func() { cancel(ErrClosed) })
	ctx, stopTimer := context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("%w: the limit is %s; read less, or raise the server's --query-timeout", ErrTimeout, timeout))
	r.ctx = ctx
	r.onClose(func() {
		stopWatching()
		stopTimer()
		cancel(nil)
	})
}

func (r *Result) start(s Statement, work func(*plan) error) error {
	e := r.engine
	select {
	case e.running <- struct{}{}:
		r.onClose(func() { <-e.running })
		e.roster.begin(r.listed)
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
	// The session's scans read the snapshot, so the session must end first.
	p := &plan{engine: e, ctx: r.ctx, Statement: s}
	r.plan = p
	r.onClose(p.release)
	r.limits = e.sessionLimits()
	session, err := duck.Open(r.ctx, r.limits)
	if err != nil {
		return err
	}
	r.onClose(session.Close)
	p.session = session
	if err = work(p); err == nil && p.rows != nil {
		r.Rows = p.rows
		r.onClose(r.Rows.Close)
	}
	return err
}

// explain turns a failure into the error that the query's author should see.
func (r *Result) explain(err error) error {
	if crash, ok := errors.AsType[*duck.PanicError](err); ok {
		r.engine.config.Logger.Error("a query's scan panicked", "panic", crash.Value, "stack", string(crash.Stack))
	}
	if err == nil {
		return nil
	}
	r.engine.Meters.Errors.Add(1)
	switch cause := context.Cause(r.ctx); {
	case errors.Is(cause, ErrTimeout), errors.Is(cause, ErrClosed):
		return cause
	case cause != nil:
		return fmt.Errorf("%w: %w", ErrCanceled, cause)
	case errors.Is(err, duck.ErrMemory):
		// DuckDB's own advice is to change settings that are locked here.
		return fmt.Errorf("%w: the limit is %d MiB, and %d MiB on disk; select fewer rows or columns, or raise the server's --query-memory",
			ErrMemory, r.limits.MemoryBytes>>20, r.limits.SpillBytes>>20)
	default:
		return err
	}
}
