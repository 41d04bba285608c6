// Package log keeps the partitions: it appends record batches durably, reads
// them back, and frees what retention lets go.
//
// Batches from all topics are written together, as the clients sent them. Once
// the bytes are synced, one catalog commit gives them offsets. A crash between
// the two leaves bytes that nothing points to.
//
// A partition's index has three levels. Its head holds the newest extents
// (offsets to a place in a file). A full head spills them into a span in the
// catalog, and upkeep folds many spans into one that points to a block in the
// store. Whatever changes a partition's spans also rewrites its head, so the
// head's version vouches for the whole index.
//
// Catalog keys, where P is a topic id and a partition number:
//
//	l/h/P           the head
//	l/s/P END       the span that ends at offset END
//	l/p/P PRODUCER  a producer's state that no longer fits the head
//	l/a/P MARKER    an aborted transaction
//	l/k/TOPIC       the topic's holds
//	l/t/TOPIC       rewritten whenever bytes of the topic are freed
//	l/producer-ids  the next producer id
package log

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/topic"
)

// Offset is a record's position in its partition.
type Offset = batch.Offset

// Partition names one partition of one topic.
type Partition struct {
	Topic topic.ID `json:"topic"`
	Index int32    `json:"index"`
}

// Compare orders partitions by topic id and then by index.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(p.Topic.Compare(other.Topic), cmp.Compare(p.Index, other.Index))
}

var (
	// ErrOffsetOutOfRange means that an offset is before a partition's start or past its end.
	ErrOffsetOutOfRange = errors.New("offset out of range")
	// ErrStorage wraps every failure to write or read the log's bytes.
	ErrStorage = errors.New("storage error")
	// ErrClosed means that the log takes no more appends.
	ErrClosed = errors.New("the broker is stopping")
)

// DefaultMemoryBytes is the budget for messages in flight and in the cache.
const DefaultMemoryBytes = 256 << 20

// DefaultFlushInterval trades the time to an acknowledgement against the cost of requests.
const DefaultFlushInterval = 50 * time.Millisecond

const (
	defaultSegmentBytes   = 128 << 20
	defaultCompactionKeys = 800_000 // about 32 MB
	defaultFoldExtents    = 256
)

// Config is what a log is built on. The zero value of each number is its default.
type Config struct {
	Catalog catalog.Catalog
	Store   store.Store
	Files   *files.Manager
	Topics  *topic.Registry
	Logger  *slog.Logger
	// Leads reports whether this broker should do a job of upkeep. It only avoids wasted work.
	Leads func(job string) bool
	// Shared says that other brokers may have the catalog open.
	Shared bool
	// ScratchDir takes objects while they are merged. It is the system's when empty.
	ScratchDir string

	MemoryBytes  int
	SegmentBytes int64
	// FlushInterval is the least time between two flushes to an object store, unless the second is full.
	FlushInterval time.Duration
	// FoldExtents is how many of a partition's extents gather in the catalog before they are folded.
	FoldExtents int
	// CompactionKeys is how many keys one pass of compaction holds in memory.
	CompactionKeys int
	// Interval is the time between rounds of upkeep.
	Interval time.Duration
}

func (c Config) withDefaults() Config {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.MemoryBytes = cmp.Or(c.MemoryBytes, DefaultMemoryBytes)
	c.FoldExtents = cmp.Or(c.FoldExtents, defaultFoldExtents)
	c.CompactionKeys = cmp.Or(c.CompactionKeys, defaultCompactionKeys)
	c.Interval = cmp.Or(c.Interval, time.Second)
	c.FlushInterval = cmp.Or(c.FlushInterval, DefaultFlushInterval)
	if c.Leads == nil {
		c.Leads = func(string) bool { return true }
	}
	if c.SegmentBytes == 0 {
		// A new segment takes its space at once, and must leave most of the reserve.
		c.SegmentBytes = min(defaultSegmentBytes, cmp.Or(c.Files.ReserveBytes()/4, defaultSegmentBytes))
	}
	return c
}

// Log is one broker's access to all partitions. It is safe for concurrent use.
type Log struct {
	Meters Meters

	config  Config
	started time.Time

	memory      memory
	cache       *cache
	blocks      blockCache
	partitions  partitions
	producerIDs producerIDs
	queue       queue
	sink        sink
	herald      herald
	upkeep      upkeep

	unwrittenBytes atomic.Int64 // of the appends that are queued or being flushed

	stopUpkeep context.CancelFunc
	running    sync.WaitGroup
}

// Open starts the log's writing and upkeep. It reads nothing: there is no recovery to do.
func Open(c Config) *Log {
	c = c.withDefaults()
	l := &Log{config: c, started: time.Now(), cache: newCache(c.MemoryBytes / 2), sink: newSink(c)}
	l.memory = newMemory(c.MemoryBytes, l.cache.evict)
	l.partitions.byTopic = map[topic.ID]map[int32]*partition{}
	l.queue.ready = make(chan struct{}, 1)

	var ctx context.Context
	ctx, l.stopUpkeep = context.WithCancel(context.Background())
	l.startNotices(ctx)
	l.startUpkeep(ctx)

	written := make(chan *flush, maxUncommittedFlushes)
	l.running.Go(func() { l.flushAll(written) })
	l.running.Go(func() { l.commitAll(written) })
	return l
}

// Close finishes the appends that were submitted and refuses any more.
func (l *Log) Close(ctx context.Context) error {
	l.stopUpkeep()
	l.queue.close()
	l.running.Wait()
	l.sink.retire(func(*segment) bool { return true })
	err := l.sealRetired(ctx)
	l.cache.evictOlder(time.Now())
	l.memory.pool.Close()
	return err
}

// memory is the budget. Requests on their way in and reads from the store each
// have a share, and the cache takes whatever they leave.
type memory struct {
	pool                        *buffer.Pool
	writes, largeWrites, reads  *buffer.Quota
	spooledWrites, spooledReads *buffer.Quota // of the disk
}

func newMemory(budget int, evict func() bool) memory {
	return memory{
		pool:        buffer.NewPool(budget, evict),
		writes:      buffer.NewQuota(budget * 3 / 10),
		largeWrites: buffer.NewQuota(budget / 4),
		reads:       buffer.NewQuota(budget / 4),

		spooledWrites: buffer.NewQuota(maxSpooledBytes),
		spooledReads:  buffer.NewQuota(maxSpooledBytes),
	}
}
