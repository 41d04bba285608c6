package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/meter"
)

// Loan is a set of table files that may be read by path until Return.
type Loan struct {
	cache   *cache
	entries map[ID]*entry
	once    sync.Once
}

// Borrow makes room for table files on this machine, waiting while other loans
// hold too much of it. A caller must therefore ask for all that it needs at
// once, and hold a pin. The error wraps ErrCacheTooSmall if they can never fit.
func (m *Manager) Borrow(ctx context.Context, files []File) (*Loan, error) {
	entries, err := m.cache.hold(ctx, files)
	if err != nil {
		return nil, err
	}
	return &Loan{cache: m.cache, entries: entries}, nil
}

// Verify reads a file from the store, and checks it against its size and its checksum.
func (m *Manager) Verify(ctx context.Context, f File) error { return m.cache.fetch(ctx, io.Discard, f) }

// CacheMeter counts the uses of table files. A miss is read whole, to be copied or checked.
func (m *Manager) CacheMeter() *meter.Cache { return &m.cache.meter }

// LoanBytes returns the most that one loan can hold.
func (m *Manager) LoanBytes() int64 { return m.cache.limitBytes }

// LocalDir returns the folder that the path of every table file lies in, unless they are sealed.
func (m *Manager) LocalDir() string { return m.cache.folder }

// Return ends the loan.
func (l *Loan) Return() { l.once.Do(func() { l.cache.release(l.entries) }) }

// Path returns where one of the loan's files can be read, downloading it if
// need be. The first use of each file checks its checksum, and so does any use
// after something has touched it. It is safe for concurrent use.
func (l *Loan) Path(ctx context.Context, f File) (string, error) { return l.path(ctx, f, false) }

// RecheckedPath is Path with no trust in an earlier check.
func (l *Loan) RecheckedPath(ctx context.Context, f File) (string, error) {
	return l.path(ctx, f, true)
}

func (l *Loan) path(ctx context.Context, f File, recheck bool) (string, error) {
	e, path := l.entries[f.ID], l.cache.path(f.ID)
	select {
	case e.checking <- struct{}{}:
		defer func() { <-e.checking }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if l.cache.inMemory {
		return l.cache.pathInMemory(ctx, e, f)
	}
	found := fingerprintOf(path)
	if found.exists && found == e.checked && !recheck {
		l.cache.meter.Hits.Add(1)
		return path, nil
	}
	l.cache.meter.Misses.Add(1)
	e.checked = fingerprint{}
	var err error
	switch {
	case !l.cache.copies:
		err = l.cache.fetch(ctx, io.Discard, f)
	case checkCopy(path, f) != nil:
		err = l.cache.download(ctx, path, f)
		found = fingerprintOf(path)
	}
	if err != nil {
		return "", err
	}
	e.checked = found
	return path, nil
}

// fingerprint changes when something touches a file.
type fingerprint struct {
	exists           bool
	size, modifiedNs int64
}

func fingerprintOf(path string) fingerprint {
	info, err := os.Stat(path)
	if err != nil {
		return fingerprint{} // left for the read to explain
	}
	return fingerprint{true, info.Size(), info.ModTime().UnixNano()}
}

func checkCopy(path string, f File) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	return copyChecked(io.Discard, from, f)
}

// download needs no sync: a copy is checked again after a restart.
func (c *cache) download(ctx context.Context, path string, f File) error {
	// Removing it, and not overwriting it, leaves a damaged copy as it is for whoever has it open.
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), cacheFolderMode); err != nil {
		return err
	}
	to, err := os.OpenFile(path+partialSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, cacheFileMode)
	if err != nil {
		return err
	}
	if err = errors.Join(c.fetch(ctx, to, f), to.Close()); err == nil {
		err = os.Rename(to.Name(), path)
	}
	if err != nil {
		_ = os.Remove(to.Name())
	}
	return err
}

func (c *cache) fetch(ctx context.Context, to io.Writer, f File) error {
	from, err := c.store.Open(ctx, f.Name(), 0)
	if err != nil {
		return fmt.Errorf("read %s: %w", f.Name(), err)
	}
	defer from.Close()
	return copyChecked(to, from, f)
}

func copyChecked(to io.Writer, from io.Reader, f File) error {
	var found digest
	// One byte more shows a file that is too long, without filling the disk with it.
	if _, err := io.Copy(io.MultiWriter(to, &found), io.LimitReader(from, f.Size+1)); err != nil {
		return fmt.Errorf("read %s: %w", f.Name(), err)
	}
	switch {
	case found.Size > f.Size:
		return fmt.Errorf("%s: %w: it should have %d bytes, and has more", f.Name(), codec.ErrDamaged, f.Size)
	case found.Size != f.Size || found.Checksum != f.Checksum:
		return fmt.Errorf("%s: %w: it should have %d bytes with checksum %08x, and has %d with %08x",
			f.Name(), codec.ErrDamaged, f.Size, f.Checksum, found.Size, found.Checksum)
	}
	return nil
}
