// Package trigger delivers a topic's events to an HTTP function, at least once
// and in order within each partition.
//
// A trigger's partitions are dealt among its lanes. A lane has one request out
// at a time, runs on one broker, and records in the catalog how far it has been
// answered. Each record checks the one before, so of two brokers that both take
// a lane for theirs, one soon stops. An event that is given up on joins the
// dead-letter topic in the same commit that moves past it.
//
// Catalog keys:
//
//	w/trigger/NAME  a trigger
//	w/lane/ID/LANE  a lane's progress
package trigger

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	format        codec.Format = 1
	triggerPrefix              = "w/trigger/"
	// reviewInterval is how long another broker's change, or its loss, may go unnoticed.
	reviewInterval = time.Second
)

// Why a request about a trigger is refused.
var (
	ErrUnknown = errors.New("there is no such trigger")
	ErrExists  = errors.New("the trigger already exists")
	ErrInvalid = errors.New("invalid trigger")
)

// Config is what triggers are built on.
type Config struct {
	Catalog catalog.Catalog
	Topics  *topic.Registry
	Ingest  *ingest.Ingest
	Allowed Targets
	Logger  *slog.Logger
	// Leads reports whether this broker should run a lane.
	Leads func(job string) bool
}

// Triggers keeps a cluster's, and runs this broker's share of them.
type Triggers struct {
	Config
	client *http.Client

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup
	lanes   periodic.Crew[string]
}

// Open starts delivering.
func Open(c Config) *Triggers {
	t := &Triggers{Config: c, client: newClient()}
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.running.Go(func() { periodic.Run(t.ctx, reviewInterval, c.Logger, "list the triggers", t.review) })
	return t
}

// Close abandons the requests that are out, which will be sent again.
func (t *Triggers) Close() {
	t.stop()
	t.running.Wait()
	t.lanes.Wait()
	t.client.CloseIdleConnections()
}

func (t *Triggers) review(ctx context.Context) error {
	all, err := catalog.ReadAll[record](ctx, t.Catalog, catalog.Prefix(triggerPrefix), format)
	if err != nil {
		return err
	}
	wanted := map[string]func(context.Context){}
	for _, r := range all {
		for number := range r.Lanes {
			if key := r.laneKey(number); !r.Paused && t.Leads(key) {
				wanted[key] = (&lane{triggers: t, record: r, number: number}).run
			}
		}
	}
	t.lanes.Keep(t.ctx, wanted)
	return nil
}
