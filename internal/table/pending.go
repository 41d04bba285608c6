package table

import (
	"slices"

	"github.com/penstock-io/penstock/internal/log"
)

// pending is a stretch of a partition that was written out without one
// transaction's rows. They belong to the tail, and show once it commits.
type pending struct {
	Partition int32      `json:"partition"`
	From      log.Offset `json:"from"`
	To        log.Offset `json:"to"`
	Producer  int64      `json:"producer"`
}

// withPending returns the ranges, after those of the table's pending transactions.
func (s state) withPending(ranges []log.Range) []log.Range {
	all := make([]log.Range, 0, len(s.Pending)+len(ranges))
	for _, p := range s.Pending {
		all = append(all, log.Range{Partition: p.Partition, From: p.From, To: p.To, Only: true, Producer: p.Producer})
	}
	return append(all, ranges...)
}

// addPending notes a range, as part of the one that it continues if there is one.
func addPending(all []pending, r log.Range) []pending {
	continued := func(p pending) bool { return p.Partition == r.Partition && p.Producer == r.Producer && p.To == r.From }
	if i := slices.IndexFunc(all, continued); i >= 0 {
		all[i].To = r.To
		return all
	}
	return append(all, pending{r.Partition, r.From, r.To, r.Producer})
}

// held returns the first offset of each partition that the table still needs.
func (s state) held() offsets {
	held := offsetsOf(s.Written)
	for _, p := range s.Pending {
		held[p.Partition] = min(held[p.Partition], p.From)
	}
	return held
}

// overtaking returns what was written out after the pending stretches among
// slices that have been decided. It may have newer messages for their keys.
func (s state) overtaking(slices []*log.Slice) (ranges []log.Range) {
	for i, p := range s.Pending {
		if isDecided(slices[i]) {
			ranges = append(ranges, log.Range{Partition: p.Partition, From: p.From, To: s.Written[p.Partition].Offset})
		}
	}
	return ranges
}

func isDecided(s *log.Slice) bool { return !s.Waiting() }
