// Package job runs a query for each window of time, and appends its rows to a topic.
//
// A job's record, at the catalog key j/NAME, names the next window. A window's
// rows and the record that names the one after it are one commit, which checks
// the record that it replaces. Whichever brokers run a window, and whenever they
// crash, its rows therefore appear once; and no window is passed over, since only
// its commit moves the record on.
package job

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	format codec.Format = 1
	prefix              = "j/"
	// reviewInterval is how long another broker's change, or its loss, may go unnoticed.
	reviewInterval = time.Second
	// maxRunning leaves some of the engine's turns to people.
	maxRunning = query.MaxRunning / 2
)

// Why a request about a job is refused.
var (
	ErrUnknown = errors.New("there is no such job")
	ErrExists  = errors.New("the job already exists")
	ErrInvalid = errors.New("invalid job")
)

// Config is what jobs are built on.
type Config struct {
	Catalog catalog.Catalog
	Topics  *topic.Registry
	Ingest  *ingest.Ingest
	Queries *query.Engine
	Guard   *auth.Guard
	Logger  *slog.Logger
	// Leads reports whether this broker should run a job. It only avoids wasted work.
	Leads func(job string) bool
}

// Jobs keeps a cluster's, and runs this broker's share of them.
type Jobs struct {
	Config
	turns chan struct{}

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup
	runners periodic.Crew[string]
}

// Open starts running them.
func Open(c Config) *Jobs {
	j := &Jobs{Config: c, turns: make(chan struct{}, maxRunning)}
	j.ctx, j.stop = context.WithCancel(context.Background())
	j.running.Go(func() { periodic.Run(j.ctx, reviewInterval, c.Logger, "list the jobs", j.review) })
	return j
}

// Close abandons the windows under way, which will be run again.
func (j *Jobs) Close() {
	j.stop()
	j.running.Wait()
	j.runners.Wait()
}

func (j *Jobs) review(ctx context.Context) error {
	all, err := All(ctx, j.Catalog)
	if err != nil {
		return err
	}
	wanted := map[string]func(context.Context){}
	for _, job := range all {
		if !job.Paused && !job.Finished() && j.Leads(job.key()) {
			wanted[job.ID] = func(ctx context.Context) { j.run(ctx, job.Name, job.ID) }
		}
	}
	j.runners.Keep(j.ctx, wanted)
	return nil
}
