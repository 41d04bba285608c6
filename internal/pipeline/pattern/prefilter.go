package pattern

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

const (
	windowBytes = 4
	hashBits    = 16
	bucketBits  = 12
	blockBytes  = 64

	// caseBit is set in every byte that is compared. That folds ASCII's case, and
	// also confuses some other bytes, which only costs a needless run of a pattern.
	caseBit  = 0x20
	caseBits = caseBit * 0x01010101
)

func fold(c byte) byte { return c | caseBit }

// hash folds and hashes four bytes.
func hash(window uint32) uint16 {
	return uint16((window | caseBits) * 0x9e3779b1 >> (32 - hashBits))
}

// A prefilter finds which patterns' literals are in some data. It hashes the
// four bytes at each position, and no step waits for the one before it, as the
// steps of an automaton must.
type prefilter struct {
	used    [1 << hashBits]uint8 // 1 for the hash of a literal's window
	buckets [1 << bucketBits][]literal
	wanted  []parts // by each pattern
}

type literal struct {
	window uint32 // four of its bytes
	offset int32  // of those in text
	text   string
	uses   []use
}

// A use is what a literal is to a pattern.
type use struct {
	pattern int32
	part    parts
}

// parts has bit 0 for a pattern's clue, and the next for its pieces.
type parts uint8

const cluePart parts = 1

// newPrefilter returns nil if no pattern has a clue.
func newPrefilter(patterns []*Pattern) *prefilter {
	f := &prefilter{wanted: make([]parts, len(patterns))}
	uses := map[string][]use{}
	want := func(pattern int, text string, part parts) {
		uses[text] = append(uses[text], use{int32(pattern), part})
		f.wanted[pattern] |= part
	}
	for i, p := range patterns {
		for _, text := range p.clue.literals {
			want(i, text, cluePart)
		}
		for n, text := range p.pieces {
			want(i, text, cluePart<<(1+n))
		}
	}
	if len(uses) == 0 {
		return nil
	}
	for _, text := range slices.Sorted(maps.Keys(uses)) {
		f.add(text, uses[text])
	}
	return f
}

func (f *prefilter) add(text string, uses []use) {
	file := func(window string, offset int) {
		l := literal{binary.LittleEndian.Uint32([]byte(window)), int32(offset), text, uses}
		f.used[hash(l.window)] = 1
		*f.bucket(l.window) = append(*f.bucket(l.window), l)
	}
	if len(text) >= windowBytes {
		offset := f.rarestWindow(text)
		file(text[offset:], offset)
		return
	}
	for next := range 256 {
		if next&caseBit != 0 {
			file(text+string([]byte{byte(next)}), 0)
		}
	}
}

func (f *prefilter) bucket(window uint32) *[]literal {
	return &f.buckets[hash(window)>>(hashBits-bucketBits)]
}

// rarestWindow guesses which four bytes of a literal are least often seen, and least shared with other literals.
func (f *prefilter) rarestWindow(text string) (best int) {
	const commonestLast = `kvbywgfp9876543-_/.=:,"m21udhlcrsnioat0e `
	lowest := -1
	for at := range len(text) - windowBytes + 1 {
		window := []byte(text[at : at+windowBytes])
		cost := len(commonestLast) * len(*f.bucket(binary.LittleEndian.Uint32(window)))
		for _, c := range window {
			cost += 1 + strings.IndexByte(commonestLast, c)
		}
		if lowest < 0 || cost < lowest {
			best, lowest = at, cost
		}
	}
	return best
}
