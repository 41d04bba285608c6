package postgres

import (
	"context"
	"errors"
	"maps"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-io/penstock/internal/catalog"
)

const (
	lockSQL  = "SELECT penstock.lock($1, $2, $3)"
	applySQL = "SELECT penstock.apply($1, $2, $3, $4, $5, $6, $7)"

	// What penstock.apply returns in place of a version.
	checkFailed = -1
	lockBusy    = -2

	// maxNarrowTries is how often a commit tries before it locks the whole catalog.
	maxNarrowTries = 3

	lockTableFull = "53200" // out_of_memory
)

// errNeedsLocks means that nothing was written, and the next try will wait for more locks.
var errNeedsLocks = unavailable(errors.New("a commit could not get its locks"))

// Commit implements catalog.Catalog. It takes one round trip, or two if another
// commit holds a key that this one writes without checking.
func (c *Catalog) Commit(ctx context.Context, b *catalog.Batch) (version catalog.Version, err error) {
	a, err := toArrays(b)
	if err != nil || b.Empty() {
		return catalog.Absent, err
	}
	// A commit that waits for a checked key will probably fail. Meanwhile it must
	// not hold the other keys, which the one that it waits for may be about to write.
	t := transaction{waitFor: lockSet{}}
	for _, check := range b.Checks {
		id := lockID(check.Key)
		t.waitFor[id] = a.locks[id]
	}
	if len(b.Checks) == 0 {
		t.waitFor = maps.Clone(a.locks)
	}
	l := commitLane
	if a.bulk() > 0 {
		l = bulkLane
	}
	err = c.pool.use(ctx, l, func(s *session) error {
		t.whole = len(a.locks) > s.maxLocks
		return t.retry(func() (err error) {
			var statements pgx.Batch // which run as one transaction
			t.queueLock(&statements)
			outcome := t.queueApply(&statements, a)
			version, err = t.finish(ctx, s, &statements, a, outcome)
			return err
		})
	})
	return version, err
}

// CommitLocked implements catalog.Catalog. The locks are lost, and the commit
// fails, if decide goes two seconds without reading.
func (c *Catalog) CommitLocked(ctx context.Context, lock []string, decide catalog.Decide) (version catalog.Version, err error) {
	t := transaction{waitFor: lockSet{}}
	for _, key := range lock {
		t.waitFor.add(lockID(key), true)
	}
	finish, err := c.turns.take(ctx, t.waitFor)
	if err != nil {
		return catalog.Absent, err
	}
	defer finish()
	err = c.pool.useAgainIfStale(ctx, lockedLane, func(s *session) (bool, error) {
		decided := false
		err := t.retry(func() (err error) {
			defer s.rollBack(ctx)
			if err := t.begin(ctx, s); err != nil {
				return err
			}
			decided = true
			version, err = t.decideAndCommit(ctx, s, decide)
			return err
		})
		return !decided, err
	})
	return version, err
}

// transaction is the locks that a commit waits for, which grow with each try.
type transaction struct {
	waitFor lockSet
	whole   bool
}

func (t *transaction) retry(try func() error) error {
	for tries := 1; ; tries++ {
		last := t.whole
		if err := try(); last || !errors.Is(err, errNeedsLocks) {
			return err
		}
		t.whole = t.whole || tries == maxNarrowTries
	}
}

func (t *transaction) begin(ctx context.Context, s *session) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	t.whole = t.whole || len(t.waitFor) > s.maxLocks
	var statements pgx.Batch
	statements.Queue("BEGIN")
	t.queueLock(&statements)
	return t.send(ctx, s, &statements)
}

func (t *transaction) decideAndCommit(ctx context.Context, s *session, decide catalog.Decide) (catalog.Version, error) {
	var b catalog.Batch
	if err := s.lend(func(r catalog.Reader) error { return decide(r, &b) }); err != nil || b.Empty() {
		return catalog.Absent, err
	}
	a, err := toArrays(&b)
	if err != nil {
		return catalog.Absent, err
	}
	if !t.whole && len(a.locks) > s.maxLocks {
		t.whole = true
		return catalog.Absent, errNeedsLocks
	}
	var statements pgx.Batch
	outcome := t.queueApply(&statements, a)
	statements.Queue("COMMIT")
	return t.finish(ctx, s, &statements, a, outcome)
}

func (t *transaction) queueLock(statements *pgx.Batch) {
	ids, exclusive := t.unlessWhole(t.waitFor).inOrder()
	statements.Queue(lockSQL, t.whole, ids, exclusive)
}

// queueApply returns where the outcome will be once the statements are sent.
func (t *transaction) queueApply(statements *pgx.Batch, a *arrays) *int64 {
	outcome := new(int64)
	ids, exclusive := t.unlessWhole(a.locks).beyond(t.waitFor).inOrder()
	statements.Queue(applySQL, ids, exclusive, a.checkKeys, a.checkVersions, a.deleteKeys, a.putKeys, a.putValues).
		QueryRow(func(row pgx.Row) error { return row.Scan(outcome) })
	return outcome
}

func (t *transaction) unlessWhole(locks lockSet) lockSet {
	if t.whole {
		return nil
	}
	return locks
}

// finish sends the statements that end the transaction, and says how it ended.
func (t *transaction) finish(ctx context.Context, s *session, statements *pgx.Batch, a *arrays, outcome *int64) (catalog.Version, error) {
	ctx, cancel := context.WithTimeout(ctx, a.timeout())
	defer cancel()
	switch err := t.send(ctx, s, statements); {
	case err != nil:
		return catalog.Absent, err
	case s.unreplicated:
		return catalog.Absent, unavailable(errUnreplicated)
	case *outcome == checkFailed:
		return catalog.Absent, catalog.ErrConflict
	case *outcome == lockBusy:
		t.waitFor.include(a.locks)
		return catalog.Absent, errNeedsLocks
	default:
		return catalog.Version(*outcome), nil
	}
}

func (t *transaction) send(ctx context.Context, s *session, statements *pgx.Batch) error {
	err := s.SendBatch(ctx, statements).Close()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == lockTableFull && !s.IsClosed() && !t.whole {
		t.whole = true
		return errNeedsLocks
	}
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return unavailable(err)
}
