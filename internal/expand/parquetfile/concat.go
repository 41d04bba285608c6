package parquetfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// A file is the magic, its row groups, its metadata, the metadata's length and the magic again.
const (
	magic        = "PAR1"
	trailerBytes = 4 + len(magic)
)

// Concatenate joins one or more files that a Writer made with the same columns.
// It copies their row groups as they are, which costs far less than their rows would.
func Concatenate(ctx context.Context, out io.Writer, paths []string) error {
	if _, err := io.WriteString(out, magic); err != nil {
		return err
	}
	var joined *metadata.FileMetaData
	var copied int64
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		meta, bytes, err := copyGroups(out, path)
		if err == nil {
			shift(meta, copied)
			if copied += bytes; joined == nil {
				joined = meta
			} else {
				err = joined.AppendRowGroups(meta)
			}
		}
		if err != nil {
			return fmt.Errorf("copy row groups from %s: %w", path, err)
		}
	}
	for i, group := range joined.RowGroups {
		group.Ordinal = new(int16(i))
	}
	footer, err := joined.Serialize(ctx)
	if err == nil {
		_, err = out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}

func copyGroups(out io.Writer, path string) (_ *metadata.FileMetaData, bytes int64, _ error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer in.Close()
	reader, err := file.NewParquetReader(in)
	if err != nil {
		return nil, 0, err
	}
	meta := reader.MetaData()
	bytes = meta.GetSourceFileSize() - int64(len(magic)+meta.Size()+trailerBytes)
	_, err = io.CopyN(out, io.NewSectionReader(in, int64(len(magic)), bytes), bytes)
	return meta, bytes, err
}

// shift moves every position in a file's metadata. Zero stands for no position.
func shift(meta *metadata.FileMetaData, by int64) {
	move := func(positions ...*int64) {
		for _, position := range positions {
			if position != nil && *position > 0 {
				*position += by
			}
		}
	}
	for _, group := range meta.RowGroups {
		move(group.FileOffset)
		for _, chunk := range group.Columns {
			move(&chunk.FileOffset, &chunk.MetaData.DataPageOffset, chunk.MetaData.DictionaryPageOffset)
		}
	}
}
