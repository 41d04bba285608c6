package parquetfile

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const firstSlots = 64

// These are random, so that no producer can choose values that collide.
var (
	hashSeed   = maphash.MakeSeed()
	hashFactor = rand.Uint64() | 1
)

// codebook numbers distinct values in the order in which they come. It keeps
// them as Arrow does, and finds one sooner than a map would.
type codebook struct {
	data    []byte
	offsets []int32    // of the values in data, and its end
	slots   []codeSlot // a power of two, at most half of them taken
}

type codeSlot struct {
	hash uint32
	end  int32 // the index in offsets of the value's end, or 0 in a free slot
}

func newCodebook() codebook {
	return codebook{data: []byte{}, offsets: []int32{0}, slots: make([]codeSlot, firstSlots)}
}

func (c *codebook) bytes() int { return len(c.data) + 4*len(c.offsets) }

// encodeStrings sets a code for each of the present values.
func (c *codebook) encodeStrings(codes, present, offsets []int32, data []byte) {
	var last []byte
	for i, at := range present {
		value := data[offsets[at]:offsets[at+1]]
		if i > 0 && string(value) == string(last) {
			codes[i] = codes[i-1]
			continue
		}
		last = value
		hash := uint32(maphash.Bytes(hashSeed, value))
		s := c.slotAt(hash)
		for next := hash + 1; s.end != 0 && (s.hash != hash || string(c.data[c.offsets[s.end-1]:c.offsets[s.end]]) != string(value)); next++ {
			s = c.slotAt(next)
		}
		if codes[i] = s.end - 1; s.end == 0 {
			codes[i] = c.learn(value, hash)
		}
	}
}

// encodeNumbers is encodeStrings for values of eight bytes.
func (c *codebook) encodeNumbers(codes, present []int32, numbers []uint64) {
	for i, at := range present {
		number := numbers[at]
		high, low := bits.Mul64(number, hashFactor)
		hash := uint32((high ^ low) * hashFactor >> 32)
		s := c.slotAt(hash)
		for next := hash + 1; s.end != 0 && binary.NativeEndian.Uint64(c.data[8*(s.end-1):]) != number; next++ {
			s = c.slotAt(next)
		}
		if codes[i] = s.end - 1; s.end == 0 {
			codes[i] = c.learn(arrow.GetBytes(numbers[at:at+1]), hash)
		}
	}
}

func (c *codebook) slotAt(at uint32) *codeSlot { return &c.slots[at&uint32(len(c.slots)-1)] }

func (c *codebook) learn(value []byte, hash uint32) (code int32) {
	c.data = append(c.data, value...)
	c.offsets = append(c.offsets, int32(len(c.data)))
	if old := c.slots; 2*len(c.offsets) > len(old) {
		c.slots = make([]codeSlot, 4*len(old))
		for _, s := range old {
			if s.end != 0 {
				c.place(s)
			}
		}
	}
	end := int32(len(c.offsets) - 1)
	c.place(codeSlot{hash, end})
	return end - 1
}

func (c *codebook) place(s codeSlot) {
	at := s.hash
	for c.slotAt(at).end != 0 {
		at++
	}
	*c.slotAt(at) = s
}

// take returns the values as an array of strings or of numbers, and starts afresh.
func (c *codebook) take(of arrow.DataType) arrow.Array {
	buffers := []*memory.Buffer{nil}
	if arrow.IsBinaryLike(of.ID()) {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.offsets)))
	}
	values := array.MakeFromData(array.NewData(of, len(c.offsets)-1, append(buffers, memory.NewBufferBytes(c.data)), nil, 0, 0))
	c.data, c.offsets = make([]byte, 0, len(c.data)), make([]int32, 1, len(c.offsets))
	clear(c.slots)
	return values
}
