package batch

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-io/penstock/internal/buffer"
)

// PieceBytes is how much of a large batch is copied at a time,
// so that other goroutines get their turns.
const PieceBytes = 4 << 20

// Rebuild returns, in the memory of into, the batch in a codec and with only
// the records that keep accepts, or all for nil. They keep their offsets, and
// the batch its span and its origin. A result over maxBytes is ErrTooLarge.
func (b Batch) Rebuild(into *buffer.Growing, codec Codec, maxBytes int, keep func(*Record) bool) (Batch, error) {
	into.Bytes = append(into.Bytes[:0], b[:HeaderBytes]...)
	f := deflaters.Get().(*deflater)
	defer deflaters.Put(f)
	out, err := f.open(codec, bounded{into, maxBytes})
	if err != nil {
		return nil, err
	}
	r := openReader(b, MaxInflatedBytes)
	defer r.close()
	var length [binary.MaxVarintLen32]byte
	count, newest := uint32(0), int64(NoTimestamp)
	for r.next() && err == nil {
		if b.place(&r.record); keep == nil || keep(&r.record) {
			count, newest = count+1, max(newest, r.record.Timestamp)
			if _, err = out.Write(binary.AppendVarint(length[:0], int64(len(r.raw)))); err == nil {
				err = WriteInPieces(out, r.raw)
			}
		}
	}
	for _, err := range []error{r.err, err, out.Close()} {
		if err != nil {
			return nil, err
		}
	}
	rebuilt := Batch(into.Bytes)
	be.PutUint32(rebuilt[atLength:], uint32(len(rebuilt)-atLeaderEpoch))
	be.PutUint32(rebuilt[atCount:], count)
	rebuilt.restamp(b.attributes()&^codecBits|uint16(codec), newest)
	return rebuilt, nil
}

// WriteInPieces writes data, which may be very large.
func WriteInPieces(to io.Writer, data []byte) error {
	for piece := range slices.Chunk(data, PieceBytes) {
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

type bounded struct {
	*buffer.Growing
	maxBytes int
}

func (w bounded) Write(p []byte) (int, error) {
	if len(w.Bytes)+len(p) > w.maxBytes {
		return 0, fmt.Errorf("%w: in the topic's compression.type it has over %d bytes, its max.message.bytes", ErrTooLarge, w.maxBytes)
	}
	return w.Growing.Write(p)
}
