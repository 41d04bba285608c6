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

	codes       []int32 // one for each row so far
	definitions []int16
}

const recentBits = 10

type recentNumber struct {
	bits  int64
	code  int32
	valid bool
}

// dictionaryRowBytes is what a dictionary holds for each row.
const dictionaryRowBytes = 6

// newDictionary returns nil for a type that it does not encode.
func newDictionary(of arrow.DataType) *dictionary {
	switch of.ID() {
	case arrow.STRING, arrow.BINARY, arrow.INT64, arrow.FLOAT64:
		return &dictionary{strings: map[string]int32{}, numbers: map[int64]int32{}, entries: array.NewBuilder(memory.DefaultAllocator, of)}
	}
	return nil
}

func (d *dictionary) hasRoom() bool { return d.entryBytes < maxEntryBytes }

// add encodes values, or that many nulls if it is nil. It returns about how large they are.
func (d *dictionary) add(values arrow.Array, rows int) (bytes int) {
	start := len(d.codes)
	if cap(d.codes) < start+rows { // append's own steps are small, and each copies all
		d.codes, d.definitions = slices.Grow(d.codes, 3*start+rows), slices.Grow(d.definitions, 3*start+rows)
	}
	d.codes, d.definitions = append(d.codes, make([]int32, rows)...), append(d.definitions, make([]int16, rows)...)
	bytes = rows * dictionaryRowBytes
	if values == nil || values.NullN() == rows {
		return bytes
	}
	codes, definitions := d.codes[start:], d.definitions[start:]
	define(definitions, values)
	switch a := values.(type) {
	case *array.String:
		d.addStrings(codes, definitions, a.ValueOffsets(), a.ValueBytes())
		return bytes + len(a.ValueBytes())
	case *array.Binary:
		d.addStrings(codes, definitions, a.ValueOffsets(), a.ValueBytes())
		return bytes + len(a.ValueBytes())
	}
	d.addNumbers(codes, definitions, arrow.GetValues[int64](values.Data(), 1))
	return bytes
}

func (d *dictionary) addStrings(codes []int32, definitions []int16, offsets []int32, data []byte) {
	var last []byte
	code := int32(-1)
	for i, definition := range definitions {
		if definition == levelNull {
			continue
		}
		if value := data[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]]; code < 0 || string(value) != string(last) {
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

func (d *dictionary) addNumbers(codes []int32, definitions []int16, values []int64) {
	for i, definition := range definitions {
		if definition == levelNull {
			continue
		}
		const goldenRatio = 0x9e3779b97f4a7c15
		bits := values[i]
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

// flush writes the rows so far to a chunk that has none yet, and empties the dictionary.
func (d *dictionary) flush(chunk file.ColumnChunkWriter) error {
	entries := d.entries.NewArray()
	codes, definitions := d.codes, d.definitions
	d.codes, d.definitions, d.entryBytes = codes[:0], definitions[:0], 0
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

	var present int
	for _, definition := range definitions {
		present += int(definition)
	}
	statistics := chunk.PageStatistics()
	statistics.IncNumValues(int64(present))
	statistics.IncNulls(int64(len(definitions) - present))
	if err := statistics.UpdateFromArrow(entries, false); err != nil {
		return err
	}

	// Given this buffer, the library finds the nulls from the levels.
	chunk.SetBitsBuffer(memory.NewResizableBuffer(memory.DefaultAllocator))
	defer chunk.SetBitsBuffer(nil)
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(codes))}
	return chunk.WriteDictIndices(array.NewInt32Data(array.NewData(arrow.PrimitiveTypes.Int32, len(codes), buffers, nil, 0, 0)), definitions, nil)
}
