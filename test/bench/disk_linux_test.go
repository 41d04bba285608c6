package bench

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/check"
)

// diskRates are in MB/s.
type diskRates struct{ write, read float64 }

// measureDisk writes 4 MiB at a time with direct I/O, syncing each, and then reads as much as it can back in a second.
func measureDisk(b *testing.B) diskRates {
	const blockBytes = 4 << 20
	block := check.Must(unix.Mmap(-1, 0, blockBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
	rand.Read(block)
	f := check.Must(os.OpenFile(filepath.Join(b.TempDir(), "disk"), os.O_CREATE|os.O_RDWR|unix.O_DIRECT, 0o600))
	var size, read int64
	began := time.Now()
	for ; time.Since(began) < *runFor; size += blockBytes {
		check.Must(f.WriteAt(block, size))
		check.OK(b, unix.Fdatasync(int(f.Fd())))
	}
	rates := diskRates{write: float64(size) / 1e6 / time.Since(began).Seconds()}
	for began = time.Now(); read < size && time.Since(began) < time.Second; read += blockBytes {
		check.Must(f.ReadAt(block, read))
	}
	rates.read = float64(read) / 1e6 / time.Since(began).Seconds()
	check.OK(b, unix.Munmap(block))
	check.OK(b, f.Close())
	check.OK(b, os.Remove(f.Name()))
	unix.Sync()
	return rates
}

// evict takes a folder's files out of the page cache.
func evict(b *testing.B, folder string) {
	check.OK(b, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := check.Must(os.Open(path))
		defer f.Close()
		return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	}))
}
