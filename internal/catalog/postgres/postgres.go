// Package postgres keeps the catalog in a PostgreSQL database, for a cluster.
//
// Each key is a row of penstock.entries; schema.sql has the layout. A commit
// locks every key that it checks or writes, present or not, and holds the locks
// until it is durable, so batches are serializable. PostgreSQL shows a commit
// to readers only once it is synced, on the synchronous standbys too. It makes
// two exceptions. After a restart it shows all that it has, so each new
// connection first waits for the standbys. And it stops waiting for them when a
// backend is cancelled or terminated, so this package never cancels a query.
//
// A connection carries settings and locks of its own, so a pooler in front of
// the server must be in session mode.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Options are optional.
type Options struct {
	Logger *slog.Logger
}

// Catalog implements catalog.Shared.
type Catalog struct {
	logger  *slog.Logger
	servers *servers
	pool    *pool
	turns   turns
	notices *notices

	stop    context.CancelFunc
	workers sync.WaitGroup
}

var _ catalog.Shared = (*Catalog)(nil)

// Open connects to whichever of the URL's hosts accepts writes, and creates
// the catalog there if the database has none. ctx bounds only the opening.
func Open(ctx context.Context, url string, opts Options) (*Catalog, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	servers, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	c := &Catalog{logger: opts.Logger, servers: servers, notices: newNotices()}
	watching, err := servers.connect(ctx, createSchema, beginSession, listen)
	if err != nil {
		return nil, fmt.Errorf("open the catalog at %s: %w", c, err)
	}
	if c.pool, err = newPool(servers); err != nil {
		watching.close()
		return nil, err
	}
	warned := c.warn(ctx, nil)

	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.workers.Go(func() { c.watch(ctx, watching, warned) })
	c.workers.Go(func() { c.sendNotices(ctx) })
	return c, nil
}

// String returns the catalog's hosts and database, without credentials.
func (c *Catalog) String() string { return c.servers.String() }

// Close implements catalog.Catalog.
func (c *Catalog) Close() error {
	c.stop()
	c.workers.Wait()
	c.pool.close()
	return nil
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, catalog.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", catalog.ErrUnavailable, err)
}
