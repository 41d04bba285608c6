// Package servertest starts whole brokers for tests.
package servertest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
)

// Start runs a broker on loopback, with a temporary data folder, until the test ends.
func Start(t testing.TB, options ...func(*server.Config)) *server.Server {
	t.Helper()
	c := server.DefaultConfig()
	c.DataDir, c.KafkaAddr, c.HTTPAddr = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0"
	c.FlightAddr, c.PostgresAddr = "127.0.0.1:0", "127.0.0.1:0"
	c.GroupInitialDelay, c.Version = 0, "test"
	c.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	for _, option := range options {
		option(&c)
	}
	s, err := server.Start(t.Context(), c)
	check.OK(t, err)
	t.Cleanup(func() { check.OK(t, s.Close(context.WithoutCancel(t.Context()))) })
	return s
}
