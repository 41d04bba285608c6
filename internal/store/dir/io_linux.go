package dir

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// maxVectors is the most buffers that one system call takes.
const maxVectors = 1024

// setDirect turns direct I/O on or off and reports whether it could.
func setDirect(f *os.File, direct bool) bool {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err == nil
}

func inMemory(f *os.File) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(f.Fd()), &system) == nil && system.Type == unix.TMPFS_MAGIC
}

// preallocate sets the file's size, if it can: writes that extend a file cannot overlap.
func preallocate(f *os.File, size int64) {
	_ = unix.Fallocate(int(f.Fd()), 0, 0, size)
}

func syncData(f *os.File) error {
	for {
		if err := unix.Fdatasync(int(f.Fd())); !errors.Is(err, unix.EINTR) {
			return fileError("sync", f, err)
		}
	}
}

func writeAt(f *os.File, buffers [][]byte, position int64) error {
	for len(buffers) > 0 {
		n, err := unix.Pwritev(int(f.Fd()), buffers[:min(len(buffers), maxVectors)], position)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return fileError("write", f, err)
		case n == 0:
			return fileError("write", f, io.ErrShortWrite)
		}
		position += int64(n)
		for len(buffers) > 0 && n >= len(buffers[0]) {
			n -= len(buffers[0])
			buffers = buffers[1:]
		}
		if n > 0 {
			buffers = slices.Concat([][]byte{buffers[0][n:]}, buffers[1:])
		}
	}
	return nil
}

func fileError(op string, f *os.File, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: f.Name(), Err: err}
}
