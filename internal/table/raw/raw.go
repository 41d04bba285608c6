// Package raw lays messages out as the rows of their topic, whatever their format.
package raw

import (
	"iter"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// The positions of a topic's columns.
const (
	Partition = iota
	Offset
	Timestamp
	Key
	Value
	KeyBytes
	ValueBytes
	Headers
)

// Columns describes a topic to Arrow.
var Columns = arrow.NewSchema([]arrow.Field{
	Partition:  {Name: "_partition", Type: arrow.PrimitiveTypes.Int32},
	Offset:     {Name: "_offset", Type: arrow.PrimitiveTypes.Int64},
	Timestamp:  {Name: "_timestamp", Type: arrow.FixedWidthTypes.Timestamp_us, Nullable: true},
	Key:        {Name: "_key", Type: arrow.BinaryTypes.String, Nullable: true},
	Value:      {Name: "_value", Type: arrow.BinaryTypes.String, Nullable: true},
	KeyBytes:   {Name: "_key_bytes", Type: arrow.BinaryTypes.Binary, Nullable: true},
	ValueBytes: {Name: "_value_bytes", Type: arrow.BinaryTypes.Binary, Nullable: true},
	Headers: {Name: "_headers", Type: arrow.ListOf(arrow.StructOf(
		arrow.Field{Name: "key", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary, Nullable: true},
	))},
}, nil)

const (
	// fullBatchBytes ends a batch early, so that large values do not come 2,048 at a time.
	fullBatchBytes = 1 << 20
	// headerBytes is what a header takes in DuckDB besides its key and value.
	headerBytes = 32
)

// Batches yields some columns of the messages, by their positions. A batch is valid until the next.
func Batches(columns []int, messages iter.Seq2[*column.Message, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		rows := newRecordRows(columns)
		for m, err := range messages {
			if err != nil {
				yield(nil, err)
				return
			}
			if rows.add(m); rows.full() && !yield(rows.take(), nil) {
				return
			}
		}
		if rows.rows > 0 {
			yield(rows.take(), nil)
		}
	}
}

// recordRows gathers messages into batches.
type recordRows struct {
	columns []int
	builder *array.RecordBuilder
	taken   arrow.RecordBatch // the last batch, whose memory the next reuses

	rows, bytes int
}

func newRecordRows(columns []int) *recordRows {
	fields := make([]arrow.Field, len(columns))
	for i, position := range columns {
		fields[i] = Columns.Field(position)
	}
	return &recordRows{
		columns: columns,
		builder: array.NewRecordBuilder(new(buffer.Recycler), arrow.NewSchema(fields, nil)),
	}
}

func (r *recordRows) add(record *column.Message) {
	if r.taken != nil {
		r.taken.Release()
		r.taken = nil
	}
	r.rows++
	for i, position := range r.columns {
		switch b := r.builder.Field(i); position {
		case Partition:
			b.(*array.Int32Builder).Append(record.Partition)
		case Offset:
			b.(*array.Int64Builder).Append(record.Offset)
		case Timestamp:
			addTimestamp(b.(*array.TimestampBuilder), record.TimestampMs)
		case Key:
			r.addText(b, record.Key)
		case Value:
			r.addText(b, record.Value)
		case KeyBytes:
			r.addBytes(b.(*array.BinaryBuilder), record.Key)
		case ValueBytes:
			r.addBytes(b.(*array.BinaryBuilder), record.Value)
		case Headers:
			r.addHeaders(b.(*array.ListBuilder), record.Headers)
		}
	}
}

// addTimestamp adds NULL for a record without a time (Kafka's -1), and for one beyond TIMESTAMPTZ.
func addTimestamp(b *array.TimestampBuilder, millis int64) {
	if millis < 0 || millis > math.MaxInt64/1000 {
		b.AppendNull()
		return
	}
	b.Append(arrow.Timestamp(millis * 1000))
}

func (r *recordRows) addText(b array.Builder, text []byte) {
	if !utf8.Valid(text) {
		text = nil
	}
	r.addBytes(b.(*array.StringBuilder).BinaryBuilder, text)
}

func (r *recordRows) addBytes(b *array.BinaryBuilder, data []byte) {
	if data == nil {
		b.AppendNull()
		return
	}
	b.Append(data)
	r.bytes += len(data)
}

func (r *recordRows) addHeaders(list *array.ListBuilder, headers []batch.Header) {
	list.Append(true)
	entry := list.ValueBuilder().(*array.StructBuilder)
	for _, header := range headers {
		entry.Append(true)
		r.addText(entry.FieldBuilder(0), header.Key)
		r.addBytes(entry.FieldBuilder(1).(*array.BinaryBuilder), header.Value)
		r.bytes += headerBytes
	}
}

func (r *recordRows) full() bool { return r.rows == duck.BatchRows || r.bytes >= fullBatchBytes }

// take returns the rows added since the last take. They are valid until the next add.
func (r *recordRows) take() arrow.RecordBatch {
	r.taken, r.rows, r.bytes = r.builder.NewRecordBatch(), 0, 0
	return r.taken
}
