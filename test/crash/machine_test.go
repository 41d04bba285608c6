package crash

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog/pebble"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

const (
	topicName  = "events"
	partitions = 3

	// Everything is small and frequent, so that the power often fails during upkeep.
	upkeepInterval = 3 * time.Millisecond
	segmentBytes   = 64 << 10
	foldExtents    = 4
	tailBytes      = 24 << 10
)

// machine is one run of a broker, from below its doors.
type machine struct {
	*power
	files   *files.Manager
	log     *log.Log
	queries *query.Engine
	topic   *topic.Topic

	closers []func()
}

// boot starts the machine. It must be halted even after an error.
func (m *machine) boot(ctx context.Context) error {
	quiet := slog.New(slog.DiscardHandler)
	catalog, err := pebble.Open("catalog", pebble.Options{FS: m.fs})
	if err != nil {
		return err
	}
	m.onHalt(func() { _ = catalog.Close() })

	m.files, err = files.Open(ctx, files.Config{Catalog: catalog, Store: m.store, Logger: quiet, Interval: upkeepInterval, ReserveBytes: 1})
	if err != nil {
		return err
	}
	m.onHalt(func() { _ = m.files.Close(ctx) })

	topics, err := topic.Open(ctx, catalog, topic.Options{})
	if err != nil {
		return err
	}
	m.log = log.Open(log.Config{
		Catalog: catalog, Store: m.store, Files: m.files, Topics: topics, Logger: quiet,
		MemoryBytes: 8 << 20, SegmentBytes: segmentBytes, FoldExtents: foldExtents, Interval: upkeepInterval,
	})
	m.onHalt(func() { _ = m.log.Close(ctx) })

	tables := table.Open(table.Config{
		Catalog: catalog, Files: m.files, Topics: topics, Log: m.log, Logger: quiet, TailBytes: tailBytes, TailAge: 16 * upkeepInterval,
	})
	m.onHalt(tables.Close)

	m.queries, err = query.Open(query.Config{Catalog: catalog, Files: m.files, Topics: topics, Log: m.log, Tables: tables})
	if err != nil {
		return err
	}
	m.onHalt(m.queries.Close)

	if m.topic, err = topics.Get(ctx, topicName); errors.Is(err, topic.ErrUnknown) {
		m.topic, err = topics.Create(ctx, topic.Spec{
			Name: topicName, Partitions: partitions, ReplicationFactor: topic.Default,
			Configs: map[string]string{"table.format": "json", "retention.ms": "-1"},
		})
	}
	return err
}

func (m *machine) onHalt(closer func()) { m.closers = append(m.closers, closer) }

// halt cuts the power, if it is still on, and then frees what the run held.
// Closing fails for want of a store, and none of it reaches the disks.
func (m *machine) halt() error {
	m.cut()
	for _, closer := range slices.Backward(m.closers) {
		closer()
	}
	return m.err
}

func (m *machine) partition(index int32) log.Partition {
	return log.Partition{Topic: m.topic.ID, Index: index}
}
