package batch

import "math"

// MaxHoleOffsets is the most offsets that one batch can span.
const MaxHoleOffsets = math.MaxInt32

// Marker returns the control batch that ends a producer's transaction in a partition.
func Marker(producerID int64, epoch int16, commit bool, nowMs int64) Batch {
	// The key is a version and a type. The value is a version and a coordinator's epoch, of which there is only one.
	record := Record{Timestamp: nowMs, Key: make([]byte, 4), Value: make([]byte, 6)}
	if commit {
		record.Key[3] = 1
	}
	b := Build(Origin{ProducerID: producerID, Epoch: epoch, Sequence: -1}, record)
	b.restamp(transactionalBit|controlBit, nowMs)
	return b
}

// Commits reports whether a marker commits its transaction.
func (b Batch) Commits() bool {
	for record, err := range b.Records() {
		return err == nil && len(record.Key) == 4 && record.Key[3] == 1
	}
	return false
}

// Hole returns a batch of no records that spans some offsets. It stands for
// records that are gone, so that a partition's batches still leave no gaps.
func Hole(base Offset, offsets int64) Batch {
	b := Build(Anonymous, Record{Timestamp: NoTimestamp})[:HeaderBytes]
	be.PutUint32(b[atLength:], HeaderBytes-atLeaderEpoch)
	be.PutUint32(b[atLastOffsetDelta:], uint32(offsets-1))
	be.PutUint32(b[atCount:], 0)
	b.Place(base)
	b.seal()
	return b
}

// InTransaction marks a built batch as part of its producer's transaction.
func (b Batch) InTransaction() Batch {
	b.restamp(b.attributes()|transactionalBit, b.MaxTimestamp())
	return b
}
