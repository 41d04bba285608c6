package files

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/store"
)

// Config is what a Manager needs.
type Config struct {
	Catalog catalog.Catalog
	Store   store.Store
	Logger  *slog.Logger
	// ReserveBytes is the free space below which produce is refused. Zero
	// means a tenth of the disk, up to 2 GiB.
	ReserveBytes int64
	// Interval is the time between sweeps; a second when zero.
	Interval time.Duration
	// DeadAfter is how long another writer's record may stand still before it
	// is fenced. Zero means that no other broker can have the catalog open.
	DeadAfter time.Duration
	// CacheDir is this broker's own folder for copies of table files, which a
	// store that is not a directory needs. Empty means a temporary one.
	CacheDir string
	// CacheBytes bounds those copies. Zero means half of the room that they could take.
	// The copies of a sealed store's files are kept in memory instead, and zero means 1 GiB.
	CacheBytes int64
}

// Manager is one broker's writer, pins and sweeper.
type Manager struct {
	catalog   catalog.Catalog
	store     store.Store
	logger    *slog.Logger
	clusterID string
	deadAfter time.Duration

	space    space
	cache    *cache
	behind   atomic.Pointer[string] // why the catalog seems older than the store, until that is recorded
	lastRoll atomic.Pointer[roll]
	sweeper  sweeper
	stop     context.CancelFunc
	stopped  sync.WaitGroup

	committing   chan struct{} // holding its one slot guards the two fields below
	inDoubt      bool
	openSegments map[ID]Usage

	mu         sync.Mutex
	self       writerRecord // changed only while committing as well
	nextSerial uint64
	pins       map[uint64]Turn // by ticket
	nextTicket uint64
	discarded  []File
}

// Open checks that the catalog and the store belong together, registers a
// writer and starts sweeping.
func Open(ctx context.Context, cfg Config) (*Manager, error) {
	clusterID, err := identify(ctx, cfg.Catalog, cfg.Store)
	if err != nil {
		return nil, err
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	m := &Manager{
		catalog: cfg.Catalog, store: cfg.Store, logger: cfg.Logger, clusterID: clusterID, deadAfter: cfg.DeadAfter,
		committing: make(chan struct{}, 1), openSegments: map[ID]Usage{}, pins: map[uint64]Turn{},
	}
	if err := m.openSpace(cfg.ReserveBytes); err != nil {
		return nil, err
	}
	if m.cache, err = openCache(cfg); err != nil {
		return nil, err
	}
	if err := m.register(ctx); err != nil {
		return nil, errors.Join(err, m.cache.close())
	}
	if cfg.Interval == 0 {
		cfg.Interval = time.Second
	}
	ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.every(ctx, cfg.Interval, "sweep the store", m.Sweep)
	m.every(ctx, cfg.Interval, "measure free space", func(context.Context) error { return m.measureSpace() })
	m.every(ctx, sweepsPerPrune*cfg.Interval, "prune the table cache", func(ctx context.Context) error { return m.cache.prune(ctx, m.catalog) })
	if m.deadAfter > 0 {
		m.every(ctx, cfg.Interval, "renew the writer's record", m.heartbeat())
	}
	return m, nil
}

func (m *Manager) every(ctx context.Context, interval time.Duration, what string, job func(context.Context) error) {
	m.stopped.Go(func() { periodic.Run(ctx, interval, m.logger, what, job) })
}

// heartbeat returns a job that renews the writer's record when no commit has.
func (m *Manager) heartbeat() func(context.Context) error {
	var last Turn
	return func(ctx context.Context) (err error) {
		if m.record().Turn == last {
			err = m.renew(ctx)
		}
		last = m.record().Turn
		return err
	}
}

// Close retires the writer, so that other brokers need not wait to find it dead.
func (m *Manager) Close(ctx context.Context) error {
	m.stop()
	m.stopped.Wait()
	self := m.record()
	if self.gone() {
		return m.cache.close()
	}
	return errors.Join(m.mark(ctx, self), m.fence(ctx, self), m.cache.close())
}

// ClusterID returns the id that the catalog and the store share.
func (m *Manager) ClusterID() string { return m.clusterID }

// Sealed reports whether the files are encrypted, so that no outside engine can read a table's where they lie.
func (m *Manager) Sealed() bool { return m.store.Sealed() }

// Owns reports whether a commit could still add the file: whether this broker
// started it and has not been fenced since, as far as it knows.
func (m *Manager) Owns(id ID) bool {
	self := m.record()
	return id.Writer == self.id && !self.gone()
}

func (m *Manager) record() writerRecord {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.self
}

// Pin keeps every file that is live now, or later, until release is called.
// Take it before reading the catalog.
func (m *Manager) Pin() (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ticket := m.nextTicket
	m.nextTicket++
	m.pins[ticket] = m.self.Turn
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.pins, ticket)
	}
}
