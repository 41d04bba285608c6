package log

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/topic"
)

// partition is what this broker remembers of a partition. All of it may be
// stale or missing; the catalog decides.
type partition struct {
	Partition
	key  string               // the head's
	head atomic.Pointer[head] // nil until it is read
	// readAt is when, by the log's clock, the head was last known to be current; zero once it is in doubt.
	readAt atomic.Int64

	traffic *Traffic // its topic's

	topicVersion catalog.Version // the newest that the committer has seen; its own
	compactAfter time.Time       // guarded by upkeep's compacting
	cached       []cachedRun     // guarded by the cache's mutex

	mu      sync.Mutex
	waiters []chan<- struct{}
}

// see takes h as the head unless a later one is known, and wakes those who wait for its records.
func (p *partition) see(h *head) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old := p.head.Load()
	if old != nil && old.version >= h.version {
		return
	}
	p.head.Store(h)
	if old == nil || h.end > old.end {
		p.wake()
	}
}

// forget drops the head, so that the next to need it asks the catalog.
func (p *partition) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.head.Store(nil)
	p.wake()
}

// doubt has those who wait for the partition read its head again.
func (p *partition) doubt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.readAt.Store(0)
	p.wake()
}

func (p *partition) wake() {
	for _, waiter := range p.waiters {
		select {
		case waiter <- struct{}{}:
		default:
		}
	}
}

func (p *partition) watch(waiter chan<- struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = append(p.waiters, waiter)
}

func (p *partition) unwatch(waiter chan<- struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = slices.DeleteFunc(p.waiters, func(w chan<- struct{}) bool { return w == waiter })
}

// partitions is every partition that this broker has touched.
type partitions struct {
	mu      sync.RWMutex
	byTopic map[topic.ID]map[int32]*partition
}

// find returns nil for a partition that this broker has not touched.
func (all *partitions) find(name Partition) *partition {
	all.mu.RLock()
	defer all.mu.RUnlock()
	return all.byTopic[name.Topic][name.Index]
}

func (all *partitions) get(name Partition) *partition {
	if p := all.find(name); p != nil {
		return p
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byTopic[name.Topic] == nil {
		first := Partition{Topic: name.Topic} // which every topic has
		all.byTopic[name.Topic] = map[int32]*partition{0: {Partition: first, key: first.headKey(), traffic: new(Traffic)}}
	}
	byIndex := all.byTopic[name.Topic]
	if byIndex[name.Index] == nil {
		byIndex[name.Index] = &partition{Partition: name, key: name.headKey(), traffic: byIndex[0].traffic}
	}
	return byIndex[name.Index]
}

func (all *partitions) named(names []Partition) []*partition {
	ps := make([]*partition, len(names))
	for i, name := range names {
		ps[i] = all.get(name)
	}
	return ps
}

func (all *partitions) of(t *topic.Topic) []*partition {
	ps := make([]*partition, t.Partitions)
	for i := range ps {
		ps[i] = all.get(Partition{t.ID, int32(i)})
	}
	return ps
}

// topics returns the topics that have a partition here.
func (all *partitions) topics() map[topic.ID]bool {
	all.mu.RLock()
	defer all.mu.RUnlock()
	ids := map[topic.ID]bool{}
	for id := range all.byTopic {
		ids[id] = true
	}
	return ids
}

// drop forgets a deleted topic.
func (all *partitions) drop(id topic.ID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, p := range all.byTopic[id] {
		p.forget()
	}
	delete(all.byTopic, id)
}

// headsOf returns the partitions' heads, reading those that are not remembered, or all when fresh is set.
func headsOf(ctx context.Context, r catalog.Reader, ps []*partition, fresh bool) ([]*head, error) {
	heads := make([]*head, len(ps))
	var unknown []Partition
	for i, p := range ps {
		if !fresh {
			heads[i] = p.head.Load()
		}
		if heads[i] == nil {
			unknown = append(unknown, p.Partition)
		}
	}
	read, err := readHeads(ctx, r, unknown)
	if err != nil {
		return nil, err
	}
	for i, p := range ps {
		if heads[i] == nil {
			heads[i], read = read[0], read[1:]
			p.see(heads[i])
		}
	}
	return heads, nil
}
