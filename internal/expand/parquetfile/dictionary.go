package parquetfile

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// maxEntryBytes bounds a dictionary. It takes a batch whole, so it may end one batch larger.
const maxEntryBytes = 256 << 10

// dictionary encodes one row group of a column of strings or 64-bit numbers
// whose values repeat. The Parquet library can do so itself, but takes three
// times as long, much of it to find each value's place in the statistics.
type dictionary struct {
	strings    map[string]int32
	numbers    map[int64]int32               // doubles go by their bits
	recent     [1 << recentBits]recentNumber // spares most numbers the map
	entries    array.Builder
	entryBytes int

	codes                    []int32 // one for each value so far that is not null
	definitions, repetitions []int16
}

const recentBits = 10

type recentNumber struct {
	bits  int64
	code  int32
	valid bool
}

// newDictionary is for the types that repeatsOften looks at.
func newDictionary(of arrow.DataType) *dictionary {
	return &dictionary{strings: map[string]int32{}, numbers: map[int64]int32{}, entries: array.NewBuilder(memory.DefaultAllocator, of)}
}

func (d *dictionary) hasRoom() bool { return d.entryBytes < maxEntryBytes }

// add encodes the values whose levels s has. It returns how many bytes they take beyond what s has counted.
func (d *dictionary) add(s *shredder, values arrow.Array) (bytes int) {
	d.definitions = append(grown(d.definitions, len(s.definitions)), s.definitions...)
	d.repetitions = append(grown(d.repetitions, len(s.repetitions)), s.repetitions...)
	if len(s.present) == 0 {
		return 2 * len(s.definitions)
	}
	start := len(d.codes)
	d.codes = grown(d.codes, len(s.present))[:start+len(s.present)]
	if !arrow.IsBinaryLike(values.DataType().ID()) {
		d.addNumbers(d.codes[start:], s.present, arrow.GetValues[int64](values.Data(), 1))
		return 0
	}
	offsets, data := stringsOf(values)
	d.addStrings(d.codes[start:], s.present, offsets, data)
	return int(offsets[len(offsets)-1] - offsets[0])
}

// grown makes room for more in large steps, since append's own are small, and each copies all.
func grown[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return slices.Grow(s, 3*len(s)+more)
}

func (d *dictionary) addStrings(codes, present, offsets []int32, data []byte) {
	var last []byte
	code := int32(-1)
	for i, at := range present {
		if value := data[offsets[at]:offsets[at+1]]; code < 0 || string(value) != string(last) {
			var known bool
			if code, known = d.strings[string(value)]; !known {
				code = d.learnString(string(value))
			}
			last = value
		}
		codes[i] = code
	}
}

func (d *dictionary) learnString(value string) (code int32) {
	code = int32(len(d.strings))
	d.strings[value] = code
	d.entries.(interface{ AppendString(string) }).AppendString(value)
	d.entryBytes += 4 + len(value)
	return code
}

func (d *dictionary) addNumbers(codes, present []int32, values []int64) {
	for i, at := range present {
		const goldenRatio = 0x9e3779b97f4a7c15
		bits := values[at]
		slot := &d.recent[uint64(bits^bits>>32)*goldenRatio>>(64-recentBits)]
		if !slot.valid || slot.bits != bits {
			code, known := d.numbers[bits]
			if !known {
				code = d.learnNumber(bits)
			}
			slot.bits, slot.code, slot.valid = bits, code, true
		}
		codes[i] = slot.code
	}
}

func (d *dictionary) learnNumber(bits int64) (code int32) {
	code = int32(len(d.numbers))
	d.numbers[bits] = code
	switch entries := d.entries.(type) {
	case *array.Int64Builder:
		entries.Append(bits)
	case *array.Float64Builder:
		entries.Append(math.Float64frombits(uint64(bits)))
	}
	d.entryBytes += 8
	return code
}

// flush writes the rows so far, and the entries taken from the dictionary, to a chunk that has none yet.
func (d *dictionary) flush(chunk file.ColumnChunkWriter, entries arrow.Array) error {
	codes, definitions, repetitions := d.codes, d.definitions, d.repetitions
	d.codes, d.definitions, d.repetitions, d.entryBytes = codes[:0], definitions[:0], repetitions[:0], 0
	clear(d.strings)
	clear(d.numbers)
	clear(d.recent[:])

	encoder := chunk.CurrentEncoder().(interface {
		PutDictionary(arrow.Array) error
		NumEntries() int
	})
	if err := encoder.PutDictionary(entries); err != nil {
		return err
	}
	if encoder.NumEntries() != entries.Len() {
		return fmt.Errorf("a dictionary of %d values was stored with %d", entries.Len(), encoder.NumEntries())
	}

	statistics := chunk.PageStatistics()
	statistics.IncNumValues(int64(len(codes)))
	statistics.IncNulls(int64(len(definitions) - len(codes)))
	if err := statistics.UpdateFromArrow(entries, false); err != nil {
		return err
	}

	levels := chunk.LevelInfo()
	if levels.RepLevel == 0 {
		repetitions = nil
	}
	// Given this buffer, the library finds the nulls from the levels.
	chunk.SetBitsBuffer(memory.NewResizableBuffer(memory.DefaultAllocator))
	defer chunk.SetBitsBuffer(nil)
	codes = spaced(codes, definitions, levels)
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(codes))}
	return chunk.WriteDictIndices(array.NewInt32Data(array.NewData(arrow.PrimitiveTypes.Int32, len(codes), buffers, nil, 0, 0)), definitions, repetitions)
}

// spaced returns codes as the library takes them, with a gap for each NULL but those of the lists around them.
func spaced(codes []int32, definitions []int16, levels file.LevelInfo) []int32 {
	if len(codes) == len(definitions) {
		return codes
	}
	all := make([]int32, 0, len(definitions))
	for _, definition := range definitions {
		if definition == levels.DefLevel {
			all, codes = append(all, codes[0]), codes[1:]
		} else if definition >= levels.RepeatedAncestorDefLevel {
			all = append(all, 0)
		}
	}
	return all
}
