// Package table keeps the tables that are expanded from topics.
//
// A table is Parquet files up to an offset in each partition, plus its tail:
// the log from there on. So the commit that acknowledges a message also puts it
// in the table. Writing out moves rows from the tail to a file. The file, the
// offsets, the schema and the hold on the log change in one catalog batch, which
// checks that the table is as it was read. Any broker may therefore write any
// table out, and a crash leaves at most files that no commit took.
//
// Files never change. A merge, a change by SQL, retention and a newer row for a
// key all write new ones, in a batch that checks that the old ones are still live.
//
// Catalog keys:
//
//	x/table/NAME          a table's state
//	x/definition/ID       its columns, order and other settings
//	x/file/ID/FILE        one of its files, with statistics
//	x/claim/ID            present while SQL changes its rows
//	x/topic/TOPIC         the names of a topic's tables
//	x/roster              rewritten with any of those
//	x/dropped/ID          a dropped table whose files are still to be released
package table

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	defaultTailBytes = 32 << 20
	defaultTailAge   = time.Minute
	defaultFileBytes = 64 << 20
	// maxWriteOuts bounds the write-outs that run at once, and so their memory.
	maxWriteOuts = 4
)

// Config is what tables are built on.
type Config struct {
	Catalog catalog.Catalog
	Files   *files.Manager
	Topics  *topic.Registry
	Log     *log.Log
	// Schemas finds the schemas that messages name. Without it, Avro and Protobuf need a schema file.
	Schemas registry.Source
	Logger  *slog.Logger
	// Leads reports whether this broker should do a job of upkeep. It only avoids wasted work.
	Leads func(job string) bool
	// A tail is written out at this many stored bytes or at this age: by default
	// 32 MB and a minute. Producers are slowed at four times the bytes.
	TailBytes int64
	TailAge   time.Duration
	// FileBytes is the size at which a merge starts another file: by default 64 MB.
	FileBytes int64
}

// fileInputBytes is how many bytes of messages one write-out takes.
func (c Config) fileInputBytes() int64 { return 2 * c.TailBytes }

// backlogBytes is the size past which a tail slows producers and makes queries wait.
func (c Config) backlogBytes() int64 { return 4 * c.TailBytes }

// idleInterval is how often a table that gets no messages is looked at.
func (c Config) idleInterval() time.Duration { return c.TailAge / 4 }

// tick is how often any other upkeep looks for work.
func (c Config) tick() time.Duration { return min(time.Second, c.idleInterval()) }

// Tables writes out, merges and serves all of a cluster's tables.
type Tables struct {
	Config

	writeOuts chan struct{} // a slot for each that is running
	roster    roster

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.RWMutex
	keepers map[string]*keeper
}

// Open starts the upkeep of tables. Call it before any topic is created or changed.
func Open(c Config) *Tables {
	c.TailBytes, c.TailAge = cmp.Or(c.TailBytes, defaultTailBytes), cmp.Or(c.TailAge, defaultTailAge)
	c.FileBytes, c.Logger = cmp.Or(c.FileBytes, defaultFileBytes), cmp.Or(c.Logger, slog.Default())
	if c.Leads == nil {
		c.Leads = func(string) bool { return true }
	}
	t := &Tables{
		Config:    c,
		writeOuts: make(chan struct{}, min(maxWriteOuts, runtime.GOMAXPROCS(0))),
		keepers:   map[string]*keeper{},
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	c.Topics.Observe(t.followTopic)
	t.everyTick(t.supervise)
	t.everyTick(t.tidyAll)
	return t
}

// Close stops the upkeep and waits for it. Tails stay in the log.
func (t *Tables) Close() {
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.running.Wait()
}

func (t *Tables) everyTick(job func(context.Context)) {
	t.running.Go(func() {
		for sleep(t.ctx, t.tick(), nil) {
			job(t.ctx)
		}
	})
}

// supervise sees that every table has a keeper, and clears up after dropped ones.
func (t *Tables) supervise(ctx context.Context) {
	if err := t.roster.refresh(ctx, t.Catalog); err != nil && ctx.Err() == nil {
		t.Logger.Warn("cannot list the tables; will try again", "error", err)
	}
	lowOnSpace := t.Files.LowOnSpace()
	for name, m := range t.roster.all() {
		if k := t.keeper(name); lowOnSpace || m.Rejects {
			k.wake()
		}
	}
	if !t.Leads("purge tables") {
		return
	}
	if err := t.purge(ctx); err != nil && ctx.Err() == nil {
		t.Logger.Warn("cannot release the files of a dropped table; will try again", "error", err)
	}
}

// keeper returns the keeper of a table, starting one if need be.
func (t *Tables) keeper(name string) *keeper {
	t.mu.RLock()
	k := t.keepers[name]
	t.mu.RUnlock()
	if k != nil {
		return k
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if k := t.keepers[name]; k != nil {
		return k
	}
	k = newKeeper(t, name)
	if t.ctx.Err() == nil {
		t.keepers[name] = k
		t.running.Go(func() {
			k.run(t.ctx)
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.keepers, name)
		})
	}
	return k
}

// LedTailBytes returns the size, when last measured, of the tails that this broker should write out.
func (t *Tables) LedTailBytes() (bytes int64) {
	for _, k := range t.allKeepers() {
		if k.leads() {
			bytes += k.tailBytes.Load()
		}
	}
	return bytes
}

func (t *Tables) allKeepers() []*keeper {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.keepers))
}

// sleep waits for d or for a wake-up, and reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	case <-wake:
	}
	return ctx.Err() == nil
}
