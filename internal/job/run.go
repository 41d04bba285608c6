package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/topic"
)

// The waits after a window fails. The longest also bounds a sleep, since the clock may be set meanwhile.
const firstBackoff, longestWait = time.Second, time.Minute

// run commits one window after another, for as long as the job is there to run.
func (j *Jobs) run(ctx context.Context, name, id string) {
	for failures, wait := 0, time.Duration(0); periodic.Sleep(ctx, wait); {
		var job Job
		version, err := catalog.Read(ctx, j.Catalog, prefix+name, format, &job)
		if err != nil || job.ID != id || job.Paused || job.Finished() {
			return // the next review meets the same error
		}
		if wait = min(time.Until(job.Due()), longestWait); wait > 0 {
			continue
		}
		switch err := j.fire(ctx, job, version); {
		case err == nil:
			failures = 0
		case errors.Is(err, catalog.ErrConflict) || ctx.Err() != nil:
		default:
			failures++
			wait = periodic.Backoff(firstBackoff, longestWait, failures)
			j.noteFailure(ctx, job, version, err)
		}
	}
}

// fire runs the job's next window, as its owner.
func (j *Jobs) fire(ctx context.Context, job Job, version catalog.Version) error {
	select {
	case j.turns <- struct{}{}:
		defer func() { <-j.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	times, err := job.schedule()
	if err != nil {
		return err
	}
	start, end := times.start(job.Next), job.Next
	s := statement(job.insertion(), start, end)
	s.Outbox = new(query.Outbox)
	rows, err := j.Queries.Exec(auth.WithIdentity(ctx, job.identity()), s)
	if err != nil {
		return err
	}
	job.Next, job.Windows, job.Rows, job.Failure = times.every.after(end), job.Windows+1, job.Rows+rows, ""
	completion, messages := job.replacing(version), s.Outbox.Messages
	if rows == 0 {
		_, err := j.Catalog.Commit(ctx, completion)
		return err
	}
	// Without this, the window could be completed by an append to a topic that has just gone.
	to, err := topic.Read(ctx, j.Catalog, messages[0].Topic.ID)
	if err != nil {
		return err
	}
	completion.Check(topic.Key(to.ID), to.Version)
	for i := range messages {
		messages[i].AddHeaders("penstock.job", job.Name, "penstock.window_start", start.Format(time.RFC3339), "penstock.window_end", end.Format(time.RFC3339))
	}
	return j.Ingest.Send(ctx, messages, completion)
}

func (j *Jobs) noteFailure(ctx context.Context, job Job, version catalog.Version, failure error) {
	told := failure
	if query.IsFault(failure) && !ingest.IsRefusal(failure) {
		told = j.Guard.Tell(job.identity(), failure)
	}
	if text := fmt.Sprintf("%.2000s", told); text != job.Failure {
		j.Logger.Warn("a job's window has failed; will try again", "job", job.Name, "end", job.Next, "error", failure)
		job.Failure = text
		_, _ = j.Catalog.Commit(ctx, job.replacing(version)) // the next failure tries again
	}
}
