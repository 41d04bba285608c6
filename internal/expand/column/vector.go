package column

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Vector collects the values of one column. Callers use the Append method
// that suits its type. Its memory is reused from batch to batch.
type Vector struct {
	typ   arrow.DataType
	width int // bytes for each value in data; zero where offsets are used

	valid    []byte // 1 or 0 for each value
	nulls    int
	data     []byte
	offsets  []int32
	elements *Vector   // of a list, or the entries of a map
	fields   []*Vector // of a struct; they may be shorter than it

	validBits, dataBits []byte
}

// NewVector returns an empty vector.
func NewVector(t Type) *Vector {
	v := &Vector{typ: t.Arrow(), offsets: []int32{0}}
	switch typ := v.typ.(type) {
	case *arrow.StructType:
		for _, f := range t.Fields {
			v.fields = append(v.fields, NewVector(f.Type))
		}
	case *arrow.MapType:
		v.elements = NewVector(StructOf(t.Fields...))
		v.elements.typ = typ.Elem()
	case *arrow.ListType:
		v.elements = NewVector(t.Element())
	case arrow.FixedWidthDataType:
		v.width = (typ.BitWidth() + 7) / 8
	}
	return v
}

// Len returns the number of values, nulls included.
func (v *Vector) Len() int { return len(v.valid) }

// PadTo appends nulls until there are length values. Padding only when a value
// arrives keeps the cost of a row apart from the width of its table.
func (v *Vector) PadTo(length int) {
	if length > len(v.valid) {
		v.appendNulls(length - len(v.valid))
	}
}

func (v *Vector) appendNulls(count int) {
	v.nulls += count
	v.valid = append(v.valid, make([]byte, count)...)
	if v.width > 0 || v.fields != nil {
		v.data = append(v.data, make([]byte, count*v.width)...)
		return
	}
	end := v.offsets[len(v.offsets)-1]
	for range count {
		v.offsets = append(v.offsets, end)
	}
}

// AppendBool appends to a Boolean vector.
func (v *Vector) AppendBool(value bool) {
	var bit byte
	if value {
		bit = 1
	}
	v.valid = append(v.valid, 1)
	v.data = append(v.data, bit)
}

// AppendInt32 appends to a vector stored as Integer, or days to a Date one.
func (v *Vector) AppendInt32(value int32) {
	v.valid = append(v.valid, 1)
	v.data = binary.LittleEndian.AppendUint32(v.data, uint32(value))
}

// AppendInt64 appends to a BigInt vector, or to one of times in its unit.
func (v *Vector) AppendInt64(value int64) {
	v.valid = append(v.valid, 1)
	v.data = binary.LittleEndian.AppendUint64(v.data, uint64(value))
}

// AppendFloat appends to a Float vector.
func (v *Vector) AppendFloat(value float32) { v.AppendInt32(int32(math.Float32bits(value))) }

// AppendUUID appends to a UUID vector.
func (v *Vector) AppendUUID(value [uuidBytes]byte) {
	v.valid = append(v.valid, 1)
	v.data = append(v.data, value[:]...)
}

// AppendDouble appends to a Double vector.
func (v *Vector) AppendDouble(value float64) { v.AppendInt64(int64(math.Float64bits(value))) }

// AppendDecimal appends an unscaled value to a vector stored as Decimal.
func (v *Vector) AppendDecimal(value decimal128.Num) {
	v.AppendInt64(int64(value.LowBits()))
	v.data = binary.LittleEndian.AppendUint64(v.data, uint64(value.HighBits()))
}

// AppendBytes appends a copy of value to a Varchar, Blob or JSON vector.
func (v *Vector) AppendBytes(value []byte) {
	v.valid = append(v.valid, 1)
	v.data = append(v.data, value...)
	v.offsets = append(v.offsets, int32(len(v.data)))
}

// AppendStruct appends a struct whose fields are NULL, unless the caller pads
// them to its index and appends.
func (v *Vector) AppendStruct() { v.valid = append(v.valid, 1) }

// Field returns the vector of one of a struct's fields.
func (v *Vector) Field(i int) *Vector { return v.fields[i] }

// Elements returns the vector that takes the elements of the next list. Those
// of a map are structs of a key and a value.
func (v *Vector) Elements() *Vector { return v.elements }

// AppendList appends the list of the elements added since the last one.
func (v *Vector) AppendList() {
	v.valid = append(v.valid, 1)
	v.offsets = append(v.offsets, int32(v.elements.Len()))
}

// AbandonList drops the elements added since the last list.
func (v *Vector) AbandonList() { v.elements.Truncate(int(v.offsets[len(v.offsets)-1])) }

// Truncate drops the values from length on, and any part of one begun.
func (v *Vector) Truncate(length int) {
	length = min(length, v.Len())
	for _, f := range v.fields {
		f.Truncate(length)
	}
	if length == 0 {
		v.nulls = 0
	} else {
		for _, valid := range v.valid[length:] {
			v.nulls -= int(1 - valid)
		}
	}
	v.valid = v.valid[:length]
	if v.width > 0 || v.fields != nil {
		v.data = v.data[:length*v.width]
		return
	}
	v.offsets = v.offsets[:length+1]
	if end := int(v.offsets[length]); v.elements != nil {
		v.elements.Truncate(end)
	} else {
		v.data = v.data[:end]
	}
}

// arrayData shares the vector's memory with Arrow.
func (v *Vector) arrayData() arrow.ArrayData {
	buffers := []*memory.Buffer{nil}
	if v.nulls > 0 {
		v.validBits = packBits(v.validBits[:0], v.valid)
		buffers[0] = memory.NewBufferBytes(v.validBits)
	}
	if v.width == 0 && v.fields == nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(v.offsets)))
	}
	var children []arrow.ArrayData
	switch {
	case v.fields != nil:
		for _, f := range v.fields {
			f.PadTo(v.Len())
			children = append(children, f.arrayData())
		}
	case v.elements != nil:
		children = append(children, v.elements.arrayData())
	case v.typ.ID() == arrow.BOOL:
		v.dataBits = packBits(v.dataBits[:0], v.data)
		buffers = append(buffers, memory.NewBufferBytes(v.dataBits))
	default:
		buffers = append(buffers, memory.NewBufferBytes(v.data))
	}
	return array.NewData(v.typ, v.Len(), buffers, children, v.nulls, 0)
}

// packBits appends flags, each 0 or 1, as a bitmap.
func packBits(bitmap, flags []byte) []byte {
	// The product gathers the low bit of each byte in its top byte.
	const gather = 0x0102040810204080
	for ; len(flags) >= 8; flags = flags[8:] {
		bitmap = append(bitmap, byte(binary.LittleEndian.Uint64(flags)*gather>>56))
	}
	var last byte
	for i, flag := range flags {
		last |= flag << i
	}
	return append(bitmap, last)
}
