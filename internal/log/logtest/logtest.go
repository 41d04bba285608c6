// Package logtest gives tests a real log and everything under it.
package logtest

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/topic"
)

// Env is one broker's log, on a catalog in memory and a temporary directory.
type Env struct {
	Catalog catalog.Catalog
	Store   store.Store
	Files   *files.Manager
	Topics  *topic.Registry
	Log     *log.Log

	t testing.TB
}

// New opens a log that closes with the test. The options may change its
// numbers, and wrap or replace its catalog and store.
func New(t testing.TB, options ...func(*log.Config)) *Env {
	t.Helper()
	c := log.Config{
		Catalog:      catalogtest.New(t),
		Store:        check.Must(dir.Open(t.TempDir())),
		Logger:       slog.New(slog.NewTextHandler(t.Output(), nil)),
		MemoryBytes:  64 << 20,
		SegmentBytes: 4 << 20,
		Interval:     100 * time.Millisecond,
		ScratchDir:   t.TempDir(),
	}
	for _, option := range options {
		option(&c)
	}
	var err error
	c.Files, err = files.Open(t.Context(), files.Config{
		Catalog: c.Catalog, Store: c.Store, Logger: c.Logger, Interval: c.Interval, ReserveBytes: 16 << 20, DeadAfter: time.Hour,
	})
	check.OK(t, err)
	c.Topics, err = topic.Open(t.Context(), c.Catalog, topic.Options{})
	check.OK(t, err)
	env := &Env{Catalog: c.Catalog, Store: c.Store, Files: c.Files, Topics: c.Topics, Log: log.Open(c), t: t}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		check.OK(t, env.Log.Close(ctx))
		check.OK(t, env.Files.Close(ctx))
	})
	return env
}

// Topic creates a topic. Each config is written key=value.
func (e *Env) Topic(name string, partitions int32, configs ...string) *topic.Topic {
	e.t.Helper()
	spec := topic.Spec{Name: name, Partitions: partitions, ReplicationFactor: topic.Default, Configs: map[string]string{}}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		spec.Configs[key] = value
	}
	created, err := e.Topics.Create(e.t.Context(), spec)
	check.OK(e.t, err)
	return created
}

// Append appends the records as one batch, and returns the offset of the first.
func (e *Env) Append(to *topic.Topic, partition int32, records ...batch.Record) log.Offset {
	e.t.Helper()
	w := e.Write(to, partition, batch.Build(batch.Anonymous, records...))
	check.OK(e.t, w.Err)
	return w.Base
}

// Write appends a batch on a stream of its own, and returns the outcome.
func (e *Env) Write(to *topic.Topic, partition int32, b batch.Batch) log.Write {
	writes := []log.Write{{Topic: to, Partition: partition, Batch: b}}
	<-Submit(e.Log, e.Log.NewStream(), writes).Done()
	return writes[0]
}

// Submit copies the writes' batches into a frame and submits them.
func Submit(l *log.Log, stream *log.Stream, writes []log.Write) *log.Append {
	return stream.Submit(check.Must(l.FrameOf(context.Background(), writes)), writes)
}
