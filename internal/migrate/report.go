package migrate

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const repeatFailureAfter = 30 * time.Second

// Progress counts the work of copying, and then starts again for verifying.
type Progress struct {
	Done, Total    atomic.Int64 // in offsets
	Records, Bytes atomic.Int64
}

// report says each thing once, however many rounds find it.
type report struct {
	notify func(string)

	mu       sync.Mutex
	said     map[string]bool
	problems int
	failedAt time.Time
}

func (r *report) notef(format string, args ...any) { r.say(0, fmt.Sprintf(format, args...)) }

func (r *report) problemf(format string, args ...any) {
	r.say(1, "Problem: "+fmt.Sprintf(format, args...)+".")
}

func (r *report) say(problems int, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.said[line] {
		r.said[line], r.problems = true, r.problems+problems
		r.notify(line)
	}
}

// failure tells of an error that is about to be retried.
func (r *report) failure(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.failedAt) > repeatFailureAfter {
		r.failedAt = time.Now()
		r.notify(fmt.Sprintf("Trying again after a failure: %v", err))
	}
}

// between names the offsets from one up to another.
func between(from, end offset) string {
	if end == from+1 {
		return fmt.Sprintf("offset %d", from)
	}
	return fmt.Sprintf("offsets %d to %d", from, end-1)
}
