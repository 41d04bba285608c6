package query

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
)

// idLength gives an id 40 random bits, so that those of a cluster's brokers differ too.
const idLength = 8

var errStopped = errors.New("an administrator stopped it")

// Running is a query that has not been closed.
type Running struct {
	ID      string
	Author  auth.Identity
	Started time.Time
	Waiting bool // for its turn
	SQL     string

	cancel context.CancelCauseFunc
}

// roster is an engine's queries, in the order that they arrived.
type roster struct {
	mu  sync.Mutex
	all []*Running
}

// enter lists a query until its result is closed, and returns the context that Cancel ends.
func (l *roster) enter(ctx context.Context, r *Result, sql string) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	r.listed = &Running{ID: rand.Text()[:idLength], Author: auth.IdentityOf(ctx), Started: time.Now(), Waiting: true, SQL: sql, cancel: cancel}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, r.listed)
	r.onClose(func() {
		cancel(nil)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.all = slices.DeleteFunc(l.all, func(q *Running) bool { return q == r.listed })
	})
	return ctx
}

// begin notes that a query has its turn.
func (l *roster) begin(q *Running) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q.Waiting = false
}

// Running returns this engine's queries, oldest first.
func (e *Engine) Running() []Running {
	e.roster.mu.Lock()
	defer e.roster.mu.Unlock()
	all := make([]Running, len(e.roster.all))
	for i, q := range e.roster.all {
		all[i] = *q
	}
	return all
}

// Cancel makes a query fail with ErrCanceled, and returns it if there is one with that id.
func (e *Engine) Cancel(id string) (_ Running, found bool) {
	for _, q := range e.Running() {
		if q.ID == id {
			q.cancel(errStopped)
			return q, true
		}
	}
	return Running{}, false
}
