package seal

import (
	"fmt"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/penstock-io/penstock/internal/store"
)

const (
	chunkBytes = store.Alignment
	// plainChunkBytes is how much of a file one chunk holds.
	plainChunkBytes = chunkBytes - overheadBytes
	// maxChunks is as many as a nonce can tell apart: 16 TiB.
	maxChunks = 1 << 32
)

// chunksFor returns how many chunks hold a number of plain bytes.
func chunksFor(plainBytes int64) int64 { return (plainBytes + plainChunkBytes - 1) / plainChunkBytes }

// plainSize returns the size of what a sealed file holds.
func plainSize(sealedBytes int64) int64 {
	return sealedBytes/chunkBytes*plainChunkBytes + max(0, sealedBytes%chunkBytes-overheadBytes)
}

func filePurpose(name string) string { return "file " + name }

// bench is what sealing or opening chunks needs of the heap, kept for reuse.
type bench struct {
	room   []byte // whole chunks, aligned for direct I/O
	nonce  nonce
	vector [1][]byte
}

// benches has a pool for each power of two of chunks.
var benches [bits.UintSize]sync.Pool

// takeBench returns a bench with room for at least a number of chunks.
func takeBench(chunks int64) *bench {
	class := bits.Len64(uint64(max(chunks, 1) - 1))
	if b, found := benches[class].Get().(*bench); found {
		return b
	}
	size := chunkBytes << class
	memory := make([]byte, size+store.Alignment)
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % store.Alignment)
	return &bench{room: memory[skip:][:size:size]}
}

func (b *bench) release() { benches[bits.Len(uint(len(b.room)/chunkBytes-1))].Put(b) }

// asBuffers returns a list of one buffer without allocating it.
func (b *bench) asBuffers(p []byte) [][]byte {
	b.vector[0] = p
	return b.vector[:]
}

// sealer turns the bytes of one write into chunks on a bench.
type sealer struct {
	*bench
	key   *derived
	write uint64
	index int64 // of the chunk being filled

	sealed  int // bytes of the room that are finished chunks
	pending int // plain bytes that wait in the next chunk's place
}

func newSealer(key *derived, firstChunk, roomChunks int64) sealer {
	return sealer{bench: takeBench(roomChunks), key: key, write: key.writes.Add(1), index: firstChunk}
}

// add takes from p until the room is full, and returns the rest. Only the
// chunks that straddle two calls are copied before they are sealed.
func (s *sealer) add(p []byte) (rest []byte) {
	for len(p) > 0 && !s.full() {
		if s.pending == 0 && len(p) >= plainChunkBytes {
			s.seal(p[:plainChunkBytes])
			p = p[plainChunkBytes:]
			continue
		}
		n := copy(s.body()[s.pending:], p)
		if p, s.pending = p[n:], s.pending+n; s.pending == plainChunkBytes {
			s.seal(s.body())
		}
	}
	return p
}

func (s *sealer) full() bool { return s.sealed == len(s.room) }

func (s *sealer) body() []byte { return s.room[s.sealed+headerBytes:][:plainChunkBytes] }

func (s *sealer) seal(plain []byte) {
	if s.index >= maxChunks {
		panic("seal: a file has outgrown its nonces")
	}
	chunk := s.room[s.sealed:]
	s.key.putHeader(chunk, s.write)
	s.nonce.set(chunk, s.index)
	s.key.aead.Seal(chunk[:headerBytes], s.nonce[:], plain, nil)
	s.sealed, s.pending, s.index = s.sealed+len(plain)+overheadBytes, 0, s.index+1
}

// finish ends a file with a short chunk, if any bytes wait.
func (s *sealer) finish() {
	if s.pending > 0 {
		s.seal(s.body()[:s.pending])
	}
}

// pad fills up the last chunk with zeros, if any bytes wait.
func (s *sealer) pad() {
	if s.pending > 0 {
		clear(s.body()[s.pending:])
		s.seal(s.body())
	}
}

// take returns the finished chunks, which last until more is added. No bytes may be waiting.
func (s *sealer) take() []byte {
	chunks := s.room[:s.sealed]
	s.sealed = 0
	return chunks
}

// opener opens the chunks of one file.
type opener struct {
	keys   *Keys
	name   string
	key    *derived
	proven bool // key has opened a chunk, so it is the file's
	nonce  nonce
}

// open appends a chunk's plain bytes to a slice, which may be chunk[headerBytes:headerBytes].
func (o *opener) open(to, chunk []byte, index int64) ([]byte, error) {
	err := o.findKey(chunk)
	if err == nil {
		o.nonce.set(chunk, index)
		if to, err = o.key.aead.Open(to, o.nonce[:], chunk[headerBytes:], nil); err == nil {
			o.proven = true
			return to, nil
		}
		err = errForged
	}
	return nil, fmt.Errorf("the chunk at byte %d of %s: %w", index*chunkBytes, o.name, err)
}

func (o *opener) findKey(chunk []byte) error {
	from, err := originOf(chunk)
	switch {
	case err != nil || o.key != nil && o.key.origin == from:
	case o.proven:
		err = errForged
	default:
		o.key, err = o.keys.recall(from, filePurpose(o.name))
	}
	return err
}
