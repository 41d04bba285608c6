package duck

import "runtime"

// thread is an operating system thread of lowered priority. The workers that
// DuckDB starts from it inherit that priority.
type thread struct {
	work chan func()
	done chan struct{}
}

func startThread() *thread {
	t := &thread{work: make(chan func()), done: make(chan struct{})}
	go t.serve()
	return t
}

// serve never unlocks its thread, so the thread ends with it: raising a
// priority again takes a privilege.
func (t *thread) serve() {
	runtime.LockOSThread()
	if onMainThread() {
		// The main thread cannot end, and its priority passes for the process's.
		// Holding on to it makes the next goroutine take another.
		defer runtime.UnlockOSThread()
		finished := make(chan struct{})
		go func() { defer close(finished); t.serve() }()
		<-finished
		return
	}
	defer close(t.done)
	lowerPriority()
	for work := range t.work {
		work()
		t.done <- struct{}{}
	}
}

func (t *thread) run(work func()) {
	t.work <- work
	<-t.done
}

func (t *thread) stop() {
	close(t.work)
	<-t.done
}
