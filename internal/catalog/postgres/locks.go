package postgres

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"sync"
)

// Keys are locked with advisory locks, which unlike row locks cover absent
// keys, queue fairly, and can be shared without a write.
//
// A transaction waits for locks only once, at its start, in the order of their
// ids. Any that it needs later it takes without waiting, or else it starts
// again and waits for those too. So none can deadlock. One that needs too many
// locks, or keeps starting again, locks the whole catalog.

// lockID is part of the format: all brokers must derive the same one from a key.
func lockID(key string) int64 {
	h := fnv.New64a()
	h.Write([]byte(key))
	return int64(h.Sum64())
}

// lockSet says of each lock in it whether it is exclusive.
type lockSet map[int64]bool

func (l lockSet) add(id int64, exclusive bool) { l[id] = l[id] || exclusive }

func (l lockSet) include(other lockSet) {
	for id, exclusive := range other {
		l.add(id, exclusive)
	}
}

// beyond returns the locks of l that held does not cover.
func (l lockSet) beyond(held lockSet) lockSet {
	rest := lockSet{}
	for id, exclusive := range l {
		if heldExclusive, ok := held[id]; !ok || exclusive && !heldExclusive {
			rest[id] = exclusive
		}
	}
	return rest
}

func (l lockSet) inOrder() (ids []int64, exclusive []bool) {
	ids = slices.Sorted(maps.Keys(l))
	exclusive = make([]bool, len(ids))
	for i, id := range ids {
		exclusive[i] = l[id]
	}
	return ids, exclusive
}

// turns queues one broker's locked commits that have a key in common. If they
// queued in PostgreSQL and the broker froze, each in turn would get the lock
// and keep it until timed out.
type turns struct {
	mu   sync.Mutex
	last map[int64]chan struct{} // closed when the last to ask for that lock has finished
}

// take waits for those who asked earlier for any of the locks.
func (t *turns) take(ctx context.Context, locks lockSet) (finish func(), _ error) {
	own, ids := make(chan struct{}), slices.Collect(maps.Keys(locks))
	var earlier []chan struct{}
	t.mu.Lock()
	if t.last == nil {
		t.last = map[int64]chan struct{}{}
	}
	for _, id := range ids {
		if finished, ok := t.last[id]; ok {
			earlier = append(earlier, finished)
		}
		t.last[id] = own
	}
	t.mu.Unlock()

	finish = func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, id := range ids {
			if t.last[id] == own {
				delete(t.last, id)
			}
		}
		close(own)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, finished := range earlier {
		select {
		case <-finished:
		case <-ctx.Done():
			finish()
			return nil, unavailable(fmt.Errorf("wait for a locked key: %w", ctx.Err()))
		}
	}
	return finish, nil
}
