package bench

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/check"
)

const diskBlockBytes = 4 << 20

// diskBlock returns memory that is aligned for direct I/O.
func diskBlock(b *testing.B) []byte {
	block := check.Must(unix.Mmap(-1, 0, diskBlockBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
	b.Cleanup(func() { check.OK(b, unix.Munmap(block)) })
	rand.Read(block)
	return block
}

// writeRate writes a block at a time with direct I/O, syncing each, and returns the MB/s.
func writeRate(b *testing.B) float64 {
	block := diskBlock(b)
	f := check.Must(os.OpenFile(filepath.Join(b.TempDir(), "disk"), os.O_CREATE|os.O_WRONLY|unix.O_DIRECT, 0o600))
	var size int64
	began := time.Now()
	for ; time.Since(began) < *runFor; size += diskBlockBytes {
		check.Must(f.WriteAt(block, size))
		check.OK(b, unix.Fdatasync(int(f.Fd())))
	}
	rate := float64(size) / 1e6 / time.Since(began).Seconds()
	check.OK(b, f.Close())
	check.OK(b, os.Remove(f.Name()))
	settle()
	return rate
}

// readRate reads a folder's files through, a block at a time with direct I/O, and returns the MB/s.
func readRate(b *testing.B, folder string) float64 {
	block := diskBlock(b)
	var size int
	began := time.Now()
	eachFile(b, folder, unix.O_DIRECT, func(f *os.File) {
		for n := len(block); n == len(block); size += n {
			n = check.Must(unix.Read(int(f.Fd()), block))
		}
	})
	return float64(size) / 1e6 / time.Since(began).Seconds()
}

// evict takes a folder's files out of the page cache.
func evict(b *testing.B, folder string) {
	eachFile(b, folder, 0, func(f *os.File) { check.OK(b, unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)) })
}

func eachFile(b *testing.B, folder string, flags int, use func(*os.File)) {
	check.OK(b, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.OpenFile(path, os.O_RDONLY|flags, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a running broker has deleted it
		} else if err != nil {
			return err
		}
		use(f)
		return f.Close()
	}))
}
