// Package parquetfile writes a table's rows as zstd Parquet, with statistics
// and field ids, and reads them back for merging. Memory is bounded by one row
// group, however large the file.
package parquetfile

import (
	"cmp"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const (
	// A row group ends at whichever of these it reaches first. The bytes are
	// those of the values, before encoding.
	maxGroupRows  = 120 << 10
	maxGroupBytes = 32 << 20

	pageBytes = 256 << 10
	zstdLevel = 1
)

// Writer writes one file.
type Writer struct {
	out     sink
	columns []column.Column

	file                  *file.Writer // made from the first rows, which decide the encodings
	group                 file.BufferedRowGroupWriter
	groupRows, groupBytes int
	shredder              shredder
}

// NewWriter returns a writer of the given columns.
func NewWriter(out io.Writer, columns []column.Column) *Writer {
	return &Writer{out: sink{to: out}, columns: columns}
}

// sink keeps the first error in writing, whose cause the Parquet library does
// not always pass on. It also keeps the library from closing the file.
type sink struct {
	to  io.Writer
	err error
}

func (s *sink) Write(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.to.Write(p)
	}
	return n, s.err
}

// Write adds rows, matching columns by name. Those that rows lacks are NULL,
// and those of an earlier, narrower type are widened.
func (w *Writer) Write(rows arrow.RecordBatch) error {
	err := w.write(rows)
	return cmp.Or(w.out.err, err)
}

func (w *Writer) write(rows arrow.RecordBatch) (err error) {
	arrays := w.match(rows)
	if err := w.open(arrays); err != nil {
		return err
	}
	if w.group == nil || w.groupRows >= maxGroupRows || w.groupBytes >= maxGroupBytes {
		if w.group, err = w.file.AppendBufferedRowGroupChecked(); err != nil {
			return fmt.Errorf("write a row group: %w", err)
		}
		w.groupRows, w.groupBytes = 0, 0
	}
	w.groupRows += int(rows.NumRows())
	for i, values := range arrays {
		chunk, err := w.group.Column(i)
		if err == nil {
			err = w.shredder.write(chunk, values, int(rows.NumRows()))
		}
		if err != nil {
			return fmt.Errorf("write column %q: %w", w.columns[i].Name, err)
		}
		w.groupBytes += w.shredder.bytes
	}
	return nil
}

// match returns the array in rows for each of the file's columns, or nil.
func (w *Writer) match(rows arrow.RecordBatch) []arrow.Array {
	arrays := make([]arrow.Array, len(w.columns))
	for i, c := range w.columns {
		if found := rows.Schema().FieldIndices(c.Name); len(found) > 0 {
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
	options := []parquet.WriterProperty{
		parquet.WithCreatedBy("penstock"),
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithCompressionLevel(zstdLevel),
		parquet.WithDataPageSize(pageBytes),
		parquet.WithBatchSize(maxGroupRows),
		parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryPageSizeLimit(pageBytes),
	}
	for i, values := range sample {
		options = append(options, encodingFor(w.columns[i], values)...)
	}
	w.file, err = file.NewParquetWriterWithError(&w.out, root, file.WithWriterProps(parquet.NewWriterProperties(options...)))
	return err
}

// Close finishes the file.
func (w *Writer) Close() error {
	err := w.open(nil)
	if err == nil {
		err = w.file.Close()
	}
	return cmp.Or(w.out.err, err)
}
