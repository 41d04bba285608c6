package dir

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isShared reports whether other machines may write under a folder without
// this one's caches hearing of it. Cluster file systems such as Lustre and
// GPFS keep their caches coherent, and count as local.
func isShared(folder string) bool {
	var stat unix.Statfs_t
	if unix.Statfs(folder, &stat) != nil {
		return true
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return true
	}
	return false
}

// freshSize asks the server, and so renews this machine's cached attributes.
func freshSize(file string) (int64, error) {
	for {
		var stat unix.Statx_t
		switch err := unix.Statx(unix.AT_FDCWD, file, unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE|unix.STATX_MTIME, &stat); {
		case err == nil:
			return int64(stat.Size), nil
		case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM): // an old kernel, or an old sandbox
			return cachedSize(file)
		case !errors.Is(err, unix.EINTR):
			return 0, &os.PathError{Op: "stat", Path: file, Err: err}
		}
	}
}

// dropPages forgets the cached pages that a read would touch, and turns off read-ahead.
func dropPages(f *os.File, position, length int64) {
	// The kernel keeps a page that the range only partly covers, and a page may be a huge one.
	const margin = 2 << 20
	start := max(position-margin, 0)
	_ = unix.Fadvise(int(f.Fd()), start, position+length+margin-start, unix.FADV_DONTNEED)
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_RANDOM)
}
