package parquetfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// leaf is a column as Parquet has it: one of the table's, or a part of a nested one.
type leaf struct {
	column     int
	path       parquet.ColumnPath
	show       func(values arrow.Array)
	dictionary *dictionary // nil if the library does the encoding

	chunk    file.ColumnChunkWriter // of the row group under way
	encoding bool                   // that group has not outgrown the dictionary
}

func (l *leaf) start(chunk file.ColumnChunkWriter) { l.chunk, l.encoding = chunk, l.dictionary != nil }

// write adds values, whose levels s has just found.
func (l *leaf) write(s *shredder, values arrow.Array) error {
	if l.encoding && l.dictionary.hasRoom() {
		s.bytes += l.dictionary.add(s, values)
		return nil
	}
	if l.encoding {
		if err := l.flush(); err != nil {
			return err
		}
		l.chunk.FallbackToPlain()
	}
	if len(s.present) > 0 {
		l.show(values)
	}
	return s.write(l.chunk, values)
}

// flush writes what the dictionary holds.
func (l *leaf) flush() error {
	if !l.encoding {
		return nil
	}
	l.encoding = false
	entries := l.dictionary.entries.take(l.dictionary.of)
	l.show(entries)
	return l.dictionary.flush(l.chunk, entries)
}
