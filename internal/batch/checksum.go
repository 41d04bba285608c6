package batch

import (
	"fmt"
	"hash/crc32"
)

// sumStepBytes fits in a core's nearest cache.
const sumStepBytes = 16 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Verify checks the checksum.
func (b Batch) Verify() error {
	sum := b.startSum()
	return sum.verify(b)
}

func (b Batch) seal() { be.PutUint32(b[atChecksum:], b.sum()) }

func (b Batch) sum() uint32 {
	sum := b.startSum()
	sum.advance(0)
	return sum.value
}

// runningSum is a checksum under way. A walk over the records that keeps just
// behind it finds them in the nearest cache, instead of waiting for each.
type runningSum struct {
	value    uint32
	unsummed []byte
}

func (b Batch) startSum() runningSum { return runningSum{unsummed: b[atAttributes:]} }

// advance goes on until no more than left bytes are unsummed.
func (s *runningSum) advance(left int) {
	for len(s.unsummed) > left {
		step := min(len(s.unsummed), sumStepBytes)
		s.value, s.unsummed = crc32.Update(s.value, castagnoli, s.unsummed[:step]), s.unsummed[step:]
	}
}

// verify finishes the sum, and compares it with the one that the batch claims.
func (s *runningSum) verify(b Batch) error {
	if s.advance(0); s.value != b.Checksum() {
		return fmt.Errorf("%w: its checksum is %08x, but its bytes give %08x", ErrCorrupt, b.Checksum(), s.value)
	}
	return nil
}
