// Package kafka is the door for Kafka's protocol. It translates requests and
// errors, and holds no rules of its own.
//
// A connection is answered in order. Produce requests overlap, so that one
// flush can take many; any other request waits for those before it.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/quota"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/txn"
)

// acceptPause is the wait after a failure to accept, such as running out of descriptors.
const acceptPause = 100 * time.Millisecond

// Config is what the door opens onto.
type Config struct {
	Cluster          *cluster.Cluster
	Topics           *topic.Registry
	Log              *log.Log
	Ingest           *ingest.Ingest
	Groups           *group.Coordinator
	Transactions     *txn.Coordinator
	Quotas           *quota.Quotas
	Guard            *auth.Guard
	Store            store.Store
	AutoCreateTopics bool
	Logger           *slog.Logger

	// TLS has the listeners that serve it, by name. They need Certs.
	TLS   map[string]certs.ClientCert
	Certs *certs.Keeper
	// LoginTimeout is how long a new connection has for TLS and SASL; ten seconds when zero.
	LoginTimeout time.Duration
	// IdleTimeout is how long a connection may send nothing; ten minutes when zero.
	IdleTimeout time.Duration

	// These are the group coordinator's settings, for DescribeConfigs to report.
	InitialRebalanceDelay, OffsetRetention time.Duration
}

// Server serves Kafka clients.
type Server struct {
	Config
	// Connections counts those that are open.
	Connections atomic.Int64

	apis           map[int16]api
	sessions       *fetchSessions
	logins         logins
	damageReported atomic.Int64 // when, in Unix nanoseconds

	draining context.Context // ends when no more requests are read, and no fetch waits
	drain    context.CancelFunc
	stopped  context.Context // ends when requests under way are abandoned
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New returns a server that is not yet listening.
func New(c Config) *Server {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.LoginTimeout, c.IdleTimeout = cmp.Or(c.LoginTimeout, defaultLoginTimeout), cmp.Or(c.IdleTimeout, idleTimeout)
	s := &Server{Config: c, apis: servedAPIs(), sessions: newFetchSessions(maxSessionsBytes)}
	s.stopped, s.stop = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(s.stopped)
	if c.Guard.Enabled() {
		s.logins.byConn = map[*conn]auth.Identity{}
		s.running.Go(func() {
			periodic.Run(s.draining, loginReviewInterval, c.Logger, "review the logins", s.endLapsedLogins)
		})
	}
	return s
}

// Serve starts serving a listener, and closes it at Shutdown. Its clients are
// told of the other brokers' listeners of the same name, which may be empty.
func (s *Server) Serve(name string, listener net.Listener) {
	s.running.Go(func() {
		<-s.draining.Done()
		_ = listener.Close()
	})
	s.running.Go(func() {
		for {
			socket, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				s.Logger.Error("cannot accept a Kafka connection", "error", err)
				time.Sleep(acceptPause)
			default:
				s.running.Go(newConn(s, name, socket).run)
			}
		}
	})
}

// Shutdown reads no more requests and answers those it has, until ctx ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.drain()
	defer s.stop()
	defer context.AfterFunc(ctx, s.stop)()
	s.running.Wait()
}

// client is who sent a request. Only its connection's reader changes it.
type client struct {
	ID, Host string
	access
	sasl saslState
	cluster.Audience
	// localHost is the address at which the client reached this broker.
	localHost  string
	nudger     nudger
	mutedUntil time.Time // zero unless it is being throttled
}

type clientKey struct{}

func clientFrom(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }
