package log

import (
	"context"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
)

// Read asks for a partition's batches from the one that holds Offset, and then has the answer.
type Read struct {
	Partition
	Offset   Offset // moves past the batches that are returned
	MaxBytes int

	Bounds  Bounds
	Batches [][]byte // each is one or more whole batches
	Bytes   int
	Aborted []Abort // among them, in order of their first offsets, for a fetch of committed records
	// Err is why there are no batches. A read that starts with one is passed over.
	Err error

	from, until Offset // where it began, and where what it may have ends
	// These are as of the head that the first batches, and the last, were read under.
	compactions int64
	abortsEnd   Offset
}

// see takes in the head under which the read goes on.
func (r *Read) see(h *head, limits Limits) {
	if r.Bounds, r.until, r.abortsEnd = h.bounds(), h.end, h.abortsEnd; limits.Committed {
		r.until = r.Bounds.Stable
	}
	if r.Bytes == 0 {
		r.from, r.compactions = r.Offset, h.compaction.count
	}
}

// Limits say how much a fetch waits for and returns. As in Kafka, the first
// batch is returned even if it is over a limit, so that consumers always advance.
type Limits struct {
	MinBytes, MaxBytes int
	MaxWait            time.Duration
	Committed          bool // stop at the stable offset, and list the aborted transactions
}

// fetch is one call of Fetch.
type fetch struct {
	log        *Log
	limits     Limits
	reads      []*Read
	partitions []*partition // one for each of reads

	loan        loan
	bytes       int
	storedBytes int  // of those, the ones that were not in the cache
	behind      bool // some read has more to come than it got, so there is nothing to wait for
	failed      bool
}

// Fetch answers the reads once they have MinBytes, any fails, MaxWait has
// passed or ctx ends. Their batches are valid until release is called.
func (l *Log) Fetch(ctx context.Context, reads []Read, limits Limits) (release func()) {
	f := &fetch{log: l, limits: limits, reads: make([]*Read, 0, len(reads)), partitions: make([]*partition, 0, len(reads))}
	for i := range reads {
		if r := &reads[i]; r.Err == nil {
			f.reads, f.partitions = append(f.reads, r), append(f.partitions, l.partitions.get(r.Partition))
		} else {
			f.failed = true
		}
	}
	l.rereadOld(ctx, f.partitions, fetchHeadLife)
	if f.collect(ctx); !f.satisfied() && limits.MaxWait > 0 {
		f.wait(ctx)
	}
	if limits.Committed {
		f.listAborts(context.WithoutCancel(ctx))
	}
	f.count()
	return func() { l.cache.takeBack(&f.loan) }
}

func (f *fetch) satisfied() bool {
	return f.bytes >= f.limits.MinBytes || f.behind || f.failed || len(f.reads) == 0
}

func (f *fetch) wait(ctx context.Context) {
	changed := make(chan struct{}, 1)
	for _, p := range f.partitions {
		p.watch(changed)
	}
	defer func() {
		for _, p := range f.partitions {
			p.unwatch(changed)
		}
	}()
	timeout := time.NewTimer(f.limits.MaxWait)
	defer timeout.Stop()
	var poll <-chan time.Time
	if f.log.config.Shared {
		ticker := time.NewTicker(fetchHeadLife / 2)
		defer ticker.Stop()
		poll = ticker.C
	}
	for {
		if f.log.rereadOld(ctx, f.partitions, fetchHeadLife); f.hasNews() {
			if f.collect(ctx); f.satisfied() {
				return
			}
		}
		select {
		case <-changed:
		case <-poll:
		case <-timeout.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (f *fetch) hasNews() bool {
	for i, p := range f.partitions {
		if h := p.head.Load(); h == nil || h.end != f.reads[i].Bounds.End {
			return true
		}
	}
	return false
}

// collect adds to each read what is there now, from the cache where it can.
func (f *fetch) collect(ctx context.Context) {
	// The end of ctx only ends the wait: a draining broker still answers in full.
	ctx = context.WithoutCancel(ctx)
	heads, err := headsOf(ctx, f.log.config.Catalog, f.partitions, false)
	var missed []int
	reserved := 0 // for those, which busy partitions later in the request must not starve
	for i, r := range f.reads {
		if err != nil {
			f.fail(r, err)
			continue
		}
		switch r.see(heads[i], f.limits); {
		case r.Offset < r.Bounds.Start || r.Offset > r.Bounds.End:
			missed = append(missed, i) // only the catalog may call it out of range
		case r.Offset >= r.until:
		case f.bytes+reserved >= max(f.limits.MaxBytes, 1):
			f.behind = true
		case r.Offset < heads[i].compaction.rewritten ||
			!f.log.cache.lend(&f.loan, f.partitions[i], r.Offset, func(run cachedRun) Offset { return f.take(r, run.data) }):
			missed, reserved = append(missed, i), reserved+min(r.MaxBytes, maxStoredFetchBytes)
		case r.Offset < r.until:
			f.behind = true
		}
	}
	if len(missed) > 0 {
		cached := f.bytes
		f.collectStored(ctx, missed)
		f.storedBytes += f.bytes - cached
	}
}

func (f *fetch) fail(r *Read, err error) {
	if f.failed = true; r.Bytes == 0 {
		r.Err = err // otherwise the consumer's next fetch meets it
	}
}

// take adds to a read those of the batches in data that it wants and has room
// for, and returns the offset that it has reached.
func (f *fetch) take(r *Read, data []byte) Offset {
	skipped, taken := 0, 0
	for rest := data; len(rest) > 0; {
		var b batch.Batch
		b, rest, _ = batch.Cut(rest) // the framing has been checked
		if b.EndOffset() <= r.Offset {
			skipped += len(b)
			continue
		}
		if b.Count() == 0 && len(rest) > 0 && b.EndOffset() < r.until {
			// Consumers need to be told of a hole only when no batch follows it.
			r.add(data[skipped : skipped+taken])
			r.Offset, skipped, taken = b.EndOffset(), skipped+taken+len(b), 0
			continue
		}
		overLimit := r.Bytes+len(b) > r.MaxBytes || f.bytes+len(b) > f.limits.MaxBytes
		if overLimit && f.bytes > 0 || b.BaseOffset() >= r.until {
			break
		}
		taken, r.Bytes, f.bytes = taken+len(b), r.Bytes+len(b), f.bytes+len(b)
		r.Offset = b.EndOffset()
	}
	r.add(data[skipped : skipped+taken])
	return r.Offset
}

func (r *Read) add(batches []byte) {
	if len(batches) > 0 {
		r.Batches = append(r.Batches, batches)
	}
}
