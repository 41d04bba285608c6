package order

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Ref is a row of one of several batches, or an element of one of several arrays.
type Ref struct{ Source, Row int32 }

// Gather returns a new batch of the rows at refs. The batches have the same
// columns, though any may be of the null type in some of them.
func Gather(batches []arrow.RecordBatch, refs []Ref) arrow.RecordBatch {
	return GatherEach(batches, func(int) []Ref { return refs })
}

// GatherEach is Gather with refs of its own, as many as the others, for each column.
func GatherEach(batches []arrow.RecordBatch, refsOf func(column int) []Ref) arrow.RecordBatch {
	fields := batches[0].Schema().Fields()
	columns, sources := make([]arrow.Array, len(fields)), make([]arrow.Array, len(batches))
	for c := range columns {
		for i, b := range batches {
			sources[i] = b.Column(c)
		}
		columns[c] = array.MakeFromData(gather(sources, refsOf(c)))
		fields[c].Type = columns[c].DataType()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

// gather makes a plain list of every kind of list, as reading a file may too.
func gather(sources []arrow.Array, refs []Ref) arrow.ArrayData {
	typed := slices.IndexFunc(sources, hasType)
	if typed < 0 {
		return array.NewNull(len(refs)).Data()
	}
	valid, nulls := gatherValidity(sources, refs)
	of, buffers, children := sources[typed].DataType(), [][]byte{valid}, []arrow.ArrayData(nil)
	switch first := sources[typed].(type) {
	case *array.Boolean:
		buffers = append(buffers, gatherBools(sources, refs))
	case *array.String, *array.Binary:
		offsets, data := gatherStrings(sources, refs)
		buffers = append(buffers, arrow.GetBytes(offsets), data)
	case array.ListLike:
		offsets, elements := gatherLists(sources, refs)
		of, buffers, children = arrow.ListOf(elements.DataType()), append(buffers, arrow.GetBytes(offsets)), append(children, elements)
	case *array.Struct:
		fields := first.DataType().(*arrow.StructType).Fields()
		for i := range fields {
			children = append(children, gather(inner(sources, func(s *array.Struct) arrow.Array { return s.Field(i) }), refs))
			fields[i].Type = children[i].DataType()
		}
		of = arrow.StructOf(fields...)
	default:
		buffers = append(buffers, gatherFixed(sources, refs, of.(arrow.FixedWidthDataType).Bytes()))
	}
	return array.NewData(of, len(refs), wrap(buffers), children, nulls, 0)
}

func hasType(a arrow.Array) bool { return a.DataType().ID() != arrow.NULL }

func wrap(buffers [][]byte) []*memory.Buffer {
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, b := range buffers {
		if b != nil {
			wrapped[i] = memory.NewBufferBytes(b)
		}
	}
	return wrapped
}

// inner returns a child of each source. One of the null type stands for its own.
func inner[T arrow.Array](sources []arrow.Array, child func(T) arrow.Array) []arrow.Array {
	children := slices.Clone(sources)
	for i, s := range sources {
		if parent, ok := s.(T); ok {
			children[i] = child(parent)
		}
	}
	return children
}

func newBitmap(bits int) []byte { return make([]byte, bitutil.BytesForBits(int64(bits))) }

func gatherValidity(sources []arrow.Array, refs []Ref) (valid []byte, nulls int) {
	if !slices.ContainsFunc(sources, func(a arrow.Array) bool { return a.NullN() > 0 }) {
		return nil, 0
	}
	counts := make([]int, len(sources)) // of values
	for i, s := range sources {
		counts[i] = s.Len() - s.NullN()
	}
	valid = newBitmap(len(refs))
	for i, r := range refs {
		if counts[r.Source] > 0 && sources[r.Source].IsValid(int(r.Row)) {
			bitutil.SetBit(valid, i)
		} else {
			nulls++
		}
	}
	return valid, nulls
}

func gatherBools(sources []arrow.Array, refs []Ref) []byte {
	bits := newBitmap(len(refs))
	for i, r := range refs {
		if bools, ok := sources[r.Source].(*array.Boolean); ok && bools.Value(int(r.Row)) {
			bitutil.SetBit(bits, i)
		}
	}
	return bits
}

func gatherFixed(sources []arrow.Array, refs []Ref, width int) []byte {
	values := make([][]byte, len(sources))
	for i, s := range sources {
		if s.NullN() < s.Len() {
			values[i] = s.Data().Buffers()[1].Bytes()[s.Data().Offset()*width:]
		}
	}
	data := make([]byte, len(refs)*width)
	for i, r := range refs {
		switch from := values[r.Source]; {
		case from == nil:
		case width == 8:
			*(*[8]byte)(data[i*8:]) = [8]byte(from[int(r.Row)*8:])
		default:
			copy(data[i*width:(i+1)*width], from[int(r.Row)*width:])
		}
	}
	return data
}

func gatherStrings(sources []arrow.Array, refs []Ref) (offsets []int32, data []byte) {
	starts, values := make([][]int32, len(sources)), make([][]byte, len(sources))
	for i, s := range sources {
		if s.NullN() < s.Len() && s.Data().Buffers()[2] != nil {
			starts[i], values[i] = arrow.GetOffsets[int32](s.Data(), 1), s.Data().Buffers()[2].Bytes()
		}
	}
	offsets = make([]int32, len(refs)+1)
	for i, r := range refs {
		if offsets[i+1] = offsets[i]; starts[r.Source] != nil {
			offsets[i+1] += starts[r.Source][r.Row+1] - starts[r.Source][r.Row]
		}
	}
	data = make([]byte, offsets[len(refs)])
	for i, r := range refs {
		if to := data[offsets[i]:offsets[i+1]]; len(to) > 0 {
			copy(to, values[r.Source][starts[r.Source][r.Row]:])
		}
	}
	return offsets, data
}

func gatherLists(sources []arrow.Array, refs []Ref) (offsets []int32, _ arrow.ArrayData) {
	offsets = make([]int32, 1, len(refs)+1)
	var elements []Ref
	for _, r := range refs {
		if list, ok := sources[r.Source].(array.ListLike); ok && list.IsValid(int(r.Row)) {
			for at, end := list.ValueOffsets(int(r.Row)); at < end; at++ {
				elements = append(elements, Ref{r.Source, int32(at)})
			}
		}
		offsets = append(offsets, int32(len(elements)))
	}
	return offsets, gather(inner(sources, array.ListLike.ListValues), elements)
}

// Clone returns a batch that shares no memory with b, and how much it has. A
// column without values takes the null type, and no memory.
func Clone(b arrow.RecordBatch) (_ arrow.RecordBatch, size int64) {
	fields, columns := b.Schema().Fields(), make([]arrow.Array, b.NumCols())
	for i, c := range b.Columns() {
		if c.NullN() == c.Len() {
			fields[i].Type, columns[i] = arrow.Null, array.NewNull(c.Len())
		} else {
			columns[i] = array.MakeFromData(clone(c.Data(), &size))
		}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, b.NumRows()), size
}

func clone(data arrow.ArrayData, size *int64) arrow.ArrayData {
	buffers := make([][]byte, len(data.Buffers()))
	for i, b := range data.Buffers() {
		if b != nil {
			buffers[i] = bytes.Clone(b.Bytes())
			*size += int64(b.Len())
		}
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = clone(child, size)
	}
	return array.NewData(data.DataType(), data.Len(), wrap(buffers), children, data.NullN(), data.Offset())
}
