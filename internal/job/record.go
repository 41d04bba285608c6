package job

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/query/lex"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// DefaultLate covers a producer's usual batching and retries.
	DefaultLate = 5 * time.Second

	maxJobs     = 1000
	maxSQLBytes = 64 << 10
	// lastYear keeps the arithmetic of windows far from overflow.
	lastYear = 2200
)

// Spec is what a person asks of a job. The first four are needed.
type Spec struct {
	Name string `json:"name"`
	// SQL is a query, which may use $window_start and $window_end.
	SQL string `json:"sql"`
	// Topic takes the rows. If it is missing it is made, with a table.
	Topic string `json:"topic"`
	// Window is each one's length, and Every the time between their ends: by default the same.
	Window string `json:"window"`
	Every  string `json:"every"`
	// Late is how long after its end a window runs.
	Late time.Duration `json:"late"`
	// The windows are those that end after From, by default now, and unless it is zero no later than Until.
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
}

// Job is a spec and how far it has come.
type Job struct {
	Spec
	ID string `json:"id"`
	// Owner and Host are whose rights it runs with.
	Owner  acl.Principal `json:"owner"`
	Host   string        `json:"host"`
	Paused bool          `json:"paused,omitempty"`

	// Next is the end of the first window that has not been committed.
	Next    time.Time `json:"next"`
	Windows int64     `json:"windows"`
	Rows    int64     `json:"rows"`
	// Failure is why that window's last run failed, if it did.
	Failure string `json:"failure,omitempty"`
}

func (job Job) key() string { return prefix + job.Name }

func (job Job) identity() auth.Identity { return auth.Identity{Principal: job.Owner, Host: job.Host} }

// Finished reports whether the job has had its last window.
func (job Job) Finished() bool { return !job.Until.IsZero() && job.Next.After(job.Until) }

// Due returns when the next window should run.
func (job Job) Due() time.Time { return job.Next.Add(job.Late) }

func (s Spec) schedule() (schedule, error) {
	window, err := parseSpan(s.Window)
	every, everyErr := parseSpan(s.Every)
	return schedule{window, every}, cmp.Or(err, everyErr)
}

// statement returns a query or an INSERT with a window's bounds.
func statement(sql string, start, end time.Time) query.Statement {
	return query.Statement{SQL: sql, Args: []query.Value{query.TimeValue("window_start", start), query.TimeValue("window_end", end)}}
}

func (s Spec) insertion() string {
	return "INSERT INTO topics." + duck.QuoteName(s.Topic) + " FROM (" + s.SQL + "\n)"
}

func (s *Spec) settle(now time.Time) error {
	s.Every, s.From = cmp.Or(s.Every, s.Window), cmp.Or(s.From, now).UTC()
	statements, last := lex.Split(s.SQL + "\n;")
	_, notSpan := s.schedule()
	switch notName := cmp.Or(topic.CheckName(s.Name), topic.CheckName(s.Topic)); {
	case notName != nil:
		return fmt.Errorf("a job and its topic are named as topics are: %w", notName)
	case notSpan != nil:
		return notSpan
	case s.Late < 0:
		return errors.New("the allowance for late events cannot be negative")
	case s.From.Unix() < 0 || s.From.Year() > lastYear || !s.Until.IsZero() && !s.Until.After(s.From):
		return fmt.Errorf("a job's windows must begin between 1970 and %d, and before they end", lastYear)
	case len(statements) != 1 || last != "" || dml.VerbOf(s.SQL) != dml.Select || len(s.SQL) > maxSQLBytes:
		return fmt.Errorf("its SQL must be one query, of up to %d KiB", maxSQLBytes>>10)
	}
	s.SQL = statements[0]
	return nil
}

