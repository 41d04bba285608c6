package buffer

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// MaxHeldBytes is the most that is kept in memory in one piece. More is spooled.
	MaxHeldBytes = 32 << 20
	// shedInterval is how long a spooled buffer's pages stay in the process once touched.
	shedInterval = 5 * time.Millisecond
)

var (
	spoolDir      atomic.Pointer[string]
	spoolInMemory atomic.Bool
)

// SpoolIn sets the folder in which this process spools. Until then it is the system's temporary one.
func SpoolIn(dir string) { spoolDir.Store(&dir) }

// KeepOffDisk makes this process spool in memory from now on. The kernel
// writes a mapping out as it is, so a spool cannot be encrypted.
func KeepOffDisk() { spoolInMemory.Store(true) }

// Spool returns a buffer that is a mapping of a nameless file. Its pages keep
// being handed back to the kernel, which can write them out, so a buffer of
// any size takes little of the process's memory.
func Spool(size int) (*Buffer, error) {
	if spoolInMemory.Load() {
		memory := mapMemory(RoundUp(max(size, 1)))
		return outsidePool(memory[:size], func() { unmap(memory) }), nil
	}
	memory, err := mapScratchFile(RoundUp(max(size, 1)))
	if err != nil {
		return nil, fmt.Errorf("spool %d bytes to disk: %w", size, err)
	}
	released := make(chan struct{})
	var shedding sync.WaitGroup
	shedding.Go(func() {
		for ticks := time.Tick(shedInterval); ; {
			select {
			case <-ticks:
				_ = unix.Madvise(memory, unix.MADV_DONTNEED) // a shared mapping loses nothing by it
			case <-released:
				return
			}
		}
	})
	return outsidePool(memory[:size], func() {
		close(released)
		shedding.Wait()
		unmap(memory)
	}), nil
}

func mapScratchFile(size int) ([]byte, error) {
	var dir string
	if set := spoolDir.Load(); set != nil {
		dir = *set
	}
	file, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The space is taken now, since a mapping can report a full disk only by a signal.
	if err := errors.Join(os.Remove(file.Name()), allocate(file, int64(size))); err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// Growing is bytes of unforeseen size: on the heap up to MaxHeldBytes, and spooled beyond.
// Its zero value is empty.
type Growing struct {
	Bytes   []byte
	spooled *Buffer
}

// Grow makes room for capacity bytes in all.
func (g *Growing) Grow(capacity int) error {
	switch {
	case capacity <= cap(g.Bytes):
	case capacity <= MaxHeldBytes:
		g.Bytes = append(make([]byte, 0, capacity), g.Bytes...)
	default:
		spooled, err := Spool(capacity)
		if err != nil {
			return err
		}
		kept := spooled.Bytes[:copy(spooled.Bytes, g.Bytes)]
		g.Release()
		g.Bytes, g.spooled = kept, spooled
	}
	return nil
}

// Write appends p.
func (g *Growing) Write(p []byte) (int, error) {
	if needed := len(g.Bytes) + len(p); needed > cap(g.Bytes) {
		if err := g.Grow(max(needed, 2*cap(g.Bytes))); err != nil {
			return 0, err
		}
	}
	g.Bytes = append(g.Bytes, p...)
	return len(p), nil
}

// Release empties g and frees its memory.
func (g *Growing) Release() {
	if g.spooled != nil {
		g.spooled.Release()
	}
	*g = Growing{}
}
