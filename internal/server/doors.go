package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/httpapi"
	"github.com/penstock-io/penstock/internal/kafka"
)

const (
	httpHeaderTimeout = 30 * time.Second
	httpIdleTimeout   = 10 * time.Minute
)

func (s *Server) serveKafka(context.Context) error {
	c := s.config
	groups := group.Open(group.Config{
		Catalog: s.catalog, Topics: s.topics, Router: s.cluster, Logger: c.Logger,
		InitialRebalanceDelay: c.GroupInitialDelay, OffsetRetention: c.OffsetRetention,
	})
	door := kafka.New(kafka.Config{
		Cluster: s.cluster, Topics: s.topics, Log: s.log, Ingest: s.ingest, Groups: groups, Store: s.store,
		AutoCreateTopics: c.AutoCreateTopics, Logger: c.Logger,
	})
	door.Serve(s.kafkaListener)
	s.onStop(func(ctx context.Context) error {
		groups.Close() // first, or members would hold the door open while they wait for a rebalance
		door.Shutdown(ctx)
		return nil
	})
	return nil
}

func (s *Server) serveHTTP(context.Context) error {
	logger := s.config.Logger
	door := &http.Server{
		Handler: httpapi.New(httpapi.Config{
			Queries: s.queries, Catalog: s.catalog, Topics: s.topics, Cluster: s.clusterInfo, Ready: s.ready, Logger: logger,
		}),
		ReadHeaderTimeout: httpHeaderTimeout,
		IdleTimeout:       httpIdleTimeout,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := door.Serve(s.httpListener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("cannot serve HTTP", "error", err)
		}
	})
	s.onStop(func(ctx context.Context) error {
		defer serving.Wait()
		if door.Shutdown(ctx) != nil {
			return door.Close()
		}
		return nil
	})
	return nil
}

func (s *Server) ready() error {
	if s.draining.Load() {
		return errors.New("the broker is stopping")
	}
	return nil
}

func (s *Server) clusterInfo() httpapi.ClusterInfo {
	info := httpapi.ClusterInfo{ID: s.cluster.ID(), Version: s.config.Version}
	for _, b := range s.cluster.Brokers() {
		// With no host, a client uses the one at which it reached HTTP.
		addr := net.JoinHostPort(cmp.Or(b.Host, net.IPv4zero.String()), strconv.Itoa(int(b.Port)))
		info.Brokers = append(info.Brokers, httpapi.BrokerInfo{ID: int32(b.ID), Kafka: addr})
	}
	return info
}
