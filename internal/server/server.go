// Package server wires the parts of a broker together, starts them from the
// ground up, and stops them in the opposite order.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/kafka"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/monitor"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/quota"
	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/trigger"
)

// These folders, in the data folder, hold nothing that must outlive the broker.
const (
	spillFolder = "spill"
	cacheFolder = "cache"
)

// Server is a running broker.
type Server struct {
	config                           Config
	kafkaListeners                   []openListener // the one without a name first
	httpListener                     openListener
	flightListener, postgresListener openListener // without a socket when they are off
	self                             cluster.Broker

	catalog catalog.Catalog
	store   store.Store
	files   *files.Manager
	guard   *auth.Guard
	certs   *certs.Keeper // nil without TLS
	cluster *cluster.Cluster
	topics  *topic.Registry
	quotas  *quota.Quotas
	log     *log.Log
	tables  *table.Tables
	ingest  *ingest.Ingest
	queries *query.Engine
	kafka   *kafka.Server

	groups   *group.Coordinator
	monitor  *monitor.Monitor
	triggers *trigger.Triggers
	jobs     *job.Jobs

	schemas      registry.Source // for tables
	registryDoor http.Handler

	load     atomic.Pointer[cluster.Load]
	probe    probe
	draining atomic.Bool
	stops    []func(context.Context) error // in the order that their parts started
}

// Start returns a broker that is serving. ctx bounds only the start.
func Start(ctx context.Context, c Config) (*Server, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	s := &Server{config: c}
	for _, step := range []func(context.Context) error{
		s.claim, s.openGround, s.openGuard, s.openCerts, s.join, s.openLog, s.openRegistry, s.openTables, s.openReactions, s.serveKafka, s.serveHTTP,
		s.serveEngines, s.takePart,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Close(ctx))
		}
	}
	return s, nil
}

// KafkaAddr returns the address that Kafka's protocol is served on.
func (s *Server) KafkaAddr() string { return s.ListenerAddr("") }

// ListenerAddr returns the address of the listener with a name, which must exist.
func (s *Server) ListenerAddr(name string) string {
	return s.kafkaListeners[slices.IndexFunc(s.kafkaListeners, func(l openListener) bool { return l.Name == name })].socket.Addr().String()
}

// HTTPAddr returns the address that HTTP is served on.
func (s *Server) HTTPAddr() string { return s.httpListener.socket.Addr().String() }

// HTTPURL returns that address with its scheme.
func (s *Server) HTTPURL() string {
	if *s.httpListener.TLS {
		return "https://" + s.HTTPAddr()
	}
	return "http://" + s.HTTPAddr()
}

// Close finishes the requests under way, for as long as ctx allows, and stops the broker.
func (s *Server) Close(ctx context.Context) (err error) {
	if s.draining.Swap(true) {
		return nil
	}
	for _, stop := range slices.Backward(s.stops) {
		err = errors.Join(err, stop(ctx))
	}
	return err
}

func (s *Server) onStop(stop func(context.Context) error) { s.stops = append(s.stops, stop) }

func (s *Server) closeOnStop(c io.Closer) {
	s.onStop(func(context.Context) error {
		if err := c.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil
	})
}

func (s *Server) callOnStop(stop func()) {
	s.onStop(func(context.Context) error {
		stop()
		return nil
	})
}

// claim takes what another process may have, before anything is written.
func (s *Server) claim(context.Context) (err error) {
	flag, kafkaCrowd := "kafka", s.newCrowd()
	for _, l := range append([]Listener{{Addr: s.config.KafkaAddr, Advertise: s.config.Advertise}}, s.config.Listeners...) {
		if l.Name != "" {
			flag = "listener"
		}
		opened, err := l.open(flag, s.config.Security, kafkaCrowd)
		if err != nil {
			return err
		}
		s.kafkaListeners = append(s.kafkaListeners, opened)
		s.closeOnStop(opened.socket)
	}
	if s.httpListener, err = (Listener{Addr: s.config.HTTPAddr}).open("http", s.config.Security, s.newCrowd()); err != nil {
		return err
	}
	s.closeOnStop(s.httpListener.socket)
	if s.flightListener, err = s.claimSpare("flight", s.config.FlightAddr, DefaultFlightAddr); err != nil {
		return err
	}
	if s.postgresListener, err = s.claimSpare("pg", s.config.PostgresAddr, DefaultPostgresAddr); err != nil {
		return err
	}
	s.warnOfExposure()
	if s.self, err = s.describeSelf(); err != nil {
		return err
	}
	lock, err := ground.Lock(s.config.DataDir)
	if err == nil {
		s.closeOnStop(lock)
	}
	return err
}

