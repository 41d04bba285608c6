package order

import (
	"bytes"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// cursor is the next row of one input.
type cursor struct {
	next func() (arrow.RecordBatch, error, bool)
	at   Ref
	key  []byte
}

// merger holds one batch of each input.
type merger struct {
	key     Key
	batches []arrow.RecordBatch
	waiting []*cursor // in order of key
}

// Merge yields the rows of sorted inputs in order.
func (k Key) Merge(inputs []Rows) Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		m := merger{key: k}
		for _, input := range inputs {
			next, stop := iter.Pull2(input)
			defer stop()
			if err := m.load(&cursor{next: next, at: Ref{Source: int32(len(m.batches))}}); err != nil {
				yield(nil, err)
				return
			}
		}
		for refs := make([]Ref, 0, batchRows); len(m.waiting) > 0; {
			refs, spent := m.take(refs)
			if !yield(Gather(m.batches, refs), nil) {
				return
			}
			if spent == nil {
				continue
			}
			if err := m.load(spent); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// load moves c to its input's next batch, if there is one.
func (m *merger) load(c *cursor) error {
	if source := int(c.at.Source); source < len(m.batches) {
		// The batch is about to be invalid, and Gather looks at every one.
		m.batches[source], _ = Clone(m.batches[source].NewSlice(0, 0))
	}
	for {
		batch, err, more := c.next()
		if err != nil || !more {
			return err
		}
		if batch.NumRows() == 0 {
			continue
		}
		if int(c.at.Source) == len(m.batches) {
			m.batches = append(m.batches, nil)
		}
		m.batches[c.at.Source], c.at.Row = batch, 0
		m.waiting = slices.Insert(m.waiting, 0, c)
		m.placeFirst()
		return nil
	}
}

// take appends the next rows. It stops after the last of a batch, and returns that batch's cursor.
func (m *merger) take(refs []Ref) (_ []Ref, spent *cursor) {
	for len(refs) < batchRows {
		c := m.waiting[0]
		refs = append(refs, c.at)
		if c.at.Row++; int64(c.at.Row) == m.batches[c.at.Source].NumRows() {
			m.waiting = slices.Delete(m.waiting, 0, 1)
			return refs, c
		}
		m.placeFirst()
	}
	return refs, nil
}

// placeFirst moves the first cursor, which is at a new row, to where it belongs. There are too few for a heap.
func (m *merger) placeFirst() {
	c, place := m.waiting[0], 0
	c.key = m.key.append(c.key[:0], m.batches[c.at.Source].Columns(), int(c.at.Row))
	for ; place+1 < len(m.waiting) && bytes.Compare(m.waiting[place+1].key, c.key) < 0; place++ {
		m.waiting[place] = m.waiting[place+1]
	}
	m.waiting[place] = c
}
