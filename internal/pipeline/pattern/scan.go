package pattern

import (
	"encoding/binary"
	"math/bits"
)

// sightings are what a prefilter has found in some data.
type sightings struct {
	patterns bitset // those with no part missing
	missing  []parts
	spans    []span // good only for those patterns
}

// A span is where the first and the last literal of a pattern's clue begin.
type span struct{ first, last int }

// scan adds the patterns whose literals data holds.
func (f *prefilter) scan(data []byte, seen *sightings) {
	copy(seen.missing, f.wanted)
	var last block
	for at := 0; at+minLiteralBytes <= len(data); at += blockBytes {
		b := &last
		if len(data)-at >= len(b) {
			b = (*block)(data[at:])
		} else {
			clear(last[copy(last[:], data[at:]):])
		}
		for marks := f.marks(b); marks != 0; marks &= marks - 1 {
			i := bits.TrailingZeros64(marks)
			f.confirm(data, at+i, binary.LittleEndian.Uint32(b[i:])|caseBits, seen)
		}
	}
}

// A block is the windows that begin at blockBytes positions.
type block [blockBytes + windowBytes]byte

// marks has a bit for each position at which a literal's window may be. It takes no branch that depends on the data.
func (f *prefilter) marks(b *block) (marks uint64) {
	mark := func(window []byte) uint64 { return uint64(f.used[hash(binary.LittleEndian.Uint32(window))]) }
	for at := 0; at <= blockBytes-8; at += 8 {
		w := (*[8 + windowBytes]byte)(b[at:])
		low := mark(w[0:]) + mark(w[1:])*2 + (mark(w[2:])+mark(w[3:])*2)*4
		high := mark(w[4:]) + mark(w[5:])*2 + (mark(w[6:])+mark(w[7:])*2)*4
		marks |= (low + high*16) << (at & 63)
	}
	return marks
}

func (f *prefilter) confirm(data []byte, at int, window uint32, seen *sightings) {
	bucket := *f.bucket(window)
	for i := range bucket {
		l := &bucket[i]
		if start := at - int(l.offset); l.window == window && start >= 0 && start+len(l.text) <= len(data) && isFolded(data[start:], l.text) {
			seen.add(l.uses, start)
		}
	}
}

// isFolded reports whether data begins with text, once its case is folded.
func isFolded(data []byte, text string) bool {
	for i, c := range data[:len(text)] {
		if fold(c) != text[i] {
			return false
		}
	}
	return true
}

func (s *sightings) add(uses []use, at int) {
	for _, u := range uses {
		missing, seen := &s.missing[u.pattern], &s.spans[u.pattern]
		if *missing&u.part == cluePart {
			*seen = span{at, at}
		} else if u.part == cluePart {
			*seen = span{min(seen.first, at), max(seen.last, at)}
		}
		if *missing &^= u.part; *missing == 0 {
			s.patterns.add(int(u.pattern))
		}
	}
}

type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (s bitset) add(i int) { s[i>>6] |= 1 << (i & 63) }

func (s bitset) has(i int) bool { return s[i>>6]&(1<<(i&63)) != 0 }
