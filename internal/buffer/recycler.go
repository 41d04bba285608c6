package buffer

import "math/bits"

// Recycler is an Arrow allocator that hands out freed heap memory again, for one
// goroutine at a time. Arrow's and Parquet's buffers grow by doubling from nothing,
// which would otherwise make garbage of several times the bytes that pass through.
type Recycler struct {
	free [maxRecycledShift + 1][][]byte // by the power of two of their capacity
}

// maxRecycledShift keeps the recycler from holding on to buffers over 4 MiB.
const maxRecycledShift = 22

// Allocate returns zeroed memory.
func (r *Recycler) Allocate(size int) []byte {
	shift := bits.Len(uint(max(size, 64) - 1))
	if shift > maxRecycledShift {
		return make([]byte, size)
	}
	free := r.free[shift]
	if len(free) == 0 {
		return make([]byte, size, 1<<shift)
	}
	buffer := free[len(free)-1][:size]
	r.free[shift] = free[:len(free)-1]
	clear(buffer)
	return buffer
}

// Reallocate resizes old, which must not be used again.
func (r *Recycler) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		clear(old[min(size, len(old)):size])
		return old[:size]
	}
	buffer := r.Allocate(size)
	copy(buffer, old)
	r.Free(old)
	return buffer
}

// Free takes memory back.
func (r *Recycler) Free(buffer []byte) {
	if size := cap(buffer); size > 0 && size <= 1<<maxRecycledShift {
		shift := bits.Len(uint(size)) - 1
		r.free[shift] = append(r.free[shift], buffer)
	}
}
