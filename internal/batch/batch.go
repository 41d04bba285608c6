// Package batch reads, checks and builds Kafka record batches (message
// format 2) in place, without copying them.
//
// A batch is a 61-byte header and its records, which may be compressed. The
// checksum covers everything from the attributes on, so the base offset and
// the leader epoch before it can be filled in without touching the rest.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Offset is a record's position in its partition.
type Offset int64

// NoTimestamp is the timestamp of a record that has none.
const NoTimestamp = -1

// Where the header's fields lie.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atChecksum        = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atFirstTimestamp  = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atCount           = 57

	// HeaderBytes is the size of a batch with no records.
	HeaderBytes = 61
)

// The attributes' bits.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

const magic = 2

var (
	// ErrCorrupt means that the bytes are not a whole batch with a right checksum.
	ErrCorrupt = errors.New("corrupt record batch")
	// ErrInvalid means that a batch arrived intact but breaks the format's rules.
	ErrInvalid = errors.New("invalid record batch")
	// ErrTooLarge means that a batch, or what it inflates to, is over a limit.
	ErrTooLarge = errors.New("record batch too large")
	// ErrTimestamp means that a record's timestamp is outside the allowed range.
	ErrTimestamp = errors.New("record timestamp out of range")
)

var be = binary.BigEndian

// Batch is the bytes of exactly one batch.
type Batch []byte

// Cut returns the first batch in data and what follows it. It checks only the framing.
func Cut(data []byte) (first Batch, rest []byte, err error) {
	if len(data) > atMagic && data[atMagic] != magic {
		return nil, nil, fmt.Errorf("%w: it has message format %d, and only format 2 (Kafka 0.11 and later) is served", ErrInvalid, data[atMagic])
	}
	if len(data) < HeaderBytes {
		return nil, nil, fmt.Errorf("%w: %d bytes are too few for a header", ErrCorrupt, len(data))
	}
	size := atLeaderEpoch + int64(be.Uint32(data[atLength:]))
	if size < HeaderBytes || size > int64(len(data)) {
		return nil, nil, fmt.Errorf("%w: it claims %d bytes and has %d", ErrCorrupt, size, len(data))
	}
	return Batch(data[:size]), data[size:], nil
}

// BaseOffset returns the first record's offset.
func (b Batch) BaseOffset() Offset { return Offset(be.Uint64(b[atBaseOffset:])) }

// Span returns how many offsets the batch takes.
func (b Batch) Span() int64 { return int64(int32(be.Uint32(b[atLastOffsetDelta:]))) + 1 }

// EndOffset returns the offset after the batch.
func (b Batch) EndOffset() Offset { return b.BaseOffset() + Offset(b.Span()) }

// Count returns how many records the batch says it has.
func (b Batch) Count() int32 { return int32(be.Uint32(b[atCount:])) }

// Checksum returns the checksum that the batch carries.
func (b Batch) Checksum() uint32 { return be.Uint32(b[atChecksum:]) }

// MaxTimestamp returns the largest timestamp, in milliseconds.
func (b Batch) MaxTimestamp() int64 { return int64(be.Uint64(b[atMaxTimestamp:])) }

// Codec returns how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.attributes() & codecBits) }

// LogAppendTime reports whether MaxTimestamp stands for every record's timestamp.
func (b Batch) LogAppendTime() bool { return b.attributes()&logAppendTimeBit != 0 }

// Transactional reports whether the batch belongs to a transaction.
func (b Batch) Transactional() bool { return b.attributes()&transactionalBit != 0 }

// Control reports whether the batch is a marker that only brokers may write.
func (b Batch) Control() bool { return b.attributes()&controlBit != 0 }

func (b Batch) attributes() uint16 { return be.Uint16(b[atAttributes:]) }

func (b Batch) firstTimestamp() int64 { return int64(be.Uint64(b[atFirstTimestamp:])) }

// Origin says who sent a batch, for recognising it when it is sent again.
type Origin struct {
	ProducerID int64 // negative without idempotence
	Epoch      int16
	Sequence   int32 // the first record's
}

// Anonymous is the origin of a batch sent without idempotence.
var Anonymous = Origin{ProducerID: -1, Epoch: -1, Sequence: -1}

// Idempotent reports whether the origin names a producer.
func (o Origin) Idempotent() bool { return o.ProducerID >= 0 }

// Origin returns the batch's producer and sequence.
func (b Batch) Origin() Origin {
	return Origin{
		ProducerID: int64(be.Uint64(b[atProducerID:])),
		Epoch:      int16(be.Uint16(b[atProducerEpoch:])),
		Sequence:   int32(be.Uint32(b[atBaseSequence:])),
	}
}

// Place sets the base offset, and the leader epoch to -1 (none).
func (b Batch) Place(base Offset) {
	be.PutUint64(b[atBaseOffset:], uint64(base))
	be.PutUint32(b[atLeaderEpoch:], ^uint32(0))
}

// StampAppendTime gives every record the broker's time.
func (b Batch) StampAppendTime(ms int64) { b.restamp(b.attributes()|logAppendTimeBit, ms) }

func (b Batch) restamp(attributes uint16, maxTimestamp int64) {
	be.PutUint16(b[atAttributes:], attributes)
	be.PutUint64(b[atMaxTimestamp:], uint64(maxTimestamp))
	b.seal()
}
