package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

// ErrTransactionState means that a transactional batch came outside its
// producer's transaction, or another kind of batch inside it.
var ErrTransactionState = errors.New("the batch does not fit its producer's transaction")

// noRecords is the first offset of a transaction that has written nothing to a partition.
const noRecords Offset = -1

// openTransaction is a producer's leave to write transactional batches to a partition, until its marker.
type openTransaction struct {
	producer int64
	epoch    int16
	first    Offset
}

func (h *head) findOpen(producer int64) int {
	return slices.IndexFunc(h.open, func(t openTransaction) bool { return t.producer == producer })
}

// stable returns the offset before which no transaction is undecided.
func (h *head) stable() Offset {
	stable := h.end
	for _, t := range h.open {
		if t.first != noRecords {
			stable = min(stable, t.first)
		}
	}
	return max(stable, h.start)
}

// admit checks a producer's batch against its transaction, whose position in h.open it returns, or -1.
func (h *head) admit(b batch.Batch) (int, error) {
	origin := b.Origin()
	i := h.findOpen(origin.ProducerID)
	switch {
	case i >= 0 && origin.Epoch < h.open[i].epoch:
		return i, fmt.Errorf("%w: producer %d sent epoch %d, and its transaction has %d", ErrStaleEpoch, origin.ProducerID, origin.Epoch, h.open[i].epoch)
	case b.Transactional() && (i < 0 || origin.Epoch != h.open[i].epoch):
		return i, fmt.Errorf("%w: producer %d has none open in this partition at epoch %d", ErrTransactionState, origin.ProducerID, origin.Epoch)
	case !b.Transactional() && i >= 0:
		return i, fmt.Errorf("%w: producer %d has one open, and the batch is not transactional", ErrTransactionState, origin.ProducerID)
	}
	return i, nil
}

// mark ends a transaction with the marker that is about to be appended. One
// with a later epoch also shuts out whatever the producer still has in flight.
func (h *head) mark(marker batch.Batch, nowMs int64) {
	origin := marker.Origin()
	i := h.findOpen(origin.ProducerID)
	if i < 0 {
		return
	}
	ended := h.open[i]
	h.open = slices.Delete(h.open, i, i+1)
	if origin.Epoch > ended.epoch {
		h.remember(producer{id: origin.ProducerID, epoch: origin.Epoch, seenAt: nowMs})
	}
	if ended.first != noRecords && !marker.Commits() {
		h.unsavedAborts = append(h.unsavedAborts, Abort{ended.producer, ended.first, h.end, h.stable()})
		h.abortsEnd = h.end + 1
	}
}

func encodeOpen(w *codec.Writer, open []openTransaction) {
	w.Count(len(open))
	for _, t := range open {
		w.Int(t.producer)
		w.Int(int64(t.epoch))
		w.Int(int64(t.first))
	}
}

func decodeOpen(r *codec.Reader) (open []openTransaction) {
	for range r.Count() {
		open = append(open, openTransaction{r.Int(), int16(r.Int()), Offset(r.Int())})
	}
	return open
}

// Begin lets a producer write transactional batches to partitions, until a
// marker is appended to each. It commits that together with what also decides,
// which must make the change depend on the topics' still existing. lock names
// the keys that also reads.
func (l *Log) Begin(ctx context.Context, names []Partition, producer int64, epoch int16, lock []string, also files.Decide) error {
	return l.editWith(ctx, l.partitions.named(names), lock, also, func(e *edit) error {
		if e.head.findOpen(producer) < 0 {
			e.head.open, e.changed = append(e.head.open, openTransaction{producer, epoch, noRecords}), true
		}
		return nil
	})
}

// HasBegun reports whether this broker remembers that a producer has a transaction open in a partition.
func (l *Log) HasBegun(name Partition, producer int64, epoch int16) bool {
	h := l.partitions.get(name).head.Load()
	return h != nil && slices.ContainsFunc(h.open, func(t openTransaction) bool { return t.producer == producer && t.epoch == epoch })
}

// ProducerState is what a partition knows of a producer.
type ProducerState struct {
	ID           int64
	Epoch        int16
	LastSequence int32 // -1 before its first batch
	LastSeenMs   int64
	OpenSince    Offset // its open transaction's first offset, or -1
}

// Producers lists the producers that a partition knows, in order of their ids.
func (l *Log) Producers(ctx context.Context, p Partition) (states []ProducerState, _ error) {
	err := l.config.Catalog.View(ctx, func(r catalog.Reader) error {
		heads, err := readHeads(ctx, r, []Partition{p})
		if err != nil {
			return err
		}
		h := heads[0]
		all := slices.Clone(h.producers)
		for e, err := range catalog.Walk(ctx, r, catalog.Prefix(string(p.key(producerPrefix)))) {
			var spilled producer
			if err == nil {
				spilled, err = decodeSpilledProducer(e)
			}
			if err != nil {
				return err
			}
			if !h.producer(spilled.id).known() {
				all = append(all, spilled)
			}
		}
		states = nil
		for _, each := range all {
			states = append(states, h.describe(each))
		}
		return nil
	})
	slices.SortFunc(states, func(a, b ProducerState) int { return cmp.Compare(a.ID, b.ID) })
	return states, err
}

func (h *head) describe(p producer) ProducerState {
	state := ProducerState{ID: p.id, Epoch: p.epoch, LastSequence: -1, LastSeenMs: p.seenAt, OpenSince: noRecords}
	if p.count > 0 {
		state.LastSequence = p.sent[0].next() - 1
	}
	if i := h.findOpen(p.id); i >= 0 {
		state.OpenSince = h.open[i].first
	}
	return state
}
