package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/trigger"
	"github.com/penstock-io/penstock/internal/wire"
)

// Triggers are for administrators. A job is its owner's, which package job sees to.
var reactionRoutes = []route{
	{http.MethodGet, "/v1/triggers", administrators, (*api).listTriggers},
	{http.MethodPost, "/v1/triggers", administrators, (*api).createTrigger},
	{http.MethodDelete, "/v1/triggers/{name}", administrators, acting("deleted a trigger", func(a *api) action { return a.Triggers.Delete })},
	{http.MethodPost, "/v1/triggers/{name}/pause", administrators, acting("paused a trigger", func(a *api) action { return pausing(a.Triggers.Pause, true) })},
	{http.MethodPost, "/v1/triggers/{name}/resume", administrators, acting("resumed a trigger", func(a *api) action { return pausing(a.Triggers.Pause, false) })},
	{http.MethodGet, "/v1/jobs", anyUser, (*api).listJobs},
	{http.MethodPost, "/v1/jobs", anyUser, (*api).createJob},
	{http.MethodDelete, "/v1/jobs/{name}", anyUser, acting("deleted a job", func(a *api) action { return a.Jobs.Delete })},
	{http.MethodPost, "/v1/jobs/{name}/pause", anyUser, acting("paused a job", func(a *api) action { return pausing(a.Jobs.Pause, true) })},
	{http.MethodPost, "/v1/jobs/{name}/resume", anyUser, acting("resumed a job", func(a *api) action { return pausing(a.Jobs.Pause, false) })},
}

// An action is done to what the path names.
type action = func(ctx context.Context, name string) error

func pausing(pause func(context.Context, string, bool) error, paused bool) action {
	return func(ctx context.Context, name string) error { return pause(ctx, name, paused) }
}

func acting(what string, choose func(*api) action) handler {
	return func(a *api, w http.ResponseWriter, r *http.Request) error {
		err := choose(a)(r.Context(), r.PathValue("name"))
		if err == nil {
			a.Guard.Changed(caller(r), what, "name", r.PathValue("name"))
		}
		return done(w, err)
	}
}

func stateOf(paused bool, failure string) string {
	switch {
	case paused:
		return "paused"
	case failure != "":
		return "failing"
	default:
		return "running"
	}
}

func milliseconds(count int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60 * 1000
	return time.Duration(max(-1, min(count, century))) * time.Millisecond
}

func (a *api) createTrigger(w http.ResponseWriter, r *http.Request) error {
	var s wire.TriggerSpec
	if err := readJSON(w, r, &s, `{"name": "...", "topic": "...", "url": "..."}`); err != nil {
		return err
	}
	secret, err := a.Triggers.Create(r.Context(), trigger.Spec{
		Name: s.Name, Topic: s.Topic, URL: s.URL, From: s.From, Batch: s.Batch, Lanes: s.Lanes, Attempts: s.Attempts,
		Backoff: milliseconds(s.BackoffMs), Timeout: milliseconds(s.TimeoutMs), DeadLetters: s.DeadLetters,
	})
	if err == nil {
		a.Guard.Changed(caller(r), "created a trigger", "name", s.Name, "topic", s.Topic)
		reply(w, http.StatusOK, wire.Secret{Secret: secret})
	}
	return err
}

func (a *api) listTriggers(w http.ResponseWriter, r *http.Request) error {
	all, err := a.Triggers.List(r.Context())
	if err != nil {
		return err
	}
	listed := make([]wire.Trigger, len(all))
	for i, t := range all {
		listed[i] = wire.Trigger{
			TriggerSpec: wire.TriggerSpec{
				Name: t.Name, Topic: t.Topic, URL: t.URL, From: t.From, Batch: t.Batch, Lanes: t.Lanes, Attempts: t.Attempts,
				BackoffMs: t.Backoff.Milliseconds(), TimeoutMs: t.Timeout.Milliseconds(), DeadLetters: t.DeadLetters,
			},
			State: stateOf(t.Paused, t.Failure), Error: t.Failure, Lag: t.Lag, Delivered: t.Delivered, DeadLettered: t.DeadLettered, Expired: t.Expired,
		}
	}
	reply(w, http.StatusOK, object{"triggers": listed})
	return nil
}

func (a *api) createJob(w http.ResponseWriter, r *http.Request) error {
	s := wire.JobSpec{LateMs: job.DefaultLate.Milliseconds()}
	if err := readJSON(w, r, &s, `{"name": "...", "sql": "...", "topic": "...", "window": "5m"}`); err != nil {
		return err
	}
	err := a.Jobs.Create(r.Context(), job.Spec{
		Name: s.Name, SQL: s.SQL, Topic: s.Topic, Window: s.Window, Every: s.Every, Late: milliseconds(s.LateMs), From: s.From, Until: s.Until,
	})
	if err == nil {
		a.Guard.Changed(caller(r), "created a job", "name", s.Name, "topic", s.Topic)
	}
	return done(w, err)
}

func (a *api) listJobs(w http.ResponseWriter, r *http.Request) error {
	all, err := a.Jobs.List(r.Context())
	if err != nil {
		return err
	}
	listed := make([]wire.Job, len(all))
	for i, j := range all {
		listed[i] = wire.Job{
			JobSpec: wire.JobSpec{
				Name: j.Name, SQL: j.SQL, Topic: j.Topic, Window: j.Window, Every: j.Every, LateMs: j.Late.Milliseconds(), From: j.From, Until: j.Until,
			},
			Owner: string(j.Owner), State: stateOf(j.Paused, j.Failure), Error: j.Failure, Next: j.Next, Windows: j.Windows, Rows: j.Rows,
		}
		if j.Finished() {
			listed[i].State = "finished"
		}
	}
	reply(w, http.StatusOK, object{"jobs": listed})
	return nil
}
