package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/penstock-io/penstock/internal/codec"
)

const (
	newestFormat = 1

	// stepTimeout leaves a call that meets a stuck host the time to try the next.
	stepTimeout = 3 * time.Second
	// cancelGrace lets a quick call outlive its context, which saves its connection.
	cancelGrace = 100 * time.Millisecond
)

//go:embed schema.sql
var schemaSQL string

// settingsSQL overrides whatever the server, role or URL says, and skips what
// the server is too old to know. It returns a share of the server's lock table.
const settingsSQL = `
SELECT count(set_config(name, wanted, false)),
	current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int / 4
FROM pg_settings JOIN (VALUES
	('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END),
	('default_transaction_isolation', 'read committed'),
	('client_min_messages', 'warning'),

	-- What a frozen or vanished broker holds is soon let go.
	('idle_in_transaction_session_timeout', '2s'),
	('tcp_user_timeout', '5s'),
	('tcp_keepalives_idle', '5s'),
	('tcp_keepalives_interval', '1s'),
	('lock_timeout', '4s'),

	-- The first two could cut short a wait for a standby.
	('statement_timeout', '0'),
	('transaction_timeout', '0'),
	('idle_session_timeout', '0'),

	-- A plan made for an empty table must still suit a large one.
	('plan_cache_mode', 'force_generic_plan'),
	('enable_seqscan', 'off'),
	('enable_bitmapscan', 'off'),
	('max_parallel_workers_per_gather', '0'),
	('jit', 'off')
) settings(name, wanted) USING (name)`

var (
	errNoCancel     = errors.New("queries are never cancelled")
	errUnreplicated = errors.New("PostgreSQL was told to stop waiting for its synchronous standby, which may lack the commit")
)

// session is one connection, set up for the catalog.
type session struct {
	*pgx.Conn
	host string
	// maxLocks is the most keys that a transaction locks one by one.
	maxLocks int
	// unreplicated says that a commit reported success without its standby's word.
	unreplicated bool
}

// setupStep prepares a new session.
type setupStep func(context.Context, *session) error

func openSession(ctx context.Context, config *pgx.ConnConfig, steps []setupStep) (_ *session, err error) {
	s := &session{host: hostPort(config)}
	config = config.Copy()
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn(), DeadlineDelay: cancelGrace}
	}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		s.unreplicated = s.unreplicated || n.Routine == "SyncRepWaitForLSN"
	}
	// When pgx abandons a query it dials again to cancel it. That would show
	// readers a commit that is still waiting for a standby.
	var connected atomic.Bool
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if connected.Load() {
			return nil, errNoCancel
		}
		return dial(ctx, network, address)
	}

	// ConnectTimeout covers each of the host's addresses, but not looking them up.
	connecting, cancel := context.WithTimeout(ctx, config.ConnectTimeout+callTimeout)
	defer cancel()
	if s.Conn, err = pgx.ConnectConfig(connecting, config); err != nil {
		return nil, err
	}
	connected.Store(true)
	for _, step := range append([]setupStep{applySettings}, steps...) {
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		err := step(ctx, s)
		cancel()
		if err != nil {
			s.close()
			return nil, fmt.Errorf("%s: %w", s.host, err)
		}
	}
	return s, nil
}

func applySettings(ctx context.Context, s *session) error {
	return s.QueryRow(ctx, settingsSQL, pgx.QueryExecModeExec).Scan(nil, &s.maxLocks)
}

func createSchema(ctx context.Context, s *session) error {
	if _, err := s.Exec(ctx, schemaSQL); err != nil {
		return fmt.Errorf("create the schema penstock, for which the role must own the database or that schema: %w", err)
	}
	return nil
}

func beginSession(ctx context.Context, s *session) error {
	var format int
	if err := s.QueryRow(ctx, "SELECT format FROM penstock.meta", pgx.QueryExecModeExec).Scan(&format); err != nil {
		return fmt.Errorf("read the catalog's format: %w", err)
	}
	if format > newestFormat {
		return fmt.Errorf("%w: the catalog is format %d and this build reads up to %d; upgrade the broker",
			codec.ErrFormatTooNew, format, newestFormat)
	}
	_, err := s.Exec(ctx, "SELECT penstock.begin_session()")
	if err == nil && s.unreplicated {
		err = errUnreplicated
	}
	if err != nil {
		return fmt.Errorf("commit a first write, for which every required synchronous standby must be running: %w", err)
	}
	return nil
}

// reusable reports whether the session is healthy and outside any transaction.
func (s *session) reusable() bool {
	return !s.IsClosed() && !s.PgConn().IsBusy() && s.PgConn().TxStatus() == 'I' && !s.unreplicated
}

// close does not wait for a server that may be gone.
func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), cancelGrace)
	defer cancel()
	s.Close(ctx)
	s.PgConn().Conn().Close()
	<-s.PgConn().CleanupDone()
}
