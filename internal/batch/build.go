package batch

import (
	"encoding/binary"
	"hash/crc32"
)

// Build encodes at least one record as an uncompressed batch. The records'
// offsets are ignored.
func Build(origin Origin, records ...Record) Batch {
	b := make(Batch, HeaderBytes)
	first, newest := records[0].Timestamp, records[0].Timestamp
	var body []byte
	for i, r := range records {
		newest = max(newest, r.Timestamp)
		body = appendRecord(body[:0], &r, int64(i), r.Timestamp-first)
		b = appendField(b, body)
	}
	b.Place(0)
	b[atMagic] = magic
	be.PutUint32(b[atLength:], uint32(len(b)-atLeaderEpoch))
	be.PutUint32(b[atLastOffsetDelta:], uint32(len(records)-1))
	be.PutUint64(b[atFirstTimestamp:], uint64(first))
	be.PutUint64(b[atMaxTimestamp:], uint64(newest))
	b.setOrigin(origin)
	be.PutUint32(b[atCount:], uint32(len(records)))
	b.seal()
	return b
}

// AppendHeaderFrom appends the header that the batch's records would have if they came from another origin.
func (b Batch) AppendHeaderFrom(to []byte, origin Origin) []byte {
	to = append(to, b[:HeaderBytes]...)
	header := Batch(to[len(to)-HeaderBytes:])
	header.setOrigin(origin)
	be.PutUint32(header[atChecksum:], crc32.Update(header.sum(), castagnoli, b[HeaderBytes:]))
	return to
}

func (b Batch) setOrigin(origin Origin) {
	be.PutUint64(b[atProducerID:], uint64(origin.ProducerID))
	be.PutUint16(b[atProducerEpoch:], uint16(origin.Epoch))
	be.PutUint32(b[atBaseSequence:], uint32(origin.Sequence))
}

// appendRecord encodes all of a record but its length.
func appendRecord(to []byte, r *Record, offsetDelta, timestampDelta int64) []byte {
	to = append(to, 0) // the record's attributes
	to = binary.AppendVarint(to, timestampDelta)
	to = binary.AppendVarint(to, offsetDelta)
	to = appendField(appendField(to, r.Key), r.Value)
	to = binary.AppendVarint(to, int64(len(r.Headers)))
	for _, h := range r.Headers {
		to = append(binary.AppendVarint(to, int64(len(h.Key))), h.Key...)
		to = appendField(to, h.Value)
	}
	return to
}

func appendField(to, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(to, -1)
	}
	return append(binary.AppendVarint(to, int64(len(field))), field...)
}
