package group

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/group/classic"
)

// liveGroup is one claim on a group: its rules, its timer and the requests
// that wait on it. Once unloaded it is never used again.
type liveGroup struct {
	c     *Coordinator
	id    string
	keys  keys
	claim string

	// turn is held across writes: shared by offset commits, which therefore
	// overlap, and exclusively by all else, so that no commit admitted in one
	// generation lands in the next. It is taken before mu.
	turn    sync.RWMutex
	version catalog.Version // of the record

	// mu is never held across I/O, so a heartbeat does not wait for a write.
	mu        sync.Mutex
	rules     *rules    // nil until loaded
	saving    bool      // a snapshot has been taken and is not yet durable
	unloaded  error     // why, once it is
	confirmed time.Time // the claim still stood at this time
	tickets   classic.Ticket
	waiting   map[classic.Ticket]chan<- classic.Reply
	timer     *time.Timer
	timerAt   time.Time // zero when the timer is not set
}

func newLiveGroup(c *Coordinator, id string) *liveGroup {
	return &liveGroup{c: c, id: id, keys: keysOf(id), claim: rand.Text(), waiting: map[classic.Ticket]chan<- classic.Reply{}}
}

// step is a call on a group's rules.
type step func(now time.Time, r *rules) error

// inMemory runs a step and leaves its effects, if it has any, to the caller.
func (g *liveGroup) inMemory(run step) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.unloaded != nil || g.rules == nil {
		return errUnloaded
	}
	defer g.setTimer()
	return run(time.Now(), g.rules)
}

// change runs a step, makes its outcome durable, and then sends its replies.
func (g *liveGroup) change(run func(now time.Time, r *rules)) error {
	g.turn.Lock()
	defer g.turn.Unlock()
	var unsaved *snapshot
	var replies []classic.Reply
	err := g.inMemory(func(now time.Time, r *rules) error {
		run(now, r)
		unsaved, replies = r.takeEffects()
		g.saving = unsaved != nil
		return nil
	})
	if err == nil && unsaved != nil {
		err = g.save(*unsaved)
	}
	if err == nil {
		g.finish(replies)
	}
	return err
}

// durably runs a step that has no replies without waiting for the turn,
// and returns once all that the step did or saw is durable. Saving takes
// the turn, so a commit admitted before the step lands before anyone hears of it.
func (g *liveGroup) durably(run func(now time.Time, r *rules)) error {
	var unsaved bool
	err := g.inMemory(func(now time.Time, r *rules) error {
		run(now, r)
		unsaved = g.saving || r.consumer.Unsaved()
		return nil
	})
	if err == nil && unsaved {
		err = g.change(func(time.Time, *rules) {})
	}
	return err
}

// finish ends a change that is durable.
func (g *liveGroup) finish(replies []classic.Reply) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.saving = false
	for _, reply := range replies {
		if waiter, ok := g.waiting[reply.Ticket]; ok {
			waiter <- reply
			delete(g.waiting, reply.Ticket)
		}
	}
}

// ask makes a change whose reply may come later, and waits for it.
func (g *liveGroup) ask(ctx context.Context, run func(time.Time, classic.Ticket, *rules)) (classic.Reply, error) {
	replied := make(chan classic.Reply, 1)
	err := g.change(func(now time.Time, r *rules) {
		g.tickets++
		g.waiting[g.tickets] = replied
		run(now, g.tickets, r)
	})
	// The other members may have followed the group to another broker, so
	// that no request would ever show us that it has gone.
	recheck := time.NewTicker(claimLifetime)
	defer recheck.Stop()
	for err == nil {
		select {
		case reply := <-replied:
			return reply, reply.Err
		case <-recheck.C:
			_ = g.hold(refuse) // a failure unloads the group, which sends it as the reply
		case <-ctx.Done():
			err = retryable(ctx.Err())
		}
	}
	return classic.Reply{}, err
}

// setTimer brings the timer forward to the rules' deadline. The caller holds mu.
func (g *liveGroup) setTimer() {
	deadline := g.rules.deadline()
	if deadline.IsZero() || !g.timerAt.IsZero() && !deadline.Before(g.timerAt) {
		return
	}
	g.timerAt = deadline
	if g.timer == nil {
		g.timer = time.AfterFunc(time.Until(deadline), func() { g.c.spawn(g.tick) })
	} else {
		g.timer.Reset(time.Until(deadline))
	}
}

func (g *liveGroup) tick() {
	if g.hold(refuse) != nil {
		return // the group has been unloaded, and its timeouts are for whoever loads it next
	}
	// A failure unloads the group too, and is logged where it happens.
	_ = g.change(func(now time.Time, r *rules) {
		g.timerAt = time.Time{}
		r.tick(now)
	})
}

// unload drops the group from memory and gives cause to the requests that wait on it.
func (g *liveGroup) unload(cause error) {
	g.c.forget(g)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unloaded = cause
	if g.timer != nil {
		g.timer.Stop()
	}
	for _, waiter := range g.waiting {
		waiter <- classic.Reply{Err: cause}
	}
	clear(g.waiting)
}
