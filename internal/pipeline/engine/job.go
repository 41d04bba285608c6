package engine

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// A job is a batch on its way from the queue, through a worker, to the sink's answer.
type job struct {
	batch        record.Batch
	sequence     uint64
	opened       time.Time
	received     int
	chargedBytes int
	positions    []Position // the last of each partition

	messages []kgo.Record
	headers  []kgo.RecordHeader // that the messages share
	worked   chan struct{}

	unanswered atomic.Int64
	refusal    atomic.Pointer[error]
	answer     func(*kgo.Record, error) // made once, so that sending allocates nothing
	answered   chan struct{}
}

func newJob() *job {
	j := &job{worked: make(chan struct{}, 1), answered: make(chan struct{}, 1)}
	j.answer = func(m *kgo.Record, err error) {
		if err != nil {
			j.refusal.CompareAndSwap(nil, new(fmt.Errorf("deliver to topic %s: %w", m.Topic, err)))
		}
		if j.unanswered.Add(-1) == 0 {
			j.answered <- struct{}{}
		}
	}
	return j
}

func (j *job) mark(at Position) {
	if n := len(j.positions); n > 0 && j.positions[n-1].Partition == at.Partition {
		j.positions[n-1] = at
	} else {
		j.positions = append(j.positions, at)
	}
}

func (j *job) reset() {
	j.batch.Reset()
	clear(j.messages)
	j.received, j.chargedBytes = 0, 0
	j.positions, j.messages, j.headers = j.positions[:0], j.messages[:0], j.headers[:0]
}

// A turnstile lets batches through one at a time, in the source's order.
type turnstile struct {
	mu    sync.Mutex
	moved sync.Cond
	next  uint64
}

func newTurnstile() *turnstile {
	t := new(turnstile)
	t.moved.L = &t.mu
	return t
}

func (t *turnstile) enter(sequence uint64) {
	t.mu.Lock()
	for t.next != sequence {
		t.moved.Wait()
	}
}

func (t *turnstile) leave() {
	t.next++
	t.moved.Broadcast()
	t.mu.Unlock()
}