// Create makes a job of the identity in ctx, who must be able to run its query and write to its topic.
func (j *Jobs) Create(ctx context.Context, spec Spec) error {
	if err := spec.settle(time.Now()); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	who := auth.IdentityOf(ctx)
	times, _ := spec.schedule()
	job := Job{Spec: spec, ID: rand.Text(), Owner: who.Principal, Host: who.Host, Next: times.every.after(spec.From)}
	described, err := j.Queries.Describe(ctx, statement("FROM ("+spec.SQL+"\n)", times.start(job.Next), job.Next))
	if err != nil {
		return err
	} else if len(described.Parameters) > 2 {
		return fmt.Errorf("%w: its only parameters are $window_start and $window_end", ErrInvalid)
	}
	all, err := All(ctx, j.Catalog)
	exists := fmt.Errorf("%w: %s", ErrExists, job.Name)
	switch {
	case err != nil:
		return err
	case len(all) >= maxJobs:
		return fmt.Errorf("%w: a cluster may have %d", ErrInvalid, maxJobs)
	case slices.ContainsFunc(all, func(other Job) bool { return other.Name == job.Name }):
		return exists
	}
	if err := j.ensureTopic(ctx, who, spec.Topic); err != nil {
		return err
	}
	if _, err := j.Catalog.Commit(ctx, job.replacing(catalog.Absent)); err != nil {
		if errors.Is(err, catalog.ErrConflict) {
			return exists
		}
		return err
	}
	_ = j.review(ctx) // the next round would do the same
	return nil
}

func (j *Jobs) ensureTopic(ctx context.Context, who auth.Identity, name string) error {
	if err := j.Guard.Require(who, acl.Write, acl.Resource{Kind: acl.Topic, Name: name}); err != nil {
		return err
	}
	if _, err := j.Topics.Get(ctx, name); !errors.Is(err, topic.ErrUnknown) {
		return err
	}
	if err := j.Guard.RequireOnClusterOrTopic(who, acl.Create, name); err != nil {
		return err
	}
	_, err := j.Topics.Ensure(ctx, name, map[string]string{topic.TableFormatConfig: topic.FormatJSON})
	return err
}

// replacing returns the batch that stores the job in the place of a version.
func (job Job) replacing(version catalog.Version) *catalog.Batch {
	b := new(catalog.Batch)
	b.Check(job.key(), version)
	b.Put(job.key(), codec.Marshal(format, job))
	return b
}

// isFor reports whether the identity in ctx may see and change a job: its owner and administrators may.
func (j *Jobs) isFor(ctx context.Context, job Job) bool {
	who := auth.IdentityOf(ctx)
	return who.Principal == job.Owner || j.Guard.Allows(who, acl.Alter, acl.TheCluster)
}

// All returns every job, in order of name.
func All(ctx context.Context, r catalog.Reader) ([]Job, error) {
	return catalog.ReadAll[Job](ctx, r, catalog.Prefix(prefix), format)
}

// List returns the jobs that the identity in ctx may see, in order of name.
func (j *Jobs) List(ctx context.Context) ([]Job, error) {
	all, err := All(ctx, j.Catalog)
	return slices.DeleteFunc(all, func(job Job) bool { return !j.isFor(ctx, job) }), err
}

func (j *Jobs) change(ctx context.Context, name string, decide func(Job, *catalog.Batch)) error {
	unknown := fmt.Errorf("%w: %.250s", ErrUnknown, name)
	err := catalog.Amend(ctx, j.Catalog, prefix+name, format, unknown, func(job Job, b *catalog.Batch) error {
		if !j.isFor(ctx, job) {
			return unknown
		}
		decide(job, b)
		return nil
	})
	if err == nil {
		_ = j.review(ctx) // the next round would do the same
	}
	return err
}

// Pause stops or resumes a job. One that is resumed catches up.
func (j *Jobs) Pause(ctx context.Context, name string, paused bool) error {
	return j.change(ctx, name, func(job Job, b *catalog.Batch) {
		job.Paused = paused
		b.Put(job.key(), codec.Marshal(format, job))
	})
}

// Delete ends a job, and leaves its topic.
func (j *Jobs) Delete(ctx context.Context, name string) error {
	return j.change(ctx, name, func(job Job, b *catalog.Batch) { b.Delete(job.key()) })
}
