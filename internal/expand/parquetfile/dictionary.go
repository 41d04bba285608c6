package parquetfile

import (
	"fmt"
	"slices"
	"sync"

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
	of      arrow.DataType
	entries codebook // doubles go by their bits

	codes                    []int32 // one for each value so far that is not null
	definitions, repetitions []int16
}

// dictionaries holds empty ones, for the sake of their memory.
var dictionaries = sync.Pool{New: func() any { return &dictionary{entries: newCodebook()} }}

// newDictionary is for the types that repeatsOften looks at.
func newDictionary(of arrow.DataType) *dictionary {
	d := dictionaries.Get().(*dictionary)
	d.of = of
	return d
}

func (d *dictionary) hasRoom() bool { return d.entries.bytes() < maxEntryBytes }

// add encodes the values whose levels s has. It returns how many bytes they take beyond what s has counted.
func (d *dictionary) add(s *shredder, values arrow.Array) (bytes int) {
	d.definitions = append(grown(d.definitions, len(s.definitions)), s.definitions...)
	d.repetitions = append(grown(d.repetitions, len(s.repetitions)), s.repetitions...)
	if len(s.present) == 0 {
		return 2 * len(s.definitions)
	}
	start := len(d.codes)
	d.codes = grown(d.codes, len(s.present))[:start+len(s.present)]
	if !arrow.IsBinaryLike(d.of.ID()) {
		d.entries.encodeNumbers(d.codes[start:], s.present, arrow.GetValues[uint64](values.Data(), 1))
		return 0
	}
	offsets, data := stringsOf(values)
	d.entries.encodeStrings(d.codes[start:], s.present, offsets, data)
	return int(offsets[len(offsets)-1] - offsets[0])
}

// grown makes room for more in large steps, since append's own are small, and each copies all.
func grown[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return slices.Grow(s, 3*len(s)+more)
}

// flush writes the rows so far, and the entries taken from the dictionary, to a chunk that has none yet.
func (d *dictionary) flush(chunk file.ColumnChunkWriter, entries arrow.Array) error {
	codes, definitions, repetitions := d.codes, d.definitions, d.repetitions
	d.codes, d.definitions, d.repetitions = codes[:0], definitions[:0], repetitions[:0]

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
