package buffer

import "golang.org/x/sys/unix"

// preferHugePages makes page faults and the pinning for direct I/O cheaper.
func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // advice only
}
