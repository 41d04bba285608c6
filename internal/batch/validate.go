package batch

import (
	"cmp"
	"fmt"
	"math"
)

// MaxBytes is the size of the largest batch, whatever its topic allows.
const MaxBytes = 1 << 30

// Rules are a topic's conditions on what it takes.
type Rules struct {
	MaxBytes int
	NeedKeys bool
	// History lets a batch be as another broker stored it: with gaps in its offsets, no records, or that broker's time.
	History bool
	// Earliest and Latest bound the timestamps, in milliseconds.
	Earliest, Latest int64
}

// AnyBatch are the rules that every well-formed batch passes.
var AnyBatch = Rules{MaxBytes: MaxInflatedRecordBytes, Earliest: math.MinInt64, Latest: math.MaxInt64}

// Validate checks that data, from a producer, is one sound batch, down to its
// last record. Like Kafka, it corrects a header whose largest timestamp is wrong.
func Validate(data []byte, rules Rules) (Batch, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("%w: there are no records", ErrInvalid)
	}
	b, rest, err := Cut(data)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%w: a request may carry only one batch for each partition", ErrInvalid)
	}
	if len(b) > rules.MaxBytes {
		return nil, TooLarge(len(b), rules.MaxBytes)
	}
	sum := b.startSum()
	if b.Codec() != None {
		// Damaged bytes are not worth inflating.
		if err := sum.verify(b); err != nil {
			return nil, err
		}
	}
	var newest int64
	if err = b.validateHeader(rules); err == nil {
		newest, err = b.validateRecords(rules, &sum)
	}
	// Damage comes first, since it explains any other fault, and the producer can send the batch again.
	if err := cmp.Or(sum.verify(b), err); err != nil {
		return nil, err
	}
	if stamped := b.LogAppendTime(); stamped && !rules.History || !stamped && newest != b.MaxTimestamp() {
		b.restamp(b.attributes()&^logAppendTimeBit, newest)
	}
	return b, nil
}

// TooLarge returns the refusal of a batch that is over its topic's limit.
func TooLarge(bytes, maxBytes int) error {
	return fmt.Errorf("%w: it has %d bytes and the topic's max.message.bytes is %d", ErrTooLarge, bytes, maxBytes)
}

func (b Batch) validateHeader(rules Rules) error {
	origin := b.Origin()
	switch {
	case b.Control():
		return fmt.Errorf("%w: clients may not write control records", ErrInvalid)
	case b.Span() <= 0 || b.Count() < 0 || int64(b.Count()) > b.Span() || int64(b.Count()) < b.Span() && !rules.History:
		return fmt.Errorf("%w: it counts %d records over %d offsets", ErrInvalid, b.Count(), b.Span())
	case b.Transactional() && !origin.Idempotent():
		return fmt.Errorf("%w: it is transactional and names no producer", ErrInvalid)
	case origin.Idempotent() && (origin.Sequence < 0 || origin.Epoch < 0):
		return fmt.Errorf("%w: producer %d sent epoch %d and sequence %d", ErrInvalid, origin.ProducerID, origin.Epoch, origin.Sequence)
	}
	return nil
}

func (b Batch) validateRecords(rules Rules, sum *runningSum) (newest int64, err error) {
	r := openReader(b, max(MaxInflatedRecordBytes, min(rules.MaxBytes, MaxBytes)))
	defer r.close()
	newest = NoTimestamp
	var culprits CulpritsError
	first, span, count := b.firstTimestamp(), Offset(b.Span()), Offset(0)
	for least := Offset(0); r.next(); count, least = count+1, r.record.Offset+1 {
		if len(r.unread) < len(sum.unsummed) {
			sum.advance(len(r.unread))
		}
		timestamp := first + r.record.Timestamp
		newest = max(newest, timestamp)
		switch {
		case !rules.History && r.record.Offset != least, rules.History && (r.record.Offset < least || r.record.Offset >= span):
			return 0, fmt.Errorf("%w: record %d has the offset delta %d", ErrInvalid, count, r.record.Offset)
		case rules.NeedKeys && r.record.Key == nil:
			culprits.addKeyless(int32(count))
		case timestamp != NoTimestamp && (timestamp < rules.Earliest || timestamp > rules.Latest):
			culprits.addUntimely(int32(count), timestamp, rules)
		}
	}
	switch {
	case r.err != nil:
		return 0, r.err
	case count != Offset(b.Count()):
		return 0, fmt.Errorf("%w: it counts %d records and has %d", ErrInvalid, b.Count(), count)
	case len(culprits.Indexes) > 0:
		return 0, new(culprits)
	}
	return newest, nil
}
