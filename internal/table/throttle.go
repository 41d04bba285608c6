package table

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/penstock-io/penstock/internal/topic"
)

// Admit is called before that many bytes are appended to a topic. It waits
// while a table of the topic is too far behind, unless that is backfilling,
// paused or failing, or the topic has table.backpressure=false.
func (t *Tables) Admit(ctx context.Context, source *topic.Topic, bytes int) error {
	members := t.roster.of(source.ID)
	if _, listed := members[source.Name]; !listed && formatOf(source) != "" {
		members = maps.Collect(maps.All(members)) // the roster has yet to hear of it
		members[source.Name] = member{}
	}
	for name := range members {
		if err := t.keeper(name).admit(ctx, source, bytes); err != nil {
			return err
		}
	}
	return nil
}

func (k *keeper) admit(ctx context.Context, source *topic.Topic, bytes int) error {
	for {
		unmeasured, wait := k.throttle.admit(int64(bytes), source.Settings.TableBackpressure)
		if wait != nil || unmeasured >= k.tables.TailBytes/4 {
			k.wake()
		}
		if wait == nil {
			return nil
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return fmt.Errorf("wait for table %s to catch up (table.backpressure=false lets it lag): %w", k.name, ctx.Err())
		}
	}
}

// throttle rations appends between two measurements of a tail. The zero value admits everything.
type throttle struct {
	mu         sync.Mutex
	active     bool
	allowance  int64         // bytes that may be appended before the next measurement
	unmeasured int64         // bytes admitted since the last
	written    int64         // bytes of the log that were in files by then
	changed    chan struct{} // closed at the next; nil while nobody waits
}

// admit takes bytes from the allowance, or returns a channel to wait on before asking again.
func (t *throttle) admit(bytes int64, mayWait bool) (unmeasured int64, wait <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if mayWait && t.active && t.allowance <= 0 {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		return t.unmeasured, t.changed
	}
	t.allowance -= bytes
	t.unmeasured += bytes
	return t.unmeasured, nil
}

// measure allows the tail to grow to limit. Past it, producers get half of what
// has just been written out: they keep moving, and the backlog still shrinks.
func (t *throttle) measure(now tail, limit int64) {
	var written int64
	for _, s := range now {
		written += s.from.Appended
	}
	_, bytes := now.size()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.allowance = limit - bytes
	if t.active {
		t.allowance = max(t.allowance, (written-t.written)/2)
	}
	t.active, t.written = true, written
	t.restart()
}

// lift admits everything until the next measurement.
func (t *throttle) lift() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = false
	t.restart()
}

func (t *throttle) restart() {
	t.unmeasured = 0
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}
