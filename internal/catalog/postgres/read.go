package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

const (
	getSQL       = "SELECT key, version, value FROM penstock.entries WHERE key = ANY ($1)"
	scanSQL      = "SELECT key, version, value FROM penstock.entries WHERE key >= $1 AND key < $3 ORDER BY key LIMIT $2"
	scanToEndSQL = "SELECT key, version, value FROM penstock.entries WHERE key >= $1 ORDER BY key LIMIT $2"

	// A view blocks nobody, but while it lasts old rows pile up and slow every commit.
	beginViewSQL = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '3s'; SELECT"
)

var errSilent = fmt.Errorf("PostgreSQL sent nothing for %s", callTimeout)

// Get implements catalog.Reader.
func (c *Catalog) Get(ctx context.Context, keys ...string) ([]catalog.Entry, error) {
	l := readLane
	if len(keys) > bulkKeys {
		l = bulkLane
	}
	return c.read(ctx, l, func(s *session) ([]catalog.Entry, error) { return s.get(ctx, keys) })
}

// Scan implements catalog.Reader. A range that proves large is read again as bulk work.
func (c *Catalog) Scan(ctx context.Context, r catalog.Range) ([]catalog.Entry, error) {
	start := r
	if r.Limit <= 0 || r.Limit > bulkKeys {
		start.Limit = bulkKeys
	}
	entries, err := c.read(ctx, readLane, func(s *session) ([]catalog.Entry, error) { return s.scan(ctx, start) })
	if err != nil || start == r || len(entries) < start.Limit {
		return entries, err
	}
	return c.read(ctx, bulkLane, func(s *session) ([]catalog.Entry, error) { return s.scan(ctx, r) })
}

func (c *Catalog) read(ctx context.Context, l lane, query func(*session) ([]catalog.Entry, error)) (entries []catalog.Entry, err error) {
	err = c.pool.useAgainIfStale(ctx, l, func(s *session) (_ bool, err error) {
		entries, err = query(s)
		return true, err
	})
	return entries, err
}

// View implements catalog.Catalog. The snapshot is lost if read leaves it unused for three seconds.
func (c *Catalog) View(ctx context.Context, read func(catalog.Reader) error) error {
	return c.pool.useAgainIfStale(ctx, viewLane, func(s *session) (bool, error) {
		if err := s.exec(ctx, beginViewSQL); err != nil {
			return true, err
		}
		defer s.rollBack(ctx)
		return false, s.lend(read)
	})
}

func (s *session) exec(ctx context.Context, sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.Exec(ctx, sql, args...)
	return unavailable(err)
}

// rollBack ends the transaction, if there is one. Should it fail, the pool drops the session.
func (s *session) rollBack(ctx context.Context) {
	if !s.IsClosed() && s.PgConn().TxStatus() != 'I' {
		_ = s.exec(context.WithoutCancel(ctx), "ROLLBACK")
	}
}

func (s *session) get(ctx context.Context, keys []string) ([]catalog.Entry, error) {
	wanted := make([][]byte, len(keys))
	for i, key := range keys {
		wanted[i] = []byte(key)
	}
	rows, err := s.entries(ctx, getSQL, wanted)
	if err != nil {
		return nil, err
	}
	found := make(map[string]catalog.Entry, len(rows))
	for _, e := range rows {
		found[e.Key] = e
	}
	entries := make([]catalog.Entry, len(keys))
	for i, key := range keys {
		entries[i] = found[key]
		entries[i].Key = key
	}
	return entries, nil
}

func (s *session) scan(ctx context.Context, r catalog.Range) ([]catalog.Entry, error) {
	if r.Limit <= 0 {
		r.Limit = math.MaxInt
	}
	if r.End == "" {
		return s.entries(ctx, scanToEndSQL, []byte(r.Start), r.Limit)
	}
	return s.entries(ctx, scanSQL, []byte(r.Start), r.Limit, []byte(r.End))
}

// entries waits for a large result as long as its rows keep coming.
func (s *session) entries(ctx context.Context, sql string, args ...any) ([]catalog.Entry, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(callTimeout, func() { cancel(errSilent) })
	defer silence.Stop()

	rows, _ := s.Query(ctx, sql, args...) // rows.Err has the error too
	defer rows.Close()
	var entries []catalog.Entry
	for rows.Next() {
		var key, value []byte
		var version int64
		if err := rows.Scan(&key, &version, &value); err != nil {
			return nil, unavailable(err)
		}
		entries = append(entries, catalog.Entry{Key: string(key), Value: value, Version: catalog.Version(version)})
		silence.Reset(callTimeout)
	}
	if err := rows.Err(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, unavailable(err)
	}
	return entries, nil
}

// lend lets read use the session's transaction until it returns.
func (s *session) lend(read func(catalog.Reader) error) error {
	r := &reader{session: s}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.session = nil
	}()
	return read(r)
}

var errReaderEnded = unavailable(errors.New("a reader was used after its transaction ended"))

// reader reads inside a transaction.
type reader struct {
	mu      sync.Mutex
	session *session // nil once the transaction has ended
}

func (r *reader) Get(ctx context.Context, keys ...string) ([]catalog.Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session == nil {
		return nil, errReaderEnded
	}
	return r.session.get(ctx, keys)
}

func (r *reader) Scan(ctx context.Context, keys catalog.Range) ([]catalog.Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session == nil {
		return nil, errReaderEnded
	}
	return r.session.scan(ctx, keys)
}
