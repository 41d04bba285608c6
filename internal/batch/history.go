package batch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
)

// BuildBetween encodes, in a codec, those of the records whose offsets are from
// base up to end. The batch spans all those offsets, and each record keeps its own.
func BuildBetween(base, end Offset, codec Codec, records iter.Seq2[*Record, error]) (Batch, error) {
	if end <= base || end-base > MaxHoleOffsets {
		return nil, fmt.Errorf("%w: it cannot span the offsets from %d to %d", ErrInvalid, base, end)
	}
	hole := Hole(base, int64(end-base))
	built := bytes.NewBuffer(bytes.Clone(hole))
	f := deflaters.Get().(*deflater)
	defer deflaters.Put(f)
	out, err := f.open(codec, built)
	if err != nil {
		return nil, err
	}
	var count uint32
	var body, length []byte
	first, newest := int64(0), int64(NoTimestamp)
	for r, err := range records {
		if err != nil {
			return nil, err
		}
		if r.Offset < base || r.Offset >= end {
			continue
		}
		if count == 0 {
			first = r.Timestamp
		}
		count, newest = count+1, max(newest, r.Timestamp)
		body = appendRecord(body[:0], r, int64(r.Offset-base), r.Timestamp-first)
		length = binary.AppendVarint(length[:0], int64(len(body)))
		if err := cmp.Or(WriteInPieces(out, length), WriteInPieces(out, body)); err != nil {
			return nil, err
		}
	}
	if err := out.Close(); err != nil || count == 0 {
		return hole, err
	}
	b := Batch(built.Bytes())
	be.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
	be.PutUint64(b[atFirstTimestamp:], uint64(first))
	be.PutUint32(b[atCount:], count)
	b.restamp(uint16(codec), newest)
	return b, nil
}

// Holes returns batches of no records that span the offsets from one up to another.
func Holes(from, end Offset) (holes []Batch) {
	for ; from < end; from = holes[len(holes)-1].EndOffset() {
		holes = append(holes, Hole(from, min(int64(end-from), MaxHoleOffsets)))
	}
	return holes
}

// Disown takes from a batch what has meaning only in the cluster that it comes
// from: its producer, its transaction and its leader epoch. Verify it first.
func (b Batch) Disown() {
	b.Place(b.BaseOffset())
	be.PutUint64(b[atProducerID:], uint64(Anonymous.ProducerID))
	be.PutUint16(b[atProducerEpoch:], uint16(Anonymous.Epoch))
	be.PutUint32(b[atBaseSequence:], uint32(Anonymous.Sequence))
	b.restamp(b.attributes()&(codecBits|logAppendTimeBit), b.MaxTimestamp())
}
