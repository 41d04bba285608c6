package query

import (
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/duck"
)

// The positions of a topic's columns.
const (
	partitionColumn = iota
	offsetColumn
	timestampColumn
	keyColumn
	valueColumn
	keyBytesColumn
	valueBytesColumn
	headersColumn
)

var topicColumns = arrow.NewSchema([]arrow.Field{
	partitionColumn:  {Name: "_partition", Type: arrow.PrimitiveTypes.Int32},
	offsetColumn:     {Name: "_offset", Type: arrow.PrimitiveTypes.Int64},
	timestampColumn:  {Name: "_timestamp", Type: arrow.FixedWidthTypes.Timestamp_us, Nullable: true},
	keyColumn:        {Name: "_key", Type: arrow.BinaryTypes.String, Nullable: true},
	valueColumn:      {Name: "_value", Type: arrow.BinaryTypes.String, Nullable: true},
	keyBytesColumn:   {Name: "_key_bytes", Type: arrow.BinaryTypes.Binary, Nullable: true},
	valueBytesColumn: {Name: "_value_bytes", Type: arrow.BinaryTypes.Binary, Nullable: true},
	headersColumn: {Name: "_headers", Type: arrow.ListOf(arrow.StructOf(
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

// recordRows gathers some columns of one partition's records into batches.
type recordRows struct {
	partition int32
	columns   []int
	builder   *array.RecordBuilder
	taken     arrow.RecordBatch // the last batch, whose memory the next reuses

	rows, bytes int
}

func newRecordRows(partition int32, columns []int) *recordRows {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = topicColumns.Field(column)
	}
	return &recordRows{
		partition: partition,
		columns:   columns,
		builder:   array.NewRecordBuilder(new(recycler), arrow.NewSchema(fields, nil)),
	}
}

func (r *recordRows) add(record *batch.Record) {
	if r.taken != nil {
		r.taken.Release()
		r.taken = nil
	}
	r.rows++
	for i, column := range r.columns {
		switch b := r.builder.Field(i); column {
		case partitionColumn:
			b.(*array.Int32Builder).Append(r.partition)
		case offsetColumn:
			b.(*array.Int64Builder).Append(int64(record.Offset))
		case timestampColumn:
			addTimestamp(b.(*array.TimestampBuilder), record.Timestamp)
		case keyColumn:
			r.addText(b, record.Key)
		case valueColumn:
			r.addText(b, record.Value)
		case keyBytesColumn:
			r.addBytes(b.(*array.BinaryBuilder), record.Key)
		case valueBytesColumn:
			r.addBytes(b.(*array.BinaryBuilder), record.Value)
		case headersColumn:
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
