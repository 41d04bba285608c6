// Package query answers SQL over topics and their tables, changes tables' rows,
// appends to topics, and keeps saved views, each at the catalog key v/NAME.
//
// A query is parsed and checked against allow-lists before anything runs. The
// topics and tables that it names are then captured from one catalog snapshot,
// so it sees every message acknowledged before it began, and they become the
// only views of a private DuckDB session. The package knows nothing of the
// protocol that a query came by.
package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/meter"
	"github.com/penstock-io/penstock/internal/query/dml"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	// DefaultMemoryBytes is one query's memory limit, unless Config has another.
	DefaultMemoryBytes = 1 << 30
	// DefaultTimeout is one query's time limit, unless Config has another.
	DefaultTimeout = 5 * time.Minute
	// MaxRunning bounds the queries that run at once. Others wait, within their time limit.
	MaxRunning = 4

	// maxWaiting bounds the queries that wait for a turn. Others get ErrBusy.
	maxWaiting = 256
	// spillFactor bounds a query's spill folder, as a multiple of its memory.
	spillFactor = 4
	spillPrefix = "query-"
)

// Config is what an Engine reads from, and its limits.
type Config struct {
	Catalog catalog.Catalog
	Files   *files.Manager
	Topics  *topic.Registry
	Log     *log.Log
	Tables  *table.Tables
	Ingest  *ingest.Ingest
	// Guard, unless nil, decides what each statement may name.
	Guard *auth.Guard
	// MemoryBytes limits each query. Zero means DefaultMemoryBytes.
	MemoryBytes int64
	// Timeout limits each query, from its arrival to its last row. Zero means DefaultTimeout.
	Timeout time.Duration
	// SpillDir is this engine's own folder for work that does not fit in
	// memory. If it is empty, such work fails.
	SpillDir string
	Logger   *slog.Logger
}

// Engine runs queries. It is safe for concurrent use, and holds no DuckDB
// memory or threads while none is running.
type Engine struct {
	// Meters times the statements that are run, and counts those that fail.
	Meters struct {
		Time   meter.Histogram
		Errors atomic.Int64
	}

	config  Config
	running chan struct{} // holds a token for each query that has its turn
	closed  context.Context
	close   context.CancelFunc
	active  sync.WaitGroup
	roster  roster

	mu       sync.Mutex
	admitted int // queries running or waiting
}

// Open returns an engine, having removed what a crash left in the spill folder.
func Open(config Config) (*Engine, error) {
	config.MemoryBytes = cmp.Or(config.MemoryBytes, DefaultMemoryBytes)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.MemoryBytes < 0 || config.Timeout < 0 {
		return nil, errors.New("the memory and time limits of a query must be positive")
	}
	if err := clearSpill(config.SpillDir); err != nil {
		return nil, fmt.Errorf("prepare the folder that queries spill to: %w", err)
	}
	e := &Engine{config: config, running: make(chan struct{}, MaxRunning)}
	e.closed, e.close = context.WithCancel(context.Background())
	return e, nil
}

func clearSpill(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), spillPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// Close cancels every query and waits until their results are closed.
func (e *Engine) Close() {
	e.mu.Lock()
	e.close()
	e.mu.Unlock()
	e.active.Wait()
}

// Statement is SQL and what goes with it.
type Statement struct {
	SQL  string
	Args []Value
	// Outbox, unless nil, takes the messages of an INSERT, which then appends nothing.
	Outbox *Outbox
	// Scope, unless nil, is all that the statement can name.
	Scope *Scope
}

// Query is Run for SQL alone.
func (e *Engine) Query(ctx context.Context, sql string) (*Result, error) {
	return e.Run(ctx, Statement{SQL: sql})
}

// Run starts one statement, for the identity in ctx. Ending ctx cancels it. The caller closes the result.
func (e *Engine) Run(ctx context.Context, s Statement) (*Result, error) {
	return e.begin(ctx, s, (*plan).run)
}

// Exec is Run for a statement that is not a query. It returns how many rows that changed or appended.
func (e *Engine) Exec(ctx context.Context, s Statement) (int64, error) {
	if dml.VerbOf(s.SQL) == dml.Insert && len(s.Args) > 0 {
		if count, done, err := e.insertArguments(ctx, s); done || err != nil {
			return count, err
		}
	}
	r, err := e.Run(ctx, s)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	return r.plan.changed, nil
}

// begin waits for a turn, and gives work a plan with a session of its own.
func (e *Engine) begin(ctx context.Context, s Statement, work func(*plan) error) (*Result, error) {
	if err := e.admit(); err != nil {
		return nil, err
	}
	r := &Result{engine: e}
	r.onClose(e.dismiss)
	began := time.Now()
	r.onClose(func() { e.Meters.Time.Since(began) })
	r.limit(e.roster.enter(ctx, r, s.SQL))
	started := false
	defer func() { // even after a panic, which a door survives
		if !started {
			r.Close()
		}
	}()
	if err := r.start(s, work); err != nil {
		return nil, r.explain(err)
	}
	started = true
	return r, nil
}

func (e *Engine) admit() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.closed.Err() != nil:
		return ErrClosed
	case e.admitted >= MaxRunning+maxWaiting:
		return fmt.Errorf("%w: %d are running and %d are waiting; try again later", ErrBusy, MaxRunning, maxWaiting)
	}
	e.admitted++
	e.active.Add(1)
	return nil
}

func (e *Engine) dismiss() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.admitted--
	e.active.Done()
}

// sessionLimits leaves one core to the broker. Even if every running query
// spills all that it may, the log keeps a share of the disk's spare room.
func (e *Engine) sessionLimits() duck.Limits {
	limits := duck.Limits{MemoryBytes: e.config.MemoryBytes, Threads: max(1, runtime.GOMAXPROCS(0)-1)}
	spillBytes := min(spillFactor*e.config.MemoryBytes, e.config.Files.SpareBytes()/(MaxRunning+1))
	if e.config.SpillDir != "" && spillBytes > 0 {
		limits.SpillDir = filepath.Join(e.config.SpillDir, spillPrefix+rand.Text())
		limits.SpillBytes = spillBytes
	}
	return limits
}

// Tables returns the tables that the engine reads.
func (e *Engine) Tables() *table.Tables { return e.config.Tables }
