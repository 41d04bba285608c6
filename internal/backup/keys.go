package backup

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// A catalog's keys are kept as a gzip stream of keys and values, each behind
// its length as a varint. Versions are left out: they mean nothing to another catalog.

// maxFieldBytes is far more than any key or value.
const maxFieldBytes = 1 << 30

func writeKeys(ctx context.Context, to io.Writer, r catalog.Reader) error {
	const pageEntries = 4096
	zipped, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	var record []byte
	for e, err := range catalog.Walk(ctx, r, catalog.Range{Limit: pageEntries}) {
		if err != nil {
			return err
		}
		record = append(binary.AppendUvarint(record[:0], uint64(len(e.Key))), e.Key...)
		record = append(binary.AppendUvarint(record, uint64(len(e.Value))), e.Value...)
		if _, err := zipped.Write(record); err != nil {
			return err
		}
	}
	return zipped.Close()
}

func readKeys(from io.Reader) iter.Seq2[catalog.Entry, error] {
	return func(yield func(catalog.Entry, error) bool) {
		unzipped, err := gzip.NewReader(from)
		if err != nil {
			yield(catalog.Entry{}, err)
			return
		}
		for r := bufio.NewReader(unzipped); ; {
			if _, err := r.Peek(1); errors.Is(err, io.EOF) {
				return
			}
			var value []byte
			key, err := readField(r)
			if err == nil {
				value, err = readField(r)
			}
			if !yield(catalog.Entry{Key: string(key), Value: value}, err) || err != nil {
				return
			}
		}
	}
}

func readField(r *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if size > maxFieldBytes {
		return nil, fmt.Errorf("%w: a key or value claims %d bytes", codec.ErrDamaged, size)
	}
	field := make([]byte, size)
	_, err = io.ReadFull(r, field)
	return field, err
}
