package log

import (
	"cmp"
	"slices"

	"github.com/penstock-io/penstock/internal/batch"
)

// shows reports whether a batch's records are the slice's.
func (s *Slice) shows(b batch.Batch) bool {
	switch {
	case !b.Transactional():
		return s.only == nil
	case b.Control() || s.only != nil && *s.only != b.Origin().ProducerID:
		return false
	}
	return s.uncommitted || !s.aborted(b) && !s.isOpen(b.Origin().ProducerID, b.BaseOffset())
}

func (s *Slice) aborted(b batch.Batch) bool {
	if !b.Transactional() || b.Control() {
		return false
	}
	aborts := s.aborts[b.Origin().ProducerID]
	i, _ := slices.BinarySearchFunc(aborts, b.BaseOffset(), func(a Abort, base Offset) int { return cmp.Compare(a.Marker, base) })
	return i < len(aborts) && aborts[i].First <= b.BaseOffset()
}

// isOpen reports whether a producer's transaction that was open at the snapshot had begun by an offset.
func (s *Slice) isOpen(producer int64, by Offset) bool {
	return slices.ContainsFunc(s.open, func(t openTransaction) bool {
		return t.producer == producer && t.first != noRecords && t.first <= by
	})
}

// Waiting reports whether the slice is of one transaction that was still open, and so has no records.
func (s *Slice) Waiting() bool { return s.only != nil && s.isOpen(*s.only, s.From) }

// Undecided returns the ranges before an offset in which the slice passes over
// open transactions. Their records are the slices of those ranges in a later snapshot.
func (s *Slice) Undecided(before Offset) (ranges []Range) {
	for _, t := range s.open {
		if from := max(t.first, s.From); t.first != noRecords && from < before && (s.only == nil || *s.only == t.producer) {
			ranges = append(ranges, Range{s.Partition.Index, from, before, true, t.producer})
		}
	}
	return ranges
}
