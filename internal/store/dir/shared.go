package dir

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
	"syscall"
)

const (
	// maxStaleTries bounds the tries of a call whose file handles keep going stale.
	maxStaleTries = 3
	// A stream on a shared mount has no read-ahead from the kernel.
	sharedStreamBytes = 1 << 20
)

// insist runs a call on a file or a folder, and does not take this machine's
// word that it is missing or stale: NFS remembers a failed lookup, and handles
// to files that are gone, until it sees that their folder has changed.
func (s *Store) insist(name string, call func() error) error {
	err := call()
	doubted := errors.Is(err, fs.ErrNotExist)
	for try := 1; s.shared && try < maxStaleTries && (doubted || errors.Is(err, syscall.ESTALE)); try++ {
		s.refreshFolders(name)
		err, doubted = call(), false
	}
	return err
}

// refreshFolders asks the server about each folder on the way to a name.
func (s *Store) refreshFolders(name string) {
	var folder string
	for part := range strings.SplitSeq(name, "/") {
		// Opening is what makes NFS ask, unless it is mounted with nocto.
		if f, err := os.Open(s.Path(folder)); err == nil {
			_, _ = freshSize(f.Name())
			_ = f.Close()
		}
		folder = path.Join(folder, part)
	}
}

// readUncached reads past the page cache. That may hold the zeros which lay in
// a segment before another machine wrote there, and the write changed neither
// the file's size nor, within one tick of the server's clock, its time.
func readUncached(f *os.File, p []byte, position int64) (int, error) {
	read := func() (int, error) {
		if setDirect(f, true) { // NFS asks for no alignment
			if n, err := f.ReadAt(p, position); !errors.Is(err, syscall.EINVAL) || !setDirect(f, false) {
				return n, err
			}
		}
		dropPages(f, position, int64(len(p)))
		return f.ReadAt(p, position)
	}
	n, err := read()
	if errors.Is(err, io.EOF) { // or so a cached size says
		size, sizeErr := freshSize(f.Name())
		if sizeErr != nil {
			return n, sizeErr
		}
		if size > position+int64(n) {
			return read()
		}
	}
	return n, err
}

// openShared streams a file through ReadAt, and so keeps no handle that could go stale.
func (s *Store) openShared(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	if _, err := s.ReadAt(ctx, name, nil, position); err != nil {
		return nil, err
	}
	rest := io.NewSectionReader(namedFile{ctx, s, name}, position, math.MaxInt64-position)
	return io.NopCloser(bufio.NewReaderSize(rest, sharedStreamBytes)), nil
}

type namedFile struct {
	ctx   context.Context
	store *Store
	name  string
}

func (f namedFile) ReadAt(p []byte, position int64) (int, error) {
	return f.store.ReadAt(f.ctx, f.name, p, position)
}

// size returns the size of a file that a listing has named.
func (s *Store) size(name string) (size int64, err error) {
	measure := cachedSize
	if s.shared {
		measure = freshSize
	}
	err = s.insist(name, func() (err error) {
		size, err = measure(s.Path(name))
		return err
	})
	return size, err
}

func cachedSize(file string) (int64, error) {
	info, err := os.Stat(file)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
