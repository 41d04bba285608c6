// Package engine moves records from a source, through stages, to a sink.
//
// Workers take whole batches through all the stages side by side, and the
// batches are sent in the order in which they were read. A record counts
// against the queue's limit until the sink has acknowledged it, and only then
// does the source hear of it. One that fails a stage is sent as a dead letter.
package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/render"
)

// Source is where records come from.
type Source interface {
	// Read fills the queue until the input or ctx ends, neither of which is an error.
	Read(ctx context.Context, q *Queue) error
}

// Committer is a source that remembers how far its records are delivered.
type Committer interface {
	Delivered(positions []Position)
}

// Dropper is a source whose records the operating system may drop before they are read.
type Dropper interface {
	SystemDrops() int64
}

// Sink is where messages go.
type Sink interface {
	// Send takes messages in order, and calls answer for each once it is safe or has failed for good.
	Send(messages []kgo.Record, answer func(*kgo.Record, error))
}

// Work is a stage's work on a batch. It skips records that are not live.
type Work func(*record.Batch)

// Stage is one step of a pipeline.
type Stage struct {
	Name string
	// NewWork is called for each worker, whose Work may keep scratch memory.
	NewWork func() Work
	// Ordered gives the stage one Work, which sees the batches in order.
	Ordered bool
}

// Config describes an engine.
type Config struct {
	Source Source
	Stages []Stage
	Sink   Sink
	Output Output

	Workers      int
	QueueBytes   int
	BatchRecords int
	// Patience is how long a stop waits for the sink's next answer, before it gives up the rest.
	Patience time.Duration
	// Notef reports drops and stalls.
	Notef func(format string, args ...any)
}

// Engine is one run of a pipeline.
type Engine struct {
	Config
	queue   *Queue
	metrics *metrics

	settled      atomic.Int64 // of the source's records
	awaitedSince atomic.Int64 // when the sink was first waited for, in Unix nanoseconds; zero if it is not
	lastFailure  atomic.Pointer[string]
}

// New returns an engine that is ready to run.
func New(c Config) *Engine {
	e := &Engine{Config: c, queue: newQueue(c.QueueBytes, c.BatchRecords)}
	e.metrics = newMetrics(e)
	return e
}

// Run returns when the source or ctx has ended and all that was read is
// delivered, or when something cannot be. A source's error waits for the records before it.
func (e *Engine) Run(ctx context.Context) error {
	running, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	context.AfterFunc(running, func() {
		e.queue.abort()
		stopReading()
	})

	var all, workers sync.WaitGroup
	for _, w := range e.newWorkers() {
		workers.Go(w.run)
	}
	var readErr error
	all.Go(func() {
		readErr = e.Source.Read(reading, e.queue)
		e.queue.close()
		workers.Wait()
		close(e.queue.taken)
	})
	sent := make(chan *job, maxInFlight)
	all.Go(func() { e.send(running, sent) })
	all.Go(func() { e.watch(running, ctx, fail) })
	err := e.settle(running, sent)
	fail(err)
	all.Wait()
	if err != nil {
		undelivered := e.queue.received.Load() - e.settled.Load()
		err = fmt.Errorf("%w; %s that had been read may not have arrived", err, render.Count(undelivered, "record"))
	}
	return errors.Join(readErr, err)
}

func (e *Engine) send(running context.Context, sent chan<- *job) {
	defer close(sent)
	for j := range e.queue.taken {
		<-j.worked
		if running.Err() != nil {
			continue
		}
		j.unanswered.Store(int64(len(j.messages)) + 1)
		e.Sink.Send(j.messages, j.answer)
		j.answer(nil, nil)
		sent <- j
	}
}

// settle takes the sink's answers in order, so that nothing is reported delivered beyond a gap.
func (e *Engine) settle(running context.Context, sent <-chan *job) error {
	committer, _ := e.Source.(Committer)
	for j := range sent {
		e.awaitedSince.Store(time.Now().UnixNano())
		select {
		case <-j.answered:
		case <-running.Done():
			return context.Cause(running)
		}
		e.awaitedSince.Store(0)
		if refusal := j.refusal.Load(); refusal != nil {
			return *refusal
		}
		if committer != nil && len(j.positions) > 0 {
			committer.Delivered(j.positions)
		}
		e.metrics.delivered(j)
		e.settled.Add(int64(j.received))
		e.queue.release(j)
	}
	return context.Cause(running)
}
