// Package iceberg publishes tables as snapshots in Iceberg's format, version 2.
//
// A snapshot is made when a reader asks for a table that has changed since the
// last one. It names the table's own Parquet files, whole and as one catalog
// snapshot had them, so no race or crash can make it double or drop a row. Its
// manifests join the catalog in one batch, which checks that no other snapshot
// came first; a crash before that leaves only files that no commit took.
//
// A snapshot has a share in each of its files, which therefore outlive a merge
// or a DROP until it expires. That is a while after the table is seen to have moved on.
//
// Catalog keys, where ID is a table's:
//
//	i/table/ID            what is published of a table
//	i/snapshot/ID/NUMBER  one of its live snapshots
//	i/file/ID/FILE        a file that those name
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/periodic"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/table"
)

// DefaultSnapshotLife is how long a snapshot stays once its table has moved on, unless Config says otherwise.
const DefaultSnapshotLife = time.Hour

// ErrSealed means that nothing can be published.
var ErrSealed = errors.New("this cluster encrypts its files with its own key (--encryption-key-file), so no outside engine could read them; " +
	"query it by Flight SQL or the PostgreSQL protocol, or use the store's encryption instead")

// Config is what a Publisher needs.
type Config struct {
	Catalog catalog.Catalog
	Store   store.Store
	Files   *files.Manager
	Tables  *table.Tables
	Logger  *slog.Logger
	// Leads reports whether this broker should do a job of upkeep. It only avoids wasted work.
	Leads        func(job string) bool
	SnapshotLife time.Duration
}

// Publisher is safe for concurrent use.
type Publisher struct {
	Config
	// location is the URL of the store. Manifests have whole paths, so they are of no use once it has moved.
	location string

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open starts the expiry of snapshots.
func Open(c Config) *Publisher {
	c.SnapshotLife = cmp.Or(c.SnapshotLife, DefaultSnapshotLife)
	p := &Publisher{Config: c, location: c.Store.String()}
	if filepath.IsAbs(p.location) {
		p.location = "file://" + filepath.ToSlash(p.location)
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.running.Go(func() {
		periodic.Run(ctx, min(c.SnapshotLife/4, time.Minute), c.Logger, "expire Iceberg snapshots", func(ctx context.Context) error {
			if !c.Leads("expire snapshots") {
				return nil
			}
			return p.Expire(ctx, time.Now())
		})
	})
	return p
}

// Close stops it.
func (p *Publisher) Close() {
	p.stop()
	p.running.Wait()
}

// Available returns ErrSealed, or nil.
func (p *Publisher) Available() error {
	if p.Store.Sealed() {
		return ErrSealed
	}
	return nil
}

func (p *Publisher) url(f files.File) string { return p.location + "/" + f.Name() }
