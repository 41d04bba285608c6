// Package parquetfile writes a table's rows as zstd Parquet, with statistics
// and field ids, and reads them back for merging. Memory is bounded by one row
// group, however large the file.
package parquetfile

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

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
	// Show, if set, is called with arrays that between them have every value of a column that is not nested. Repeats may be left out.
	Show func(column int, values arrow.Array)

	out     sink
	columns []column.Column
	leaves  []leaf

	file                  *file.Writer     // made from the first rows, which decide the encodings
	memory                *buffer.Recycler // the file's
	group                 file.BufferedRowGroupWriter
	groupRows, groupBytes int
	shredder              shredder
	walker                walker
}

// NewWriter returns a writer of the given columns.
func NewWriter(out io.Writer, columns []column.Column) *Writer {
	return &Writer{GroupRows: maxGroupRows, out: sink{to: out}, columns: columns}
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
	arrays, count := w.match(rows), int(rows.NumRows())
	if err := w.open(arrays, count); err != nil {
		return err
	}
	if w.group == nil {
		if err := w.startGroup(); err != nil {
			return err
		}
	}
	err := w.shred(arrays, count, func(l *leaf, values arrow.Array) error {
		err := l.write(&w.shredder, values)
		w.groupBytes += w.shredder.bytes
		return w.blame(l, err)
	})
	if w.groupRows += count; err == nil && (w.groupRows >= w.GroupRows || w.groupBytes >= maxGroupBytes) {
		return w.endGroup()
	}
	return err
}

// shred visits each leaf in turn, with its values, once the shredder has their levels.
func (w *Writer) shred(arrays []arrow.Array, rows int, visit func(l *leaf, values arrow.Array) error) (err error) {
	next := 0
	visitNext := func(values arrow.Array) error {
		next++
		return visit(&w.leaves[next-1], values)
	}
	w.walker.leaf = func(values arrow.Array, slots []slot) error {
		w.shredder.levelSlots(slots)
		return visitNext(values)
	}
	for i, values := range arrays {
		if t := w.columns[i].Type; t.Nested() {
			err = w.walker.walk(t, values, rows)
		} else {
			w.shredder.levelRows(values, rows)
			err = visitNext(values)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) blame(l *leaf, err error) error {
	if err != nil {
		return fmt.Errorf("write column %q: %w", w.columns[l.column].Name, err)
	}
	return nil
}

func (w *Writer) startGroup() (err error) {
	w.groupRows, w.groupBytes = 0, 0
	if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
		return err
	}
	for i := range w.leaves {
		chunk, err := w.group.Column(i)
		if err != nil {
			return w.blame(&w.leaves[i], err)
		}
		w.leaves[i].start(chunk)
	}
	return nil
}

func (w *Writer) endGroup() error {
	group := w.group
	w.group = nil
	for i := range w.leaves {
		if err := w.leaves[i].flush(); err != nil {
			return w.blame(&w.leaves[i], err)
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

func (w *Writer) open(sample []arrow.Array, rows int) error {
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
		parquet.WithBatchSize(math.MaxInt32), // a dictionary's rows must share one page, as they share statistics
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(maxEntryBytes),
	}
	w.findLeaves(schema.NewSchema(root))
	_ = w.shred(sample, rows, func(l *leaf, values arrow.Array) error { // which never fails
		if id := w.columns[l.column].ID; id == column.OffsetID || id == column.TimestampID {
			options = append(options, parquet.WithEncodingPath(l.path, parquet.Encodings.DeltaBinaryPacked))
		} else if repeatsOften(values, w.GroupRows) {
			options, l.dictionary = append(options, parquet.WithDictionaryPath(l.path, true)), newDictionary(values.DataType())
		}
		return nil
	})
	w.file, err = file.NewParquetWriterWithError(&w.out, root, file.WithWriterProps(parquet.NewWriterProperties(options...)))
	return err
}

func (w *Writer) findLeaves(described *schema.Schema) {
	for i, c := range w.columns {
		show := func(arrow.Array) {}
		if w.Show != nil && !c.Type.Nested() {
			show = func(values arrow.Array) { w.Show(i, values) }
		}
		for range c.Type.Leaves() {
			w.leaves = append(w.leaves, leaf{column: i, path: described.Column(len(w.leaves)).ColumnPath(), show: show})
		}
	}
}

// Close finishes the file.
func (w *Writer) Close() error {
	err := w.open(nil, 0)
	if err == nil && w.group != nil {
		err = w.endGroup()
	}
	if err == nil {
		err = w.file.Close()
	}
	if err == nil && w.memory != nil {
		recyclers.Put(w.memory)
		for _, l := range w.leaves {
			if l.dictionary != nil && !l.encoding { // or else a failure has left rows in it
				dictionaries.Put(l.dictionary)
			}
		}
		w.memory, w.leaves = nil, nil
	}
	return cmp.Or(w.out.err, err)
}
