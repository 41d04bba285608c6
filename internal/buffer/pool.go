// Package buffer lends page-aligned memory for message bytes out of one
// budget, outside Go's heap, so that direct I/O can use it and the garbage
// collector never sees it.
//
// Taking a buffer never waits. Those who take them wait on a Quota instead,
// and the quotas add up to less than the budget; a cache uses what is left and
// gives it back under pressure.
package buffer

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// PageBytes is the alignment of every buffer's address and capacity.
const PageBytes = 4096

// Pool hands out parts of one mapping.
type Pool struct {
	arena []byte
	evict func() bool

	mu     sync.Mutex
	free   []run // in address order, none touching another
	lent   int   // buffers out
	closed bool
}

type run struct{ start, end int }

// NewPool reserves address space for a budget; memory is used only as it is
// touched. When there is no room the pool calls evict, which releases some
// buffer or reports that it has none.
func NewPool(budgetBytes int, evict func() bool) *Pool {
	arena := mapMemory(RoundUp(budgetBytes))
	preferHugePages(arena)
	return &Pool{arena: arena, evict: evict, free: []run{{0, len(arena)}}}
}

// RoundUp returns n rounded up to whole pages.
func RoundUp(n int) int { return (n + PageBytes - 1) &^ (PageBytes - 1) }

// Take returns a buffer of size bytes, holding whatever was there before.
func (p *Pool) Take(size int) *Buffer {
	capacity := RoundUp(max(size, 1))
	b := &Buffer{pool: p}
	b.users.Store(1)
	// A very large buffer is not worth emptying the cache for.
	for worthRoom := capacity <= len(p.arena)/4; worthRoom; worthRoom = p.evict() {
		if start, found := p.carve(capacity); found {
			b.start, b.Bytes = start, p.arena[start:start+size:start+capacity]
			return b
		}
	}
	memory := mapMemory(capacity)
	return outsidePool(memory[:size], func() { unmap(memory) })
}

func outsidePool(bytes []byte, free func()) *Buffer {
	b := &Buffer{Bytes: bytes, free: free}
	b.users.Store(1)
	return b
}

// carve takes the lowest room that fits, so that a quiet broker touches little.
func (p *Pool) carve(capacity int) (start int, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, r := range p.free {
		if r.end-r.start < capacity {
			continue
		}
		if p.free[i].start += capacity; p.free[i].start == r.end {
			p.free = slices.Delete(p.free, i, i+1)
		}
		p.lent++
		return r.start, true
	}
	return 0, false
}

func (p *Pool) giveBack(r run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	from, _ := slices.BinarySearchFunc(p.free, r.start, func(f run, start int) int { return cmp.Compare(f.start, start) })
	to := from
	if to < len(p.free) && p.free[to].start == r.end {
		r.end = p.free[to].end
		to++
	}
	if from > 0 && p.free[from-1].end == r.start {
		from--
		r.start = p.free[from].start
	}
	p.free = slices.Replace(p.free, from, to, r)
	p.lent--
	p.unmapIfDone()
}

// Lent returns how many of the budget's buffers are out.
func (p *Pool) Lent() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lent
}

// Shrink returns the memory that no buffer is using to the system.
func (p *Pool) Shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.free {
		_ = unix.Madvise(p.arena[r.start:r.end], unix.MADV_DONTNEED) // advice only
	}
}

// Close frees the pool's memory once the last buffer is released.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.closed = true
		p.unmapIfDone()
	}
}

func (p *Pool) unmapIfDone() {
	if p.closed && p.lent == 0 {
		p.free = nil
		unmap(p.arena)
	}
}

// Buffer is memory shared by counting its users. Bytes must not be touched
// after the last Release.
type Buffer struct {
	Bytes []byte

	pool  *Pool
	free  func() // instead, for a mapping of its own
	start int
	users atomic.Int32
}

// Padded returns Bytes and the rest of its last page.
func (b *Buffer) Padded() []byte { return b.Bytes[:cap(b.Bytes)] }

// Retain adds a user.
func (b *Buffer) Retain() { b.users.Add(1) }

// Release ends one use.
func (b *Buffer) Release() {
	switch users := b.users.Add(-1); {
	case users < 0:
		panic("buffer: released too often")
	case users > 0:
	case b.pool == nil:
		b.free()
	default:
		b.pool.giveBack(run{b.start, b.start + cap(b.Bytes)})
	}
}

// mapMemory ends the process when memory runs out, as Go's own allocator does.
func mapMemory(size int) []byte {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		panic(fmt.Sprintf("buffer: map %d bytes: %v", size, err))
	}
	return memory
}

func unmap(memory []byte) {
	if err := unix.Munmap(memory); err != nil {
		panic(fmt.Sprintf("buffer: unmap: %v", err))
	}
}
