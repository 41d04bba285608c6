package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/periodic"
)

const (
	defaultBeat = 500 * time.Millisecond
	// Each call that a beat makes may take this many beats.
	patienceBeats = 3
)

// Config is how a broker joins a cluster.
type Config struct {
	ClusterID string
	Catalog   catalog.Catalog
	Self      Broker // without an ID
	Logger    *slog.Logger
	// Probe reads something from the store. A broker whose probes fail gets no traffic.
	Probe func(context.Context) error
	// Load is called once in each beat, from the first after Join.
	Load func() Load
	Beat time.Duration
}

// membership keeps one broker's record, and its view of the others.
type membership struct {
	Config
	cluster  *Cluster
	unprobed atomic.Int32 // beats since the store last answered
	stop     context.CancelFunc
	beating  sync.WaitGroup

	mu        sync.Mutex // held for the whole of a beat
	self      record
	roll      roll
	contacted time.Time // when the catalog last answered a whole beat
}

// Join makes this broker a member. It gets the id of the last broker at its address, or a new one.
func Join(ctx context.Context, c Config) (*Cluster, error) {
	c.Beat, c.Logger = cmp.Or(c.Beat, defaultBeat), cmp.Or(c.Logger, slog.Default())
	m := &membership{Config: c, self: record{Member: Member{Broker: c.Self, State: Live}, Run: rand.Text()}}
	m.cluster = &Cluster{id: c.ClusterID, membership: m}
	err := m.register(ctx, func(r record) bool { return r.Endpoint == c.Self.Endpoint })
	if err == nil {
		err = m.callRoll(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	m.cluster.view.Store(newView(m.self.Broker, m.roll.members(m.self.Member), nil))

	ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.beating.Go(func() { periodic.Run(ctx, c.Beat, c.Logger, "keep this broker's place in the cluster", m.beat) })
	m.beating.Go(func() { periodic.Run(ctx, c.Beat, c.Logger, "reach the store", m.probe) })
	return m.cluster, nil
}

// Leave tells the others to take this broker's traffic, and returns once they
// have had time to notice. It reports whether there are any to take it.
func (c *Cluster) Leave(ctx context.Context) (relieved bool) {
	m := c.membership
	if m == nil {
		return false
	}
	m.mu.Lock()
	m.self.State = Stopped
	m.mu.Unlock()
	if err := m.beat(ctx); err != nil {
		m.Logger.Warn("cannot tell the cluster that this broker is stopping", "error", err)
	}
	if c.Routes().Only(c.Self().ID) {
		return false
	}
	select {
	case <-time.After(m.Beat * 3 / 2):
	case <-ctx.Done():
	}
	return true
}

// Close stops the beats.
func (c *Cluster) Close() {
	if m := c.membership; m != nil {
		m.stop()
		m.beating.Wait()
	}
}

// register writes this broker's record over the first that it may take, or under a new id.
func (m *membership) register(ctx context.Context, mayTake func(record) bool) error {
	self := m.self
	version, err := catalog.Update(ctx, m.Catalog, []string{lastBrokerKey}, func(r catalog.Reader, b *catalog.Batch) error {
		records, err := readRecords(ctx, r)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(records, mayTake); i >= 0 {
			self.ID = records[i].ID
		} else if self.ID, err = nextID(ctx, r, b); err != nil {
			return err
		}
		b.Put(brokerKey(self.ID), codec.Marshal(format, self))
		return nil
	})
	if err == nil {
		m.self.ID, m.self.version = self.ID, version
	}
	return err
}

func (m *membership) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, silentBeats*m.Beat)
	defer cancel()
	err := m.Probe(ctx)
	if err == nil {
		m.unprobed.Store(0)
	}
	return err
}

func (m *membership) beat(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch unprobed := m.unprobed.Add(1); {
	case m.self.State == Stopped:
		m.self.Load = Load{}
	case unprobed > silentBeats:
		m.self.State, m.self.Load = NoStore, m.Load()
	default:
		m.self.State, m.self.Load = Live, m.Load()
	}
	ctx, cancel := context.WithTimeout(ctx, patienceBeats*m.Beat)
	defer cancel()
	err := m.renew(ctx)
	if err == nil {
		err = m.callRoll(ctx)
	}
	m.publish()
	return err
}

// renew rewrites this broker's record.
func (m *membership) renew(ctx context.Context) error {
	var b catalog.Batch
	b.Check(brokerKey(m.self.ID), m.self.version)
	b.Put(brokerKey(m.self.ID), codec.Marshal(format, m.self))
	version, err := m.Catalog.Commit(ctx, &b)
	if !errors.Is(err, catalog.ErrConflict) {
		m.self.version = cmp.Or(version, m.self.version)
		return err
	}
	// A reply was lost, the record was forgotten, or another process has taken it.
	return m.register(ctx, func(r record) bool {
		if r.Run != m.self.Run && r.ID == m.self.ID {
			m.Logger.Error("another broker advertises this one's address; give each its own with --advertise", "address", r.String())
		}
		return r.Run == m.self.Run
	})
}

// callRoll reads every record, and deletes those that have long stood still.
func (m *membership) callRoll(ctx context.Context) error {
	records, err := readRecords(ctx, m.Catalog)
	if err != nil {
		return err
	}
	m.roll, m.contacted = m.roll.next(records), time.Now()
	var b catalog.Batch
	for _, e := range m.roll {
		if e.still >= forgetBeats {
			b.Check(brokerKey(e.ID), e.version)
			b.Delete(brokerKey(e.ID))
		}
	}
	if b.Empty() {
		return nil
	}
	if _, err := m.Catalog.Commit(ctx, &b); !errors.Is(err, catalog.ErrConflict) {
		return err
	}
	return nil
}

// publish replaces the view. A broker without the catalog sends its clients to the others, as they do.
func (m *membership) publish() {
	self := m.self.Member
	if self.State != Stopped && time.Since(m.contacted) >= silentBeats*m.Beat {
		self.State = Silent
	}
	before := m.cluster.view.Load()
	after := newView(self.Broker, m.roll.members(self), before.routes)
	m.cluster.view.Store(after)
	for _, now := range after.members {
		if !slices.ContainsFunc(before.members, func(then Member) bool { return then.ID == now.ID && then.State == now.State }) {
			m.Logger.Info("a broker's state has changed", "broker", now.ID, "address", now.String(), "state", now.State)
		}
	}
}
