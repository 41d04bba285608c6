// Package pgtest runs real PostgreSQL servers on loopback, for tests.
package pgtest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-io/penstock/internal/check"
)

const (
	// Password is that of every role.
	Password = "pgtest-secret"

	superuser = "postgres"
	owner     = "penstock" // an ordinary role, as on a hosted server

	adminTimeout = time.Minute
)

// Server is one PostgreSQL server. It and its files go when its test ends.
// Its methods fail that test, and may be called from any goroutine.
type Server struct {
	t         testing.TB
	programs  programs
	dir       string
	port      int
	databases atomic.Int32

	mu      sync.Mutex
	running *process // nil while stopped
}

// Start runs a new server. Each setting is a line of postgresql.conf, such as "fsync = off".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := newServer(t, findPrograms(t))
	passwordFile := filepath.Join(s.dir, "password")
	check.OK(t, os.WriteFile(passwordFile, []byte(Password), 0o644))
	check.OK(t, s.programs.run(s.dir, "initdb", "--pgdata", s.dataDir(), "--username", superuser, "--pwfile", passwordFile,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync"))
	s.configure(t, append([]string{
		"listen_addresses = '127.0.0.1'",
		"unix_socket_directories = ''",
		"shared_buffers = 32MB",
		"max_connections = 200",
		"wal_retrieve_retry_interval = 100ms",
		"wal_keep_size = 128MB",
	}, settings...))
	check.OK(t, s.start())
	check.OK(t, s.admin(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", owner, Password)))
	return s
}

func newServer(t testing.TB, p programs) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "pgtest") //nolint:usetesting // the server's user cannot enter t.TempDir
	check.OK(t, err)
	s := &Server{t: t, programs: p, dir: dir}
	t.Cleanup(func() {
		s.Crash()
		check.OK(t, os.RemoveAll(dir))
	})
	check.OK(t, p.own(dir))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check.OK(t, err)
	defer free.Close()
	s.port = free.Addr().(*net.TCPAddr).Port
	return s
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

func (s *Server) configure(t testing.TB, settings []string) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(s.dataDir(), "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	check.OK(t, err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "port = %d\n%s\n", s.port, strings.Join(settings, "\n"))
	check.OK(t, err)
}

// Folder returns where the server keeps all its files.
func (s *Server) Folder() string { return s.dir }

// Addr returns the server's host and port, which restarts do not change.
func (s *Server) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)) }

func (s *Server) url(role, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", role, Password, s.Addr(), database)
}

// NewDatabase creates an empty database, and returns a URL for its owner.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d_%d", s.port, s.databases.Add(1))
	check.OK(t, s.admin(fmt.Sprintf("CREATE DATABASE %s OWNER %s", name, owner)))
	return s.url(owner, name)
}

// WithHosts returns a database's URL with other addresses in it: a primary's and its standby's, or a proxy's.
func WithHosts(databaseURL string, addrs ...string) string {
	u := check.Must(url.Parse(databaseURL))
	return strings.Replace(databaseURL, "@"+u.Host, "@"+strings.Join(addrs, ","), 1)
}

// Exec runs SQL as the superuser, in the database postgres.
func (s *Server) Exec(sql string) { s.report(s.admin(sql)) }

// Holds reports whether a query for one boolean, run like Exec, returns true.
func (s *Server) Holds(query string) bool {
	var holds bool
	s.report(s.admin(query, &holds))
	return holds
}

func (s *Server) admin(sql string, results ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url(superuser, "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if len(results) > 0 {
		return conn.QueryRow(ctx, sql).Scan(results...)
	}
	_, err = conn.Exec(ctx, sql)
	return err
}

func (s *Server) report(err error) {
	if err != nil {
		s.t.Errorf("PostgreSQL at %s: %v", s.Addr(), err)
	}
}

// Stop shuts the server down cleanly, in PostgreSQL's fast mode.
func (s *Server) Stop() { s.stop(syscall.SIGINT) }

// Crash ends the server in PostgreSQL's immediate mode, so that its next start replays the log.
func (s *Server) Crash() { s.stop(syscall.SIGQUIT) }

// Restart starts the server again, after a Stop if it is still running, and waits until it takes connections.
func (s *Server) Restart() {
	s.Stop()
	s.report(s.start())
}

// StartStandby runs a copy of the server. From now on, commits here wait for it.
func (s *Server) StartStandby(t testing.TB) *Server {
	t.Helper()
	standby := newServer(t, s.programs)
	check.OK(t, s.programs.run(standby.dir, "pg_basebackup", "--pgdata", standby.dataDir(), "--dbname", s.url(superuser, "postgres"),
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync"))
	standby.configure(t, nil)
	check.OK(t, standby.start())
	check.OK(t, s.admin("ALTER SYSTEM SET synchronous_standby_names = '*'"))
	check.OK(t, s.admin("SELECT pg_reload_conf()"))
	check.Eventually(t, "the standby is synchronous", func() bool {
		return s.Holds("SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming')")
	})
	return standby
}

// Promote makes a standby a primary that has no standby of its own, and waits until it accepts writes.
func (s *Server) Promote() {
	s.Exec("ALTER SYSTEM RESET synchronous_standby_names")
	s.Exec("SELECT pg_reload_conf()")
	if !s.Holds("SELECT pg_promote()") {
		s.t.Errorf("PostgreSQL at %s was not promoted", s.Addr())
	}
}
