package log

import (
	"errors"
	"fmt"
	"math"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/codec"
)

// rememberedBatches is how many requests an idempotent producer may have in flight.
const rememberedBatches = 5

var (
	// ErrOutOfOrder means that a batch does not follow its producer's last one.
	ErrOutOfOrder = errors.New("sequence number out of order")
	// ErrStaleEpoch means that a later run of the producer has taken over.
	ErrStaleEpoch = errors.New("the producer's epoch is out of date")
)

// producer is what a partition knows of an idempotent producer.
type producer struct {
	id     int64
	seenAt int64 // in milliseconds; zero for a producer that is unknown
	epoch  int16
	count  int8
	sent   [rememberedBatches]sentBatch // the newest first
}

type sentBatch struct {
	base              Offset
	sequence, records int32
}

// next returns the sequence that follows the batch. Sequences wrap to zero.
func (s sentBatch) next() int32 { return (s.sequence + s.records) & math.MaxInt32 }

func (p producer) known() bool { return p.seenAt != 0 }

// find looks for a batch among those that the producer already sent.
func (p producer) find(origin batch.Origin, records int32) (base Offset, found bool) {
	for _, s := range p.sent[:p.count] {
		if origin.Epoch == p.epoch && origin.Sequence == s.sequence && records == s.records {
			return s.base, true
		}
	}
	return 0, false
}

// accept returns the producer after a new batch. As in Kafka, one that is
// unknown may start anywhere: its state may have expired.
func (p producer) accept(origin batch.Origin, records int32, base Offset, nowMs int64) (producer, error) {
	if origin.Epoch < p.epoch {
		return p, fmt.Errorf("%w: producer %d sent epoch %d, and the partition has seen %d", ErrStaleEpoch, p.id, origin.Epoch, p.epoch)
	}
	var want int32
	if origin.Epoch > p.epoch {
		p.count = 0
	} else if p.count > 0 {
		want = p.sent[0].next()
	}
	if p.known() && origin.Sequence != want {
		return p, fmt.Errorf("%w: producer %d sent %d, and %d comes next", ErrOutOfOrder, p.id, origin.Sequence, want)
	}
	copy(p.sent[1:], p.sent[:])
	p.sent[0] = sentBatch{base, origin.Sequence, records}
	p.epoch, p.seenAt, p.count = origin.Epoch, nowMs, min(p.count+1, rememberedBatches)
	return p, nil
}

func (p *producer) encode(w *codec.Writer) {
	w.Int(p.id)
	w.Int(p.seenAt)
	w.Int(int64(p.epoch))
	w.Count(int(p.count))
	var later sentBatch
	for _, s := range p.sent[:p.count] {
		w.Int(int64(s.base - later.base))
		w.Int(int64(s.sequence - later.sequence))
		w.Int(int64(s.records))
		later = s
	}
}

func decodeProducer(r *codec.Reader) producer {
	p := producer{id: r.Int(), seenAt: r.Int(), epoch: int16(r.Int()), count: int8(min(r.Count(), rememberedBatches))}
	var later sentBatch
	for i := range p.count {
		p.sent[i] = sentBatch{later.base + Offset(r.Int()), later.sequence + int32(r.Int()), int32(r.Int())}
		later = p.sent[i]
	}
	return p
}
