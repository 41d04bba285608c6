// Package monitor says what a broker is doing, to Prometheus and to the console.
//
// Rates and latencies are this broker's own. Sizes and lags come from the
// catalog, and so are the same on every broker of a cluster.
package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/meter"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/trigger"
)

const (
	// DefaultLimit is how many topics, and likewise groups, tables, triggers and jobs, have series of their own.
	DefaultLimit = 200
	// historySamples is five minutes of them, at the rate that the server takes them.
	historySamples = 150
)

// Config is what a Monitor looks at.
type Config struct {
	Catalog  catalog.Catalog
	Store    store.Store
	Files    *files.Manager
	Cluster  *cluster.Cluster
	Log      *log.Log
	Groups   *group.Coordinator
	Queries  *query.Engine
	Triggers *trigger.Triggers
	// Connections counts Kafka's, and Ready returns why the broker should get no traffic.
	Connections func() int64
	Ready       func() error
	Limit       int
}

// Monitor is safe for concurrent use.
type Monitor struct {
	Config

	surveying sync.Mutex
	survey    *Survey
	staleAt   time.Time

	mu      sync.Mutex
	history []Sample
	totals  totals
}

// Sample is the time since the one before it. Its rates are the whole cluster's.
type Sample struct {
	At                                  time.Time
	InBytesPerSecond, OutBytesPerSecond int64
	// These are the times to this broker's acknowledgements, or zero if it gave none.
	Median, P99 time.Duration
}

type totals struct {
	at      time.Time
	in, out int64
	appends meter.Reading
}

// New returns one with no history.
func New(c Config) *Monitor { return &Monitor{Config: c, totals: totals{at: time.Now()}} }

// Measure takes a sample, and returns this broker's load since the last.
func (m *Monitor) Measure(now time.Time) cluster.Load {
	meters := &m.Log.Meters
	next := totals{now, meters.Total.BytesIn.Load(), meters.Total.BytesOut.Load(), meters.Append.Read()}
	m.mu.Lock()
	defer m.mu.Unlock()
	seconds := now.Sub(m.totals.at).Seconds()
	load := cluster.Load{
		Connections: m.Connections(), TailBytes: m.Queries.Tables().LedTailBytes(), UpkeepLag: m.Log.UpkeepLag(),
		InBytesPerSecond: int64(float64(next.in-m.totals.in) / seconds), OutBytesPerSecond: int64(float64(next.out-m.totals.out) / seconds),
	}
	s := Sample{
		now, load.InBytesPerSecond, load.OutBytesPerSecond,
		next.appends.QuantileSince(m.totals.appends, 0.5), next.appends.QuantileSince(m.totals.appends, 0.99),
	}
	for _, other := range m.Cluster.Members() {
		if other.ID != m.Cluster.Self().ID && other.State == cluster.Live {
			s.InBytesPerSecond, s.OutBytesPerSecond = s.InBytesPerSecond+other.Load.InBytesPerSecond, s.OutBytesPerSecond+other.Load.OutBytesPerSecond
		}
	}
	m.totals, m.history = next, append(m.history[max(0, len(m.history)+1-historySamples):], s)
	return load
}

// History returns the latest samples, oldest first.
func (m *Monitor) History() []Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.history)
}
