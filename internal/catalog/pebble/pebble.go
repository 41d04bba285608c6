// Package pebble keeps the catalog in an embedded Pebble database, for a
// broker on one machine.
//
// Pebble shows a write to readers before its log is synced, so readers here
// never touch the database itself: they share a snapshot that is replaced
// after each sync. A crash loses only batches that nobody has seen.
//
// A catalog key is stored as 'k' + key, with an eight-byte version before its
// value. The key "version" holds the last version given out.
package pebble

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	keyPrefix      = 'k'
	lastVersionKey = "version"
	versionBytes   = 8

	// Pebble keeps a few spent logs of the memtable's size on disk.
	memTableBytes   = 2 << 20
	blockCacheBytes = 32 << 20
)

// Options are optional.
type Options struct {
	FS     vfs.FS // the real file system when nil
	Logger *slog.Logger
}

// Catalog implements catalog.Catalog.
type Catalog struct {
	db *pebble.DB

	// exclusive is shared by plain commits and held alone by a locked one.
	exclusive sync.RWMutex
	committer committer

	mu     sync.Mutex
	synced *snapshot // nil once closed
}

// Open opens or creates the catalog in a directory.
func Open(dir string, opts Options) (*Catalog, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	db, err := pebble.Open(dir, &pebble.Options{
		FS:                          orderedMarkers{cmp.Or(opts.FS, vfs.Default)},
		Logger:                      logger{opts.Logger},
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		MemTableSize:                memTableBytes,
		MemTableStopWritesThreshold: 4,
		CacheSize:                   blockCacheBytes,
	})
	if err != nil {
		return nil, fmt.Errorf("open the catalog in %s: %w", dir, err)
	}
	last, err := readVersion(db, []byte(lastVersionKey))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog in %s: %w", dir, err), db.Close())
	}
	c := &Catalog{db: db, committer: newCommitter(last)}
	c.publish(newSnapshot(db))
	return c, nil
}

// Close implements catalog.Catalog.
func (c *Catalog) Close() error {
	c.exclusive.Lock()
	defer c.exclusive.Unlock()
	if c.committer.failed == errClosed { //nolint:errorlint // this very value, never wrapped
		return nil
	}
	c.committer.failed = errClosed
	c.publish(nil)
	return c.db.Close()
}

var errClosed = fmt.Errorf("%w: it is closed", catalog.ErrUnavailable)

// Get implements catalog.Reader.
func (c *Catalog) Get(ctx context.Context, keys ...string) (entries []catalog.Entry, err error) {
	err = c.View(ctx, func(r catalog.Reader) error {
		entries, err = r.Get(ctx, keys...)
		return err
	})
	return entries, err
}

// Scan implements catalog.Reader.
func (c *Catalog) Scan(ctx context.Context, keys catalog.Range) (entries []catalog.Entry, err error) {
	err = c.View(ctx, func(r catalog.Reader) error {
		entries, err = r.Scan(ctx, keys)
		return err
	})
	return entries, err
}

// View implements catalog.Catalog.
func (c *Catalog) View(_ context.Context, read func(catalog.Reader) error) error {
	c.mu.Lock()
	s := c.synced
	if s != nil {
		s.users.Add(1)
	}
	c.mu.Unlock()
	if s == nil {
		return errClosed
	}
	defer s.release()
	return read(s)
}

// publish makes s what readers see.
func (c *Catalog) publish(s *snapshot) {
	c.mu.Lock()
	old := c.synced
	c.synced = s
	c.mu.Unlock()
	if old != nil {
		old.release()
	}
}

func storedKey(buf []byte, key string) []byte {
	return append(append(buf[:0], keyPrefix), key...)
}

func readVersion(r pebble.Reader, key []byte) (catalog.Version, error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return catalog.Absent, nil
	}
	if err != nil {
		return catalog.Absent, unavailable(err)
	}
	defer closer.Close()
	if len(value) < versionBytes {
		return catalog.Absent, fmt.Errorf("catalog key %q: %w", key, codec.ErrDamaged)
	}
	return catalog.Version(binary.BigEndian.Uint64(value)), nil
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", catalog.ErrUnavailable, err) }

// logger passes Pebble's messages on.
type logger struct{ *slog.Logger }

func (l logger) Infof(format string, args ...any) { l.Debug("pebble: " + fmt.Sprintf(format, args...)) }

func (l logger) Errorf(format string, args ...any) {
	l.Error("pebble: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble calls it when its files may no longer match its memory.
func (l logger) Fatalf(format string, args ...any) {
	l.Error("the catalog cannot be written; stopping so that nothing unsafe is acknowledged", "error", fmt.Sprintf(format, args...))
	os.Exit(1)
}
