package log

import (
	"sync"
	"time"
)

// queue is the appends that wait for a flush. The memory budget bounds it.
type queue struct {
	ready chan struct{} // signalled on every change

	mu      sync.Mutex
	waiting []*Append
	closed  bool
}

func (q *queue) add(a *Append) (open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.waiting = append(q.waiting, a)
		q.signal()
	}
	return !q.closed
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.signal()
}

func (q *queue) signal() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// gather waits until there are that many bytes of appends, a time has come, or the queue is closed.
func (q *queue) gather(bytes int, until time.Time) {
	timeout := time.NewTimer(time.Until(until))
	defer timeout.Stop()
	for !q.has(bytes) {
		select {
		case <-q.ready:
		case <-timeout.C:
			return
		}
	}
}

func (q *queue) has(bytes int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.waiting {
		bytes -= a.bytes
	}
	return bytes <= 0 || q.closed
}

// take waits for appends and returns about maxBytes of them at most, or none once the queue is closed and empty.
// One that has a file of its own comes by itself.
func (q *queue) take(maxBytes int) []*Append {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 && !q.closed {
		q.mu.Unlock()
		<-q.ready
		q.mu.Lock()
	}
	n := 0
	for bytes := 0; n < len(q.waiting) && bytes < maxBytes && (n == 0 || !q.waiting[n].alone()); n++ {
		bytes += q.waiting[n].bytes
	}
	taken := q.waiting[:n:n]
	q.waiting = append([]*Append(nil), q.waiting[n:]...)
	return taken
}
