package httpapi

import (
	"bufio"
	"io"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/penstock-io/penstock/internal/query"
)

// groupBytes bounds the values in a row group of Parquet, which is gathered in memory.
const groupBytes = 32 << 20

type batchWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

func beginArrow(schema *arrow.Schema, to io.Writer) (batchWriter, error) {
	return ipc.NewWriter(to, ipc.WithSchema(schema)), nil
}

func beginParquet(schema *arrow.Schema, to io.Writer) (batchWriter, error) {
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd), parquet.WithCompressionLevel(1))
	file, err := pqarrow.NewFileWriter(schema, to, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "Parquet cannot hold one of the columns, such as an INTERVAL or a UNION; cast it, or use format=arrow: %v", err)
	}
	return &parquetWriter{FileWriter: file}, nil
}

type parquetWriter struct {
	*pqarrow.FileWriter
	bytes uint64 // in this row group
}

func (w *parquetWriter) Write(rows arrow.RecordBatch) error {
	if w.bytes >= groupBytes {
		w.bytes = 0
		if err := w.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	for _, column := range rows.Columns() {
		w.bytes += column.Data().SizeInBytes()
	}
	return w.WriteBuffered(rows)
}

// sendBatches is sendRows for a columnar format.
func sendBatches(out *stream, format format, result *query.Result) error {
	schema, err := result.ArrowSchema()
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, sendBytes)
	file, err := format.columnar(schema, buffered)
	if err != nil {
		return err
	}
	for rows := range result.Arrow() {
		err := file.Write(rows)
		if rows.Release(); err != nil {
			return err
		}
	}
	if err := result.Err(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}