func (s *Server) openGround(ctx context.Context) (err error) {
	c := s.config
	keys, err := seal.ReadKeys(c.EncryptionKeyFile)
	if err != nil {
		return err
	}
	if s.store, err = ground.OpenStore(ctx, c.StoreURL, c.DataDir); err != nil {
		return err
	}
	if s.catalog, err = ground.OpenCatalog(ctx, c.CatalogURL, c.DataDir, c.Logger); err != nil {
		return err
	}
	s.closeOnStop(s.catalog)
	if s.catalog, s.store, err = ground.Seal(ctx, keys, s.catalog, s.store); err != nil {
		return err
	}
	if keys != nil {
		buffer.KeepOffDisk()
		c.Logger.Info("data is encrypted at rest", "key", keys.Current())
	}
	records := files.Config{
		Catalog: s.catalog, Store: s.store, Logger: c.Logger, ReserveBytes: c.ReserveBytes,
		CacheDir: filepath.Join(c.DataDir, cacheFolder), CacheBytes: c.CacheBytes,
	}
	if c.shared() {
		records.DeadAfter = writerDeadAfter
	}
	if s.files, err = files.Open(ctx, records); err != nil {
		return err
	}
	s.onStop(func(ctx context.Context) error { return s.files.Close(context.WithoutCancel(ctx)) })
	return nil
}

func (s *Server) openLog(ctx context.Context) error {
	options, err := s.config.topicOptions()
	if err != nil {
		return err
	}
	if s.topics, err = topic.Open(ctx, s.catalog, options); err != nil {
		return err
	}
	if s.quotas, err = quota.Open(ctx, s.catalog); err != nil {
		return err
	}
	s.log = log.Open(log.Config{
		Catalog: s.catalog, Store: s.store, Files: s.files, Topics: s.topics, Logger: s.config.Logger,
		Leads: s.cluster.Leads, MemoryBytes: int(s.config.MemoryBytes),
		Shared: s.config.shared(), FlushInterval: s.config.FlushInterval, ScratchDir: s.config.DataDir,
	})
	s.onStop(func(ctx context.Context) error { return s.log.Close(context.WithoutCancel(ctx)) })
	return nil
}

// spillDir is empty under encryption: DuckDB cannot encrypt what it spills without an extension that it would download.
func (s *Server) spillDir() string {
	if s.store.Sealed() {
		return ""
	}
	return filepath.Join(s.config.DataDir, spillFolder)
}

func (s *Server) openTables(context.Context) (err error) {
	c := s.config
	s.tables = table.Open(table.Config{
		Catalog: s.catalog, Files: s.files, Topics: s.topics, Log: s.log, Schemas: s.schemas, Logger: c.Logger, Leads: s.cluster.Leads,
	})
	s.callOnStop(s.tables.Close)
	s.ingest = &ingest.Ingest{Log: s.log, Files: s.files, Throttle: s.tables, Inspector: s.tables}
	s.queries, err = query.Open(query.Config{
		Catalog: s.catalog, Files: s.files, Topics: s.topics, Log: s.log, Tables: s.tables, Ingest: s.ingest, Guard: s.guard, Logger: c.Logger,
		MemoryBytes: c.QueryMemoryBytes, Timeout: c.QueryTimeout, SpillDir: s.spillDir(),
	})
	if err == nil {
		s.callOnStop(s.queries.Close)
	}
	return err
}

func (s *Server) openReactions(context.Context) error {
	s.triggers = trigger.Open(trigger.Config{
		Catalog: s.catalog, Topics: s.topics, Ingest: s.ingest, Allowed: s.config.Security.TriggerTargets, Logger: s.config.Logger, Leads: s.cluster.Leads,
	})
	s.callOnStop(s.triggers.Close)
	s.jobs = job.Open(job.Config{
		Catalog: s.catalog, Topics: s.topics, Ingest: s.ingest, Queries: s.queries, Guard: s.guard, Logger: s.config.Logger, Leads: s.cluster.Leads,
	})
	s.callOnStop(s.jobs.Close)
	return nil
}
