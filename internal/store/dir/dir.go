// Package dir keeps the store in a directory, on a local disk or a shared
// mount.
//
// Segments are written, and large aligned ranges read, with direct I/O where
// the file system has it. No file handle is kept between reads.
//
// NFS promises only that opening a file shows what was written before another
// machine closed it, and a segment is read long before it is closed. So on a
// shared mount every read passes by the page cache, sizes come from the server,
// and a file that seems missing or stale is looked up again.
package dir

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"github.com/penstock-io/penstock/internal/store"
)

const (
	fileMode   = 0o640
	folderMode = 0o750

	draftsFolder = "drafts"

	putBufferBytes = 256 << 10
	// Smaller reads go through the page cache, whose read-ahead serves their neighbours.
	minDirectReadBytes = 256 << 10
)

// Store implements store.Directory.
type Store struct {
	root    string
	shared  bool
	folders sync.Map // the paths known to exist durably

	courtesy courtesy
}

// Open opens a directory as a store, creating it if need be.
func Open(root string) (*Store, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if err := MakeFolder(root); err != nil {
		return nil, err
	}
	return &Store{root: root, shared: isShared(root)}, nil
}

func (s *Store) String() string { return s.root }

// Sealed implements store.Store.
func (s *Store) Sealed() bool { return false }

// BlockBytes implements store.Directory.
func (s *Store) BlockBytes() int { return store.Alignment }

// Path implements store.Directory.
func (s *Store) Path(name string) string { return filepath.Join(s.root, filepath.FromSlash(name)) }

// Put implements store.Store.
func (s *Store) Put(_ context.Context, name string, fill func(io.Writer) error) error {
	f, err := s.create(name)
	if err != nil {
		return translate(err)
	}
	w := bufio.NewWriterSize(f, putBufferBytes)
	if err = fill(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return translate(err)
	}
	return translate(syncFolder(filepath.Dir(f.Name())))
}

// Replace implements store.Store. What a crash leaves of the new file goes when it is tried again.
func (s *Store) Replace(ctx context.Context, name string, fill func(io.Writer) error) error {
	draft := path.Join(draftsFolder, name)
	if err := s.Delete(ctx, draft); err != nil {
		return err
	}
	err := s.Put(ctx, draft, fill)
	if err == nil {
		err = translate(os.Rename(s.Path(draft), s.Path(name)))
	}
	if err != nil {
		return errors.Join(err, s.Delete(ctx, draft))
	}
	return translate(syncFolder(filepath.Dir(s.Path(name))))
}

func (s *Store) create(name string) (f *os.File, err error) {
	file := s.Path(name)
	folder := filepath.Dir(file)
	if _, made := s.folders.Load(folder); !made {
		if err := MakeFolder(folder); err != nil {
			return nil, err
		}
		s.folders.Store(folder, true)
	}
	err = s.insist(name, func() (err error) {
		f, err = os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	return f, err
}

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	if s.shared {
		return s.openShared(ctx, name, position)
	}
	f, err := os.Open(s.Path(name))
	if err != nil {
		return nil, translate(err)
	}
	if _, err := f.Seek(position, io.SeekStart); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// ReadAt implements store.Store.
func (s *Store) ReadAt(_ context.Context, name string, p []byte, position int64) (n int, err error) {
	err = s.insist(name, func() (err error) {
		n, err = s.readAt(name, p, position)
		return err
	})
	return n, translate(err)
}

func (s *Store) readAt(name string, p []byte, position int64) (int, error) {
	// O_NONBLOCK means nothing to a file, but spares os.OpenFile four system calls.
	f, err := os.OpenFile(s.Path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if s.shared {
		return readUncached(f, p, position)
	}
	if len(p) >= minDirectReadBytes && aligned(p) && position%store.Alignment == 0 && setDirect(f, true) {
		// A refusal, or a file that ends inside a block, is left to the page cache.
		if n, err := f.ReadAt(p, position); !errors.Is(err, syscall.EINVAL) || !setDirect(f, false) {
			return n, err
		}
	}
	return f.ReadAt(p, position)
}

func aligned(p []byte) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(p)))%store.Alignment == 0 && len(p)%store.Alignment == 0
}

// Delete implements store.Store.
func (s *Store) Delete(_ context.Context, name string) error {
	if err := s.insist(name, func() error { return os.Remove(s.Path(name)) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List implements store.Store.
func (s *Store) List(_ context.Context, folder string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		if s.shared {
			s.refreshFolders(folder + "/")
		}
		var entries []os.DirEntry
		err := s.insist(folder, func() (err error) {
			entries, err = os.ReadDir(s.Path(folder))
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			yield(store.Info{}, err)
			return
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			size, err := s.size(name)
			switch {
			case errors.Is(err, fs.ErrNotExist), entry.IsDir():
			case err != nil:
				yield(store.Info{}, err)
				return
			case !yield(store.Info{Name: name, Size: size}, nil):
				return
			}
		}
	}
}

// Space implements store.Store.
func (s *Store) Space() (store.Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(s.root, &stat); err != nil {
		return store.Space{}, fmt.Errorf("measure the free space of %s: %w", s.root, err)
	}
	block := uint64(stat.Bsize)
	return store.Space{FreeBytes: int64(stat.Bavail * block), TotalBytes: int64(stat.Blocks * block)}, nil
}

// MakeFolder creates a folder and its parents so that they survive a power loss.
func MakeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := MakeFolder(parent); err != nil {
			return err
		}
	}
	err := os.Mkdir(folder, folderMode)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return &os.PathError{Op: "mkdir", Path: folder, Err: syscall.ENOTDIR}
	}
	// One that exists may be a crashed run's, made but not yet synced. Its
	// parent may also be a folder that we have no right to open.
	if syncErr := syncFolder(parent); err == nil || !errors.Is(syncErr, fs.ErrPermission) {
		return syncErr
	}
	return nil
}

func syncFolder(folder string) error {
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	if err = f.Sync(); errors.Is(err, syscall.EINVAL) {
		err = nil // a file system with nothing to sync, such as a read-only one
	}
	return errors.Join(err, f.Close())
}

func translate(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w", store.ErrNotFound, err)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w: %w", store.ErrFull, err)
	}
	return err
}
