package files

import (
	"cmp"
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/meter"
	"github.com/penstock-io/penstock/internal/store"
)

const (
	cacheFolderMode = 0o700
	cacheFileMode   = 0o600
	partialSuffix   = ".partial"

	// sweepsPerPrune paces the search for cached files that have died.
	sweepsPerPrune = 30
)

// ErrCacheTooSmall means that the files of one loan exceed Config.CacheBytes.
var ErrCacheTooSmall = errors.New("the table cache is too small")

// cache knows the table files that can be read by path. Those of a directory
// store are read where they lie. Those of any other are copied into a folder,
// where the least recently used make way for new ones. Those of a sealed store
// are copied in the same way, but into memory.
type cache struct {
	meter      meter.Cache
	store      store.Store
	folder     string
	copies     bool
	inMemory   bool
	temporary  bool // the folder goes with the manager
	limitBytes int64

	// admitting is a queue, so that small loans cannot starve a large one.
	admitting chan struct{}
	released  chan struct{} // wakes the head of that queue

	mu               sync.Mutex
	entries          map[ID]*entry
	idle             list.List // the entries with no users, least recently used first
	bytes, idleBytes int64
}

// entry is room for a file, which may not have arrived.
type entry struct {
	id    ID
	size  int64
	users int
	place *list.Element // in idle

	checking chan struct{} // holding its one slot guards the file and checked
	checked  fingerprint
	memory   *os.File // the file, if the cache is in memory
}

func openCache(cfg Config) (*cache, error) {
	c := &cache{
		store: cfg.Store, limitBytes: math.MaxInt64, entries: map[ID]*entry{},
		admitting: make(chan struct{}, 1), released: make(chan struct{}, 1),
	}
	if cfg.CacheBytes < 0 {
		return nil, errors.New("the table cache's size must be positive")
	}
	if cfg.Store.Sealed() {
		c.inMemory, c.limitBytes = true, cmp.Or(cfg.CacheBytes, defaultMemoryCacheBytes)
		return c, removeCopies(cfg.CacheDir)
	}
	if directory, is := cfg.Store.(store.Directory); is {
		c.folder = directory.Path(places[Table].folder)
		return c, nil
	}
	c.copies, c.limitBytes = true, cfg.CacheBytes
	if c.temporary = cfg.CacheDir == ""; c.temporary {
		cfg.CacheDir = filepath.Join(os.TempDir(), "penstock-tables-"+rand.Text())
	}
	if err := c.adopt(cfg.CacheDir); err != nil {
		return nil, fmt.Errorf("open the table cache: %w", err)
	}
	return c, nil
}

// adopt takes over the copies that an earlier run left in a folder.
func (c *cache) adopt(folder string) (err error) {
	if c.folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	if err := os.MkdirAll(c.folder, cacheFolderMode); err != nil {
		return err
	}
	found, err := os.ReadDir(c.folder) // by name, and so about the oldest first
	if err != nil {
		return err
	}
	for _, file := range found {
		name, partial := strings.CutSuffix(file.Name(), partialSuffix)
		id, ours := Table.parseName(name)
		switch info, err := file.Info(); {
		case !ours || err != nil:
		case partial:
			_ = os.Remove(filepath.Join(c.folder, file.Name()))
		default:
			c.rest(c.add(id, info.Size()))
		}
	}
	if c.limitBytes == 0 {
		var disk syscall.Statfs_t
		if err := syscall.Statfs(c.folder, &disk); err != nil {
			return fmt.Errorf("measure the free space of %s: %w", c.folder, err)
		}
		c.limitBytes = (int64(disk.Bavail*uint64(disk.Bsize)) + c.bytes) / 2
	}
	c.trim()
	return nil
}

func (c *cache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.inMemory && c.idle.Len() > 0 {
		c.evict(c.idle.Front().Value.(*entry))
	}
	if c.temporary {
		return os.RemoveAll(c.folder)
	}
	return nil
}

func (c *cache) path(id ID) string {
	return filepath.Join(c.folder, id.String()+places[Table].extension)
}

// hold takes room for all of the files at once. Taking it file by file, two
// loans could each wait for what the other has.
func (c *cache) hold(ctx context.Context, files []File) (map[ID]*entry, error) {
	sizes, total := map[ID]int64{}, int64(0)
	for _, f := range files {
		total += f.Size - sizes[f.ID]
		sizes[f.ID] = f.Size
	}
	switch {
	case len(files) == 0:
		return nil, nil
	case total > c.limitBytes:
		return nil, fmt.Errorf("%w: %d bytes of files are needed at once, and it holds %d; raise the server's --cache",
			ErrCacheTooSmall, total, c.limitBytes)
	}
	select {
	case c.admitting <- struct{}{}:
		defer func() { <-c.admitting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		if held := c.tryHold(sizes); held != nil {
			return held, nil
		}
		select {
		case <-c.released:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *cache) tryHold(sizes map[ID]int64) map[ID]*entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	needed := c.bytes - c.idleBytes
	for id, size := range sizes {
		if e := c.entries[id]; e == nil || e.users == 0 {
			needed += size
		}
	}
	if needed > c.limitBytes {
		return nil
	}
	held := make(map[ID]*entry, len(sizes))
	for id, size := range sizes {
		e := c.entries[id]
		switch {
		case e == nil:
			e = c.add(id, size)
		case e.users == 0:
			c.wake(e)
			c.bytes, e.size = c.bytes+size-e.size, size // an adopted copy may be cut short
		}
		e.users++
		held[id] = e
	}
	c.trim()
	return held
}

func (c *cache) release(held map[ID]*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range held {
		if e.users--; e.users == 0 {
			c.rest(e)
		}
	}
	select {
	case c.released <- struct{}{}:
	default:
	}
}

func (c *cache) add(id ID, size int64) *entry {
	e := &entry{id: id, size: size, checking: make(chan struct{}, 1)}
	c.entries[id] = e
	c.bytes += size
	return e
}

func (c *cache) rest(e *entry) {
	e.place = c.idle.PushBack(e)
	c.idleBytes += e.size
}

func (c *cache) wake(e *entry) {
	c.idle.Remove(e.place)
	c.idleBytes -= e.size
}

func (c *cache) trim() {
	for c.bytes > c.limitBytes || c.inMemory && len(c.entries) > maxMemoryFiles && c.idle.Len() > 0 {
		c.evict(c.idle.Front().Value.(*entry))
	}
}

func (c *cache) evict(e *entry) {
	c.wake(e)
	c.bytes -= e.size
	delete(c.entries, e.id)
	if c.copies {
		_ = os.Remove(c.path(e.id)) // it may never have arrived
	} else if e.memory != nil {
		_ = e.memory.Close()
	}
}

// prune forgets the files that are no longer live, whichever broker deletes them.
func (c *cache) prune(ctx context.Context, r catalog.Reader) error {
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.entries))
	c.mu.Unlock()
	for chunk := range slices.Chunk(ids, 1000) {
		keys := make([]string, len(chunk))
		for i, id := range chunk {
			keys[i] = liveKey(id)
		}
		records, err := r.Get(ctx, keys...)
		if err != nil {
			return err
		}
		for i, id := range chunk {
			if !records[i].Exists() {
				c.forget(id)
			}
		}
	}
	return nil
}

func (c *cache) forget(id ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[id]; e != nil && e.users == 0 {
		c.evict(e)
	}
}
