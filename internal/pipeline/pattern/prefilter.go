package pattern

import (
	"encoding/binary"
	"strings"
)

const (
	windowBytes = 4
	hashBits    = 16

	// caseBit is set in every byte that is compared. That folds ASCII's case, and
	// also confuses some other bytes, which only costs a needless run of a pattern.
	caseBit = 0x20
)

func fold(c byte) byte { return c | caseBit }

// hash folds and hashes four bytes.
func hash(window uint32) uint16 {
	return uint16((window | caseBit*0x01010101) * 0x9e3779b1 >> (32 - hashBits))
}

// A prefilter finds which patterns' literals are in some data. It hashes the
// four bytes at each position, and no step waits for the one before it, as the
// steps of an automaton must.
type prefilter struct {
	used    [1 << hashBits]uint8 // 1 where buckets has an entry
	buckets map[uint16][]literal
}

type literal struct {
	text    string
	window  int // where in text the hashed bytes begin
	pattern int
}

func (f *prefilter) add(text string, pattern int) {
	file := func(window string, at int) {
		h := hash(binary.LittleEndian.Uint32([]byte(window)))
		f.used[h], f.buckets[h] = 1, append(f.buckets[h], literal{text, at, pattern})
	}
	if len(text) >= windowBytes {
		at := f.rarestWindow(text)
		file(text[at:at+windowBytes], at)
		return
	}
	for next := range 256 {
		if next&caseBit != 0 {
			file(text+string([]byte{byte(next)}), 0)
		}
	}
}

// rarestWindow guesses which four bytes of a literal are least often seen, and least shared with other literals.
func (f *prefilter) rarestWindow(text string) (best int) {
	const commonestLast = `kvbywgfp9876543-_/.=:,"m21udhlcrsnioat0e `
	lowest := -1
	for at := range len(text) - windowBytes + 1 {
		window := []byte(text[at : at+windowBytes])
		cost := len(commonestLast) * len(f.buckets[hash(binary.LittleEndian.Uint32(window))])
		for _, c := range window {
			cost += 1 + strings.IndexByte(commonestLast, c)
		}
		if lowest < 0 || cost < lowest {
			best, lowest = at, cost
		}
	}
	return best
}

// scan adds the patterns of the literals that data holds.
func (f *prefilter) scan(data []byte, found bitset) {
	const stride = 8
	at := 0
	for ; at+stride+windowBytes <= len(data); at += stride {
		b := (*[stride + windowBytes]byte)(data[at:])
		if f.mark(b[0:])|f.mark(b[1:])|f.mark(b[2:])|f.mark(b[3:])|f.mark(b[4:])|f.mark(b[5:])|f.mark(b[6:])|f.mark(b[7:]) == 0 {
			continue
		}
		for i := range stride {
			if h := hash(binary.LittleEndian.Uint32(b[i:])); f.used[h] != 0 {
				f.confirm(data, at+i, h, found)
			}
		}
	}
	var tail [stride + 2*windowBytes]byte
	for i := range copy(tail[:], data[at:]) - minLiteralBytes + 1 {
		if h := hash(binary.LittleEndian.Uint32(tail[i:])); f.used[h] != 0 {
			f.confirm(data, at+i, h, found)
		}
	}
}

func (f *prefilter) mark(window []byte) uint8 {
	return f.used[hash(binary.LittleEndian.Uint32(window))]
}

func (f *prefilter) confirm(data []byte, at int, h uint16, found bitset) {
	for _, l := range f.buckets[h] {
		if start := at - l.window; start >= 0 && !found.has(l.pattern) && hasFolded(data[start:], l.text) {
			found.add(l.pattern)
		}
	}
}

func hasFolded(data []byte, prefix string) bool {
	if len(data) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if fold(data[i]) != prefix[i] {
			return false
		}
	}
	return true
}

type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (s bitset) add(i int) { s[i>>6] |= 1 << (i & 63) }

func (s bitset) has(i int) bool { return s[i>>6]&(1<<(i&63)) != 0 }
