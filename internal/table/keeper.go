package table

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand"
)

// maxBackoff is how many times the wait after a failure doubles, and the file to write halves.
const maxBackoff = 4

// keeper looks after the table of one name on this broker. What it remembers
// only saves work: the catalog decides everything.
type keeper struct {
	tables *Tables
	name   string

	wakeUp   chan struct{}
	writing  chan struct{} // holds a token during a write-out
	throttle throttle
	settled  settledMark
	gate     gate
	trimmed  trimMark

	behind    atomic.Bool // the tail is due to be written out
	untidy    atomic.Bool // there may be files to merge or rewrite
	quiet     atomic.Bool // the table has had no new rows for a while
	tailBytes atomic.Int64
	failure   atomic.Pointer[error] // of the last write-out that was due

	mu       sync.Mutex
	encoding Encoding
	decoding expand.Format // of encoding

	// Only run uses these.
	id               tableID
	target           offsets   // where the write-outs under way will stop
	emptyAt          time.Time // no row in the tail is much older
	lastRows         int64
	seen             catalog.Version // of the state
	seenAt, tidiedAt time.Time
	failures         int
	lowOnSpace       bool
}

func newKeeper(t *Tables, name string) *keeper {
	return &keeper{tables: t, name: name, wakeUp: make(chan struct{}, 1), writing: make(chan struct{}, 1)}
}

func (k *keeper) leads() bool { return k.tables.Leads("table " + k.name) }

func (k *keeper) wake() {
	select {
	case k.wakeUp <- struct{}{}:
	default:
	}
}

// run writes the tail out whenever it is due, until the table is dropped.
func (k *keeper) run(ctx context.Context) {
	defer k.throttle.lift()
	for {
		wait, err := k.step(ctx)
		wakeUp := k.wakeUp
		switch {
		case ctx.Err() != nil || errors.Is(err, ErrUnknown):
			return
		case err != nil:
			if k.failures++; k.failures == 1 {
				k.tables.Logger.Error("cannot write out a table; its messages stay in the log", "table", k.name, "error", err)
			}
			k.failure.Store(&err)
			k.throttle.lift()
			wait, wakeUp = k.tables.tick()/2<<min(k.failures, maxBackoff), nil
		case k.failures > 0:
			k.failures = 0
			k.failure.Store(nil)
			k.tables.Logger.Info("a table that was failing has recovered", "table", k.name)
		}
		if !sleep(ctx, wait, wakeUp) {
			return
		}
	}
}

func (k *keeper) readTail(ctx context.Context) (s state, t tail, err error) {
	err = k.tables.Catalog.View(ctx, func(r catalog.Reader) (err error) {
		s, t, err = readTail(ctx, r, k.name)
		return err
	})
	return s, t, err
}

// step measures the tail, writes one file if that is due, and says how long to wait.
func (k *keeper) step(ctx context.Context) (time.Duration, error) {
	s, t, err := k.readTail(ctx)
	if err != nil {
		return 0, err
	}
	now := time.Now()
	rows, bytes := t.size()
	k.tailBytes.Store(bytes)
	if s.ID != k.id || rows == 0 {
		k.id, k.target, k.emptyAt = s.ID, nil, now
	}
	k.notice(s, rows, now)
	if s.Backfill != nil || s.Paused || k.failures > 0 {
		k.throttle.lift()
	} else {
		k.throttle.measure(t, k.tables.backlogBytes())
	}

	behind := !s.Paused && k.aim(s, t, now)
	if k.behind.Store(behind); behind {
		// A smaller file may still fit on a disk that is nearly full.
		_, err := k.writeOut(ctx, demand{id: s.ID, target: k.target, inputBytes: k.tables.fileInputBytes() >> min(k.failures, maxBackoff)})
		if errors.Is(err, ErrPaused) {
			return 0, nil
		}
		return 0, err
	}

	wait := k.tables.idleInterval()
	if rows != k.lastRows {
		wait = k.tables.tick()
	}
	if k.lastRows = rows; rows > 0 {
		wait = min(wait, max(k.emptyAt.Add(k.tables.TailAge).Sub(now), k.tables.tick()))
	}
	return wait, nil
}

// notice asks for the table to be tidied when it has changed, by whichever
// broker, and now and then besides, since rows expire and tables fall quiet.
func (k *keeper) notice(s state, tailRows int64, now time.Time) {
	if s.version != k.seen {
		k.seen, k.seenAt, k.tidiedAt = s.version, now, time.Time{}
	}
	k.gate.notice(s.version)
	k.quiet.Store(tailRows == 0 && now.Sub(k.seenAt) >= k.tables.TailAge)
	if k.leads() && now.Sub(k.tidiedAt) >= k.tables.TailAge {
		k.tidiedAt = now
		k.untidy.Store(true)
	}
}

// aim sets the target, and reports whether the files are short of it. Finishing
// one target before taking the next keeps any partition from starving.
func (k *keeper) aim(s state, t tail, now time.Time) (behind bool) {
	if low := k.tables.Files.LowOnSpace(); low != k.lowOnSpace {
		k.lowOnSpace, k.target = low, nil
	}
	if !offsetsOf(s.Written).reach(k.target) {
		return true
	}
	if rows, bytes := t.size(); rows == 0 || !k.due(s, bytes, now) {
		return false
	}
	k.target, k.emptyAt = t.ends(), now
	if k.lowOnSpace {
		// A segment holds many partitions and is freed only when all have left
		// it. Taken one after another, they could fill the reserve first.
		k.target = t.oldest(k.tables.TailBytes)
	}
	return true
}

// due reports whether this broker should write out a tail of that many bytes.
func (k *keeper) due(s state, bytes int64, now time.Time) bool {
	t := k.tables
	if !k.leads() {
		// Producers here must not depend on another broker to get going again.
		return bytes >= t.backlogBytes() && s.Backfill == nil
	}
	return bytes >= t.TailBytes || now.Sub(k.emptyAt) >= t.TailAge || s.Backfill != nil || k.lowOnSpace
}
