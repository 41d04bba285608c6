package log

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// Every append rewrites the head, so it is kept small.
const (
	maxHeadExtents   = 16
	maxHeadProducers = 8
)

// head is the state that appends to a partition read and change. One that
// others can see is never changed: clone it first.
type head struct {
	floor Offset // nothing before it is stored
	start Offset // nothing before it is shown to consumers
	end   Offset

	bytes    int64   // stored now
	appended int64   // bytes ever
	oldest   summary // the first stored extent, which tells retention when to look

	unfolded int    // extents in spans that are not folded
	foldFrom Offset // no such span lies before it
	extents  []extent

	producers        []producer // the most recent last
	spilledProducers bool       // others may have keys of their own

	open          []openTransaction
	abortsEnd     Offset // no transaction was aborted from here on
	unsavedAborts []Abort

	compaction compaction

	version catalog.Version
}

func (h *head) clone() *head { return h.cloneFor(1) }

// cloneFor leaves room for that many more extents.
func (h *head) cloneFor(extents int) *head {
	next := *h
	next.extents = append(make([]extent, 0, len(h.extents)+extents), h.extents...)
	next.producers, next.open = slices.Clone(h.producers), slices.Clone(h.open)
	return &next
}

// spilled returns the offset before which extents are in spans.
func (h *head) spilled() Offset {
	if len(h.extents) == 0 {
		return h.end
	}
	return h.extents[0].base
}

// append gives offsets to a batch that is stored at a location, unless its
// producer sent it before. Either way it returns the batch's base offset.
func (h *head) append(b batch.Batch, at location, nowMs int64) (base Offset, duplicate bool, err error) {
	if origin := b.Origin(); b.Control() {
		h.mark(b, nowMs)
	} else if origin.Idempotent() {
		p := h.producer(origin.ProducerID)
		if base, duplicate = p.find(origin, b.Count()); duplicate {
			return base, true, nil
		}
		open, unfit := h.admit(b)
		if p, err = p.accept(origin, b.Count(), h.end, nowMs); unfit != nil && !errors.Is(err, ErrStaleEpoch) {
			return 0, false, unfit
		} else if err != nil {
			return 0, false, err
		}
		if h.remember(p); open >= 0 && h.open[open].first == noRecords {
			h.open[open].first = h.end
		}
	}
	base, h.extents = h.end, appendBatch(h.extents, b, h.end, at, nowMs)
	last := h.extents[len(h.extents)-1].summary
	if h.bytes == 0 || h.oldest.base == last.base {
		h.oldest = last
	}
	if c := &h.compaction; c.count > 0 && c.dirtySince == 0 {
		c.dirtySince = nowMs
	}
	h.end, h.bytes, h.appended = last.end, h.bytes+int64(len(b)), h.appended+int64(len(b))
	return base, false, nil
}

// producer returns what the head knows of a producer, which may be nothing.
func (h *head) producer(id int64) producer {
	if i := slices.IndexFunc(h.producers, func(p producer) bool { return p.id == id }); i >= 0 {
		return h.producers[i]
	}
	return producer{id: id}
}

func (h *head) remember(p producer) {
	h.producers = append(slices.DeleteFunc(h.producers, func(old producer) bool { return old.id == p.id }), p)
}

// save adds the head to a batch, first moving what no longer fits to keys of its own.
func (h *head) save(b *catalog.Batch, p *partition) {
	if len(h.extents) >= maxHeadExtents {
		s := newSpan(h.extents)
		b.Put(p.spanKey(s.end), s.encode())
		h.unfolded, h.extents = h.unfolded+len(h.extents), nil
	}
	for ; len(h.producers) > maxHeadProducers; h.producers = h.producers[1:] {
		w := codec.NewWriter(format, 64)
		h.producers[0].encode(&w)
		b.Put(p.producerKey(h.producers[0].id), w)
		h.spilledProducers = true
	}
	for _, a := range h.unsavedAborts {
		b.Put(p.abortKey(a.Marker), a.encode())
	}
	h.unsavedAborts = nil
	b.Put(p.key, h.encode())
}

func (h *head) encode() []byte {
	w := codec.NewWriter(format, 80+24*len(h.extents)+48*len(h.producers))
	for _, n := range []int64{int64(h.floor), int64(h.start), int64(h.end), h.bytes, h.appended, int64(h.unfolded), int64(h.foldFrom)} {
		w.Int(n)
	}
	h.oldest.encode(&w, summary{})
	encodeExtents(&w, h.extents)
	w.Bool(h.spilledProducers)
	w.Count(len(h.producers))
	for i := range h.producers {
		h.producers[i].encode(&w)
	}
	encodeOpen(&w, h.open)
	w.Int(int64(h.abortsEnd))
	h.compaction.encode(&w)
	return w
}

// decodeHead reads a head's entry. An absent one is an empty partition.
func decodeHead(e catalog.Entry) (*head, error) {
	h := &head{version: e.Version}
	if !e.Exists() {
		return h, nil
	}
	r := codec.NewReader(e.Value, format)
	h.floor, h.start, h.end = Offset(r.Int()), Offset(r.Int()), Offset(r.Int())
	h.bytes, h.appended, h.unfolded, h.foldFrom = r.Int(), r.Int(), int(r.Int()), Offset(r.Int())
	h.oldest, h.extents, h.spilledProducers = decodeSummary(r, summary{}), decodeExtents(r), r.Bool()
	h.producers = make([]producer, r.Count())
	for i := range h.producers {
		h.producers[i] = decodeProducer(r)
	}
	h.open, h.abortsEnd, h.compaction = decodeOpen(r), Offset(r.Int()), decodeCompaction(r)
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("the head of %s: %w", partitionOf(e.Key), err)
	}
	return h, nil
}

// readHeads returns the partitions' heads as of one moment.
func readHeads(ctx context.Context, r catalog.Reader, names []Partition) ([]*head, error) {
	if len(names) == 0 {
		return nil, nil
	}
	keys := make([]string, len(names))
	for i, p := range names {
		keys[i] = p.headKey()
	}
	entries, err := r.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	heads := make([]*head, len(entries))
	for i, e := range entries {
		if heads[i], err = decodeHead(e); err != nil {
			return nil, err
		}
	}
	return heads, nil
}
