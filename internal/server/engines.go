package server

import (
	"cmp"
	"context"
	"errors"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/flight"
	"github.com/penstock-io/penstock/internal/pgwire"
)

// The addresses of the doors for SQL's clients.
const (
	DefaultFlightAddr   = "127.0.0.1:8815"
	DefaultPostgresAddr = "127.0.0.1:5439"
	Off                 = "off"
)

// claimSpare takes the port of a door that a broker can do without. A second broker
// on a machine, told only where to serve Kafka and HTTP, must still start.
func (s *Server) claimSpare(flag, addr, byDefault string) (openListener, error) {
	if addr == Off {
		return openListener{}, nil
	}
	opened, err := Listener{Addr: cmp.Or(addr, byDefault)}.open(flag, s.config.Security, s.newCrowd())
	if errors.Is(err, errInUse) && addr == "" {
		s.config.Logger.Warn("a protocol is not served, since its default port is taken; choose another with --"+flag, "address", byDefault)
		return openListener{}, nil
	} else if err != nil {
		return openListener{}, err
	}
	s.closeOnStop(opened.socket)
	return opened, nil
}

// FlightAddr returns the address that Flight SQL is served on, or "".
func (s *Server) FlightAddr() string { return s.flightListener.address() }

// PostgresAddr returns the address that PostgreSQL's protocol is served on, or "".
func (s *Server) PostgresAddr() string { return s.postgresListener.address() }

func (l openListener) address() string {
	if l.socket == nil {
		return ""
	}
	return l.socket.Addr().String()
}

// certsFor returns nil for a listener without TLS.
func (s *Server) certsFor(l openListener) *certs.Keeper {
	if *l.TLS {
		return s.certs
	}
	return nil
}

func (s *Server) serveEngines(context.Context) error {
	c := s.config
	if l := s.flightListener; l.socket != nil {
		door := flight.Serve(l.socket, flight.Config{
			Queries: s.queries, Guard: s.guard, Certs: s.certsFor(l), ClientCert: l.ClientCert, Version: c.Version, Logger: c.Logger,
		})
		s.onStop(func(ctx context.Context) error {
			door.Close(ctx)
			return nil
		})
	}
	if l := s.postgresListener; l.socket != nil {
		s.callOnStop(pgwire.Serve(l.socket, pgwire.Config{
			Queries: s.queries, Guard: s.guard, Certs: s.certsFor(l), ClientCert: l.ClientCert, Version: c.Version, Logger: c.Logger,
		}).Close)
	}
	return nil
}
