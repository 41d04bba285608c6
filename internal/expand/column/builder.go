package column

import (
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/batch"
)

// A batch is full at whichever of these it reaches first.
const (
	maxBatchRows  = 2048
	maxBatchBytes = 2 << 20
)

// Message is a record of a topic, as a table sees it.
type Message struct {
	Partition   int32
	Offset      int64
	TimestampMs int64
	Key, Value  []byte         // nil is null
	Headers     []batch.Header // which may name the value's schema
}

// Builder collects rows of some of a table's columns, one batch at a time.
type Builder struct {
	schema  *arrow.Schema
	vectors []*Vector
	byID    map[FieldID]*Vector

	partition, offset, timestamp, key, keyBytes *Vector

	rows, bytes int
}

// NewBuilder returns a builder of the given columns, in that order.
func NewBuilder(columns []Column) *Builder {
	b := &Builder{schema: ArrowSchema(columns), byID: make(map[FieldID]*Vector, len(columns))}
	for _, c := range columns {
		if b.byID[c.ID] == nil {
			b.index(c, NewVector(c.Type))
		}
		b.vectors = append(b.vectors, b.byID[c.ID])
	}
	b.partition, b.offset, b.timestamp = b.byID[PartitionID], b.byID[OffsetID], b.byID[TimestampID]
	b.key, b.keyBytes = b.byID[KeyID], b.byID[KeyBytesID]
	return b
}

func (b *Builder) index(c Column, v *Vector) {
	if b.byID[c.ID] = v; c.Type.Kind == Struct {
		for i, f := range c.Type.Fields {
			b.index(f, v.Field(i))
		}
	}
}

// Vector returns the vector of a column or of a struct's field, or nil if it is not being built.
func (b *Builder) Vector(id FieldID) *Vector { return b.byID[id] }

// StartRow adds a row with what the log knows of m, and returns its index. Its
// other columns are NULL unless the caller pads them to that index and appends.
func (b *Builder) StartRow(m *Message) int {
	row := b.rows
	b.rows++
	b.bytes += len(m.Key) + len(m.Value)
	if b.partition != nil {
		b.partition.AppendInt32(m.Partition)
	}
	if b.offset != nil {
		b.offset.AppendInt64(m.Offset)
	}
	// Kafka's -1 means that there is no timestamp.
	if ms := m.TimestampMs; b.timestamp != nil && ms != -1 && math.MinInt64/1000 < ms && ms < math.MaxInt64/1000 {
		b.timestamp.PadTo(row)
		b.timestamp.AppendInt64(ms * 1000)
	}
	if m.Key != nil && b.key != nil && utf8.Valid(m.Key) {
		b.key.PadTo(row)
		b.key.AppendBytes(m.Key)
	}
	if m.Key != nil && b.keyBytes != nil {
		b.keyBytes.PadTo(row)
		b.keyBytes.AppendBytes(m.Key)
	}
	return row
}

// Charge counts bytes that a row holds beyond those of its message.
func (b *Builder) Charge(bytes int) { b.bytes += bytes }

// Rows returns the number of rows in the batch so far.
func (b *Builder) Rows() int { return b.rows }

// Full reports whether it is time to take the batch.
func (b *Builder) Full() bool { return b.rows >= maxBatchRows || b.bytes >= maxBatchBytes }

// Take returns the rows so far and starts a new batch. They are valid until
// the next row is started.
func (b *Builder) Take() arrow.RecordBatch {
	arrays := make([]arrow.Array, len(b.vectors))
	for i, v := range b.vectors {
		v.PadTo(b.rows)
		arrays[i] = array.MakeFromData(v.arrayData())
	}
	rows := array.NewRecordBatch(b.schema, arrays, int64(b.rows))
	b.Reset()
	return rows
}

// Reset drops the rows so far.
func (b *Builder) Reset() {
	for _, v := range b.vectors {
		v.Truncate(0)
	}
	b.rows, b.bytes = 0, 0
}
