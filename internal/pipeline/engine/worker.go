package engine

import (
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

// The names under which a record fails before and after the stages.
const (
	sourceStage = "source"
	outputStage = "output"
)

// A worker takes batches through every stage.
type worker struct {
	*Engine
	steps []step
	seal  func(dst, plain []byte) []byte
}

type step struct {
	name    string
	work    Work
	gate    *turnstile // nil unless the stage is ordered
	metrics stageMetrics
}

func (e *Engine) newWorkers() []*worker {
	workers := make([]*worker, e.Workers)
	for i := range workers {
		w := &worker{Engine: e}
		if e.Output.NewSeal != nil {
			w.seal = e.Output.NewSeal()
		}
		for n, stage := range e.Stages {
			if stage.Ordered && i > 0 {
				w.steps = append(w.steps, workers[0].steps[n])
				continue
			}
			s := step{name: stage.Name, work: stage.NewWork(), metrics: e.metrics.stage(stage.Name)}
			if stage.Ordered {
				s.gate = newTurnstile()
			}
			w.steps = append(w.steps, s)
		}
		workers[i] = w
	}
	return workers
}

func (w *worker) run() {
	for j := w.queue.take(); j != nil; j = w.queue.take() {
		before := tallyOf(&j.batch, sourceStage)
		for i := range w.steps {
			before = w.steps[i].run(j, before)
		}
		w.compose(j)
		w.queue.worked(j)
		j.worked <- struct{}{}
	}
}

func (s *step) run(j *job, before tally) tally {
	if s.gate != nil {
		s.gate.enter(j.sequence)
		defer s.gate.leave()
	}
	started := time.Now()
	s.work(&j.batch)
	after := tallyOf(&j.batch, s.name)
	s.metrics.seconds.Add(time.Since(started).Seconds())
	s.metrics.passed.Add(float64(after.live))
	s.metrics.filtered.Add(float64(after.dropped - before.dropped))
	s.metrics.failed.Add(float64(after.failed - before.failed))
	return after
}

type tally struct{ live, dropped, failed int }

// tallyOf counts a batch's records, and blames any new failure on the stage.
func tallyOf(b *record.Batch, stage string) (t tally) {
	for i := range b.Records {
		switch r := &b.Records[i]; {
		case r.Err != nil:
			t.failed++
			if r.FailedIn == "" {
				r.FailedIn = stage
			}
		case r.Dropped:
			t.dropped++
		default:
			t.live++
		}
	}
	return t
}
