// Package flight serves Arrow Flight SQL.
//
// A ticket or a prepared statement's handle carries the whole statement, so the
// server keeps nothing between calls and any broker can answer the next one.
// Neither grants anything: each call is checked as its own caller's.
package flight

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/query"
)

const (
	// maxMessageBytes bounds one batch from a client.
	maxMessageBytes = 64 << 20
	// maxHeaderBytes has room for a token that lists many groups.
	maxHeaderBytes   = 64 << 10
	maxStreams       = 256
	handshakeTimeout = 10 * time.Second
	socketBytes      = 256 << 10
)

// Config is what a Server needs.
type Config struct {
	Queries *query.Engine
	Guard   *auth.Guard
	// Certs, unless nil, makes the server speak TLS.
	Certs      *certs.Keeper
	ClientCert certs.ClientCert
	Version    string
	Logger     *slog.Logger
}

// Server is the door.
type Server struct {
	grpc    *grpc.Server
	serving sync.WaitGroup
}

// service answers Flight SQL's calls.
type service struct {
	flightsql.BaseServer
	Config
	cancellations cancellations
}

// Serve takes over a listener.
func Serve(listener net.Listener, config Config) *Server {
	sql := &service{Config: config, cancellations: cancellations{running: map[*context.CancelCauseFunc]claim{}}}
	sql.Alloc = memory.DefaultAllocator
	sql.registerInfo()
	options := []grpc.ServerOption{
		grpc.UnaryInterceptor(sql.unary), grpc.StreamInterceptor(sql.stream), grpc.WaitForHandlers(true),
		grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxConcurrentStreams(maxStreams),
		grpc.ConnectionTimeout(handshakeTimeout), grpc.WriteBufferSize(socketBytes),
	}
	if config.Certs != nil {
		options = append(options, grpc.Creds(keeperCredentials{credentials.NewTLS(nil), config}))
	}
	s := &Server{grpc: grpc.NewServer(options...)}
	flight.RegisterFlightServiceServer(s.grpc, door{flightsql.NewFlightServer(sql), sql})
	s.serving.Go(func() {
		if err := s.grpc.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			config.Logger.Error("cannot serve Flight SQL", "error", err)
		}
	})
	return s
}

// Close finishes the calls under way, for as long as ctx allows.
func (s *Server) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
	s.serving.Wait()
}
