// Package pgwire serves SQL over PostgreSQL's protocol, version 3.0: simple and
// extended queries, COPY TO STDOUT, and cancellation. The dialect stays DuckDB's.
//
// A transaction holds back its INSERTs and appends them together when it
// commits. Each query reads a snapshot of its own, and what could not be rolled
// back is refused inside one. docs/engines.md has the rest.
package pgwire

import (
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/query"
)

// acceptPause is the wait after a failure to accept, such as for want of files.
const acceptPause = 100 * time.Millisecond

// Config is what a Server needs.
type Config struct {
	Queries *query.Engine
	Guard   *auth.Guard
	// Certs, unless nil, makes TLS a must.
	Certs      *certs.Keeper
	ClientCert certs.ClientCert
	Version    string
	Logger     *slog.Logger
}

// Server is the door.
type Server struct {
	config   Config
	listener net.Listener
	ctx      context.Context // ends at Close
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	lastID   uint32
	sessions map[uint32]*session
}

// Serve takes over a listener.
func Serve(listener net.Listener, config Config) *Server {
	s := &Server{config: config, listener: listener, sessions: map[uint32]*session{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s
}

// Close ends every connection, and with it any transaction that is open.
func (s *Server) Close() {
	s.stop()
	_ = s.listener.Close()
	s.running.Wait()
}

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			s.config.Logger.Warn("cannot accept a PostgreSQL connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		s.running.Go(func() {
			defer context.AfterFunc(s.ctx, func() { _ = socket.Close() })()
			newSession(s, socket).serve()
		})
	}
}

// enter gives a session the id by which it can be cancelled, until leave is called.
func (s *Server) enter(c *session) (id uint32, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id, s.sessions[s.lastID] = s.lastID, c
	return id, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, id)
	}
}

func (s *Server) cancel(id uint32, secret []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.sessions[id]; c != nil && subtle.ConstantTimeCompare(secret, c.secret[:]) == 1 {
		c.interrupt()
	}
}
