// Package parquetfile writes a table's rows as zstd Parquet, with statistics
// and field ids, and reads them back for merging. Memory is bounded by one row
// group, however large the file.
package parquetfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/expand/column"
)

const (
	// A row group ends at whichever of these it reaches first. The bytes are
	// those of the values, before encoding.
	maxGroupRows  = 120 << 10
	maxGroupBytes = 32 << 20

	pageBytes = 128 << 10
	zstdLevel = 1
)

// recyclers pass the library's buffers on from one file to the next.
var recyclers = sync.Pool{New: func() any { return new(buffer.Recycler) }}

// Writer writes one file.
type Writer struct {
	// GroupRows is how many rows end a row group. A reader that wants few rows is quicker with fewer.
	GroupRows int

	out       sink
	columns   []column.Column
	firstLeaf []int // of each column

	file                  *file.Writer     // made from the first rows, which decide the encodings
	memory                *buffer.Recycler // the file's
	group                 file.BufferedRowGroupWriter
	groupRows, groupBytes int
	shredder              shredder

	// Each has an element for every column, nil if the library does its encoding.
	dictionaries []*dictionary
	inUse        []*dictionary // those that this row group has not outgrown
}

// NewWriter returns a writer of the given columns.
func NewWriter(out io.Writer, columns []column.Column) *Writer {
	w := &Writer{GroupRows: maxGroupRows, out: sink{to: out}, columns: columns, firstLeaf: []int{0}}
	for i, c := range columns {
		w.firstLeaf = append(w.firstLeaf, w.firstLeaf[i]+c.Type.Leaves())
	}
	return w
}

// Size returns the bytes of the row groups that have ended.
func (w *Writer) Size() int64 { return w.out.bytes }

// sink keeps the first error in writing, whose cause the Parquet library does
// not always pass on. It also keeps the library from closing the file.
type sink struct {
	to    io.Writer
	bytes int64
	err   error
}

func (s *sink) Write(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.to.Write(p)
		s.bytes += int64(n)
	}
	return n, s.err
}

// Write adds rows, matching columns by name. Those that rows lacks are NULL.
func (w *Writer) Write(rows arrow.RecordBatch) error {
	err := w.write(rows)
	return cmp.Or(w.out.err, err)
}

func (w *Writer) write(rows arrow.RecordBatch) error {
	arrays := w.match(rows)
	if err := w.open(arrays); err != nil {
		return err
	}
	if w.group == nil {
		if err := w.startGroup(); err != nil {
			return err
		}
	}
	w.groupRows += int(rows.NumRows())
	for i, values := range arrays {
		if err := w.writeColumn(i, values, int(rows.NumRows())); err != nil {
			return fmt.Errorf("write column %q: %w", w.columns[i].Name, err)
		}
	}
	if w.groupRows >= w.GroupRows || w.groupBytes >= maxGroupBytes {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) startGroup() (err error) {
	w.group, err = w.file.AppendBufferedRowGroupChecked()
	w.groupRows, w.groupBytes, w.inUse = 0, 0, slices.Clone(w.dictionaries)
	return err
}

func (w *Writer) writeColumn(i int, values arrow.Array, rows int) error {
	if w.columns[i].Type.Nested() {
		return w.writeNested(i, values, rows)
	}
	d := w.inUse[i]
	if d != nil && d.hasRoom() {
		w.groupBytes += d.add(values, rows)
		return nil
	}
	chunk, err := w.group.Column(w.firstLeaf[i])
	if err != nil {
		return err
	}
	if d != nil {
		if err := d.flush(chunk); err != nil {
			return err
		}
		w.inUse[i] = nil
		chunk.FallbackToPlain()
	}
	err = w.shredder.write(chunk, values, rows)
	w.groupBytes += w.shredder.bytes
	return err
}

func (w *Writer) writeNested(i int, values arrow.Array, rows int) error {
	leaf := w.firstLeaf[i]
	return walker{func(values arrow.Array, slots []slot) error {
		chunk, err := w.group.Column(leaf)
		if leaf++; err == nil {
			err = w.shredder.writeLeaf(chunk, values, slots)
			w.groupBytes += w.shredder.bytes
		}
		return err
	}}.optional(w.columns[i].Type, values, rowSlots(rows), 0)
}

func (w *Writer) endGroup() error {
	group := w.group
	w.group = nil
	for i, d := range w.inUse {
		chunk, err := group.Column(w.firstLeaf[i])
		if err == nil && d != nil {
			err = d.flush(chunk)
		}
		if err != nil {
			return fmt.Errorf("write column %q: %w", w.columns[i].Name, err)
		}
	}
	return group.Close()
}

// match returns the array in rows for each of the file's columns, or nil.
func (w *Writer) match(rows arrow.RecordBatch) []arrow.Array {
	arrays := make([]arrow.Array, len(w.columns))
	for i, c := range w.columns {
		if found := rows.Schema().FieldIndices(c.Name); len(found) > 0 && rows.Column(found[0]).DataType().ID() != arrow.NULL {
			arrays[i] = rows.Column(found[0])
		}
	}
	return arrays
}

func (w *Writer) open(sample []arrow.Array) error {
	if w.file != nil {
		return nil
	}
	root, err := fileSchema(w.columns)
	if err != nil {
		return err
	}
	w.memory = recyclers.Get().(*buffer.Recycler)
	options := []parquet.WriterProperty{
		parquet.WithAllocator(w.memory),
		parquet.WithCreatedBy("penstock"),
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithCompressionLevel(zstdLevel),
		parquet.WithDataPageSize(pageBytes),
		parquet.WithBatchSize(2 * maxGroupRows), // a dictionary's rows must share one page, as they share statistics
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(maxEntryBytes),
	}
	w.dictionaries = make([]*dictionary, len(w.columns))
	for i, values := range sample {
		switch c := w.columns[i]; {
		case c.ID == column.OffsetID || c.ID == column.TimestampID:
			options = append(options, parquet.WithEncodingPath(leafPath(c), parquet.Encodings.DeltaBinaryPacked))
		case repeatsOften(values):
			options = append(options, parquet.WithDictionaryPath(leafPath(c), true))
			w.dictionaries[i] = newDictionary(c.Type.Arrow())
		}
	}
	w.file, err = file.NewParquetWriterWithError(&w.out, root, file.WithWriterProps(parquet.NewWriterProperties(options...)))
	return err
}

// Close finishes the file.
func (w *Writer) Close() error {
	err := w.open(nil)
	if err == nil && w.group != nil {
		err = w.endGroup()
	}
	if err == nil {
		err = w.file.Close()
	}
	if err == nil && w.memory != nil {
		recyclers.Put(w.memory)
		w.memory = nil
	}
	return cmp.Or(w.out.err, err)
}
