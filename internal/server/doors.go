package server

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/decode"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/httpapi"
	"github.com/penstock-io/penstock/internal/iceberg"
	"github.com/penstock-io/penstock/internal/kafka"
	"github.com/penstock-io/penstock/internal/monitor"
	"github.com/penstock-io/penstock/internal/txn"
)

func (s *Server) serveKafka(context.Context) error {
	c := s.config
	groups := group.Open(group.Config{
		Catalog: s.catalog, Topics: s.topics, Router: s.cluster, Logger: c.Logger,
		InitialRebalanceDelay: c.GroupInitialDelay, SessionLimits: c.GroupSessions, Timing: c.GroupTiming, OffsetRetention: c.OffsetRetention,
	})
	s.groups = groups
	transactions := txn.Open(txn.Config{Catalog: s.catalog, Topics: s.topics, Log: s.log, Groups: groups, Logger: c.Logger, Leads: s.cluster.Leads})
	s.callOnStop(transactions.Close)
	secured := map[string]certs.ClientCert{}
	for _, l := range s.kafkaListeners {
		if *l.TLS {
			secured[l.Name] = l.ClientCert
		}
	}
	s.kafka = kafka.New(kafka.Config{
		Cluster: s.cluster, Topics: s.topics, Log: s.log, Ingest: s.ingest, Groups: groups, Transactions: transactions, Store: s.store,
		Guard: s.guard, TLS: secured, Certs: s.certs, AutoCreateTopics: c.AutoCreateTopics, Logger: c.Logger,
		Quotas: s.quotas, InitialRebalanceDelay: c.GroupInitialDelay, OffsetRetention: c.OffsetRetention,
	})
	for _, l := range s.kafkaListeners {
		s.kafka.Serve(l.Name, l.socket)
	}
	s.onStop(func(ctx context.Context) error {
		groups.Close() // first, or members would hold the door open while they wait for a rebalance
		s.kafka.Shutdown(ctx)
		return nil
	})
	return nil
}

func (s *Server) serveHTTP(context.Context) error {
	logger := s.config.Logger
	backups := backup.NewSource(backup.SourceConfig{
		Catalog: s.catalog, Store: s.store, Files: s.files, TempDir: s.config.DataDir, Version: s.config.Version,
	})
	publisher := iceberg.Open(iceberg.Config{
		Catalog: s.catalog, Store: s.store, Files: s.files, Tables: s.tables, Logger: logger, Leads: s.cluster.Leads, SnapshotLife: s.config.SnapshotLife,
	})
	s.callOnStop(publisher.Close)
	s.monitor = monitor.New(monitor.Config{
		Catalog: s.catalog, Store: s.store, Files: s.files, Cluster: s.cluster, Log: s.log, Groups: s.groups, Queries: s.queries,
		Triggers: s.triggers, Connections: s.kafka.Connections.Load, Ready: s.ready, Limit: s.config.MetricsLimit,
	})
	decoder, err := decode.New(decode.Config{Format: decode.JSONSchema, Registry: s.schemas})
	if err != nil {
		return err
	}
	door := httpapi.NewServer(httpapi.Config{
		Queries: s.queries, Catalog: s.catalog, Topics: s.topics, Cluster: s.clusterInfo, Ready: s.ready, Logger: logger,
		Files: s.files, Backups: backups, Ingest: s.ingest, Registry: s.registryDoor, Iceberg: publisher, Triggers: s.triggers, Jobs: s.jobs,
		Monitor: s.monitor, Metrics: s.monitor.Handler(), Decoder: decoder,
		Guard: s.guard, Certified: s.certs.Identity, Hosts: s.httpHosts(),
	})
	socket := s.httpListener.socket
	if *s.httpListener.TLS {
		socket = s.certs.Listen(socket, s.httpListener.ClientCert)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := door.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("cannot serve HTTP", "error", err)
		}
	})
	s.onStop(func(ctx context.Context) error {
		defer serving.Wait()
		backups.Close()
		if door.Shutdown(ctx) != nil {
			return door.Close()
		}
		return nil
	})
	return nil
}

// httpHosts returns the names that the broker has been told are its own.
func (s *Server) httpHosts() []string {
	machine, _ := os.Hostname() // it may have none
	hosts := append([]string{machine, s.httpListener.Addr, s.httpListener.Advertise}, s.config.Security.HTTPHosts...)
	for _, l := range s.kafkaListeners {
		hosts = append(hosts, l.Addr, l.Advertise)
	}
	return hosts
}
