package raw

import "math/bits"

// recycler is an Arrow allocator that hands out freed buffers again. Builders
// grow by doubling from nothing for each batch, which would otherwise make
// garbage of several times the bytes scanned.
type recycler struct {
	free [maxRecycledShift + 1][][]byte // by the power of two of their capacity
}

// maxRecycledShift keeps the recycler from holding on to buffers over 4 MiB.
const maxRecycledShift = 22

func (r *recycler) Allocate(size int) []byte {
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

func (r *recycler) Reallocate(size int, old []byte) []byte {
	if size <= len(old) {
		return old[:size]
	}
	buffer := r.Allocate(size)
	copy(buffer, old)
	r.Free(old)
	return buffer
}

func (r *recycler) Free(buffer []byte) {
	if size := cap(buffer); size > 0 && size <= 1<<maxRecycledShift {
		shift := bits.Len(uint(size)) - 1
		r.free[shift] = append(r.free[shift], buffer)
	}
}
