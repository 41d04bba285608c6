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
		body = append(body[:0], 0) // the record's attributes
		body = binary.AppendVarint(body, r.Timestamp-first)
		body = binary.AppendVarint(body, int64(i))
		body = appendField(appendField(body, r.Key), r.Value)
		body = binary.AppendVarint(body, int64(len(r.Headers)))
		for _, h := range r.Headers {
			body = append(binary.AppendVarint(body, int64(len(h.Key))), h.Key...)
			body = appendField(body, h.Value)
		}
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

func appendField(to, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(to, -1)
	}
	return append(binary.AppendVarint(to, int64(len(field))), field...)
}
