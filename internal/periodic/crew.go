package periodic

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Crew keeps a goroutine running for each of a set of keys that changes. It is safe for concurrent use.
type Crew[K comparable] struct {
	mu      sync.Mutex
	members map[K]context.CancelFunc
	running sync.WaitGroup
}

// Keep starts the work that is not running, under ctx, and ends any whose key is not wanted.
// Work that has returned is started again by a later call.
func (c *Crew[K]) Keep(ctx context.Context, wanted map[K]func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members == nil {
		c.members = map[K]context.CancelFunc{}
	}
	for key, stop := range c.members {
		if wanted[key] == nil {
			stop()
		}
	}
	for key, work := range wanted {
		if c.members[key] != nil || ctx.Err() != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		c.members[key] = stop
		c.running.Go(func() {
			work(ctx)
			c.mu.Lock()
			defer c.mu.Unlock()
			stop()
			delete(c.members, key)
		})
	}
}

// Wait returns once all work has. The context that it was started under must have ended.
func (c *Crew[K]) Wait() {
	c.mu.Lock() // a Keep that began before then has finished
	clear(c.members)
	c.mu.Unlock()
	c.running.Wait()
}

// Sleep waits for a time, and reports whether ctx outlasted it.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// Backoff returns the wait after some failures in a row: first, doubled each time up to most, less up to a quarter.
func Backoff(first, most time.Duration, failures int) time.Duration {
	const maxDoublings = 20
	wait := min(first<<min(failures-1, maxDoublings), most)
	return wait - rand.N(wait/4+1)
}
