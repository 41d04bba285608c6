package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/render"
)

const (
	watchInterval = 100 * time.Millisecond
	noteInterval  = 10 * time.Second // between two notes of one kind
)

// watch reports trouble as it happens, and ends a stop that the sink does not let finish.
func (e *Engine) watch(running, wanted context.Context, fail context.CancelCauseFunc) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var drops, failures, stalls throttle
	var noted Summary
	var stopped time.Time
	for {
		var now time.Time
		select {
		case <-running.Done():
			return
		case now = <-ticker.C:
		}
		if dropped := e.queue.dropped.Load() + e.systemDrops(); dropped > noted.Dropped && drops.allows(now) {
			e.Notef("Dropped %s that came faster than they could be delivered.", render.Count(dropped-noted.Dropped, "record"))
			noted.Dropped = dropped
		}
		if dead := e.metrics.deadLetters.Load(); dead > noted.DeadLetters && failures.allows(now) {
			e.Notef("%s for %s, the last from %s", render.Count(dead-noted.DeadLetters, "dead letter"),
				e.Output.DeadLetter, render.Printable(*e.lastFailure.Load()))
			noted.DeadLetters = dead
		}
		if stopped.IsZero() && wanted.Err() != nil {
			stopped = now
		}
		since := e.awaitedSince.Load()
		if since == 0 {
			continue
		}
		waited := now.Sub(time.Unix(0, since))
		if !stopped.IsZero() && min(waited, now.Sub(stopped)) > e.Patience {
			fail(fmt.Errorf("the brokers acknowledged nothing for %v", waited.Round(time.Second)))
		} else if waited > noteInterval && stalls.allows(now) {
			e.Notef("The brokers have acknowledged nothing for %v. Still trying.", waited.Round(time.Second))
		}
	}
}

type throttle struct{ last time.Time }

func (t *throttle) allows(now time.Time) bool {
	if now.Sub(t.last) < noteInterval {
		return false
	}
	t.last = now
	return true
}

func (e *Engine) systemDrops() int64 {
	if d, ok := e.Source.(Dropper); ok {
		return d.SystemDrops()
	}
	return 0
}
