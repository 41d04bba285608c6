package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// The violations.
var (
	errLost       = errors.New("an acknowledged record is lost")
	errDuplicated = errors.New("a record is duplicated")
	errReordered  = errors.New("records are out of order")
	errTwoValues  = errors.New("an offset has two values")
	errFailedSeen = errors.New("a write that failed is visible")
	errInvented   = errors.New("a record was never sent")
	errSkipped    = errors.New("a consumer skipped or repeated records")
	errStuck      = errors.New("a consumer is stuck")
	errTwoOwners  = errors.New("a partition has two owners")
	errWrongRows  = errors.New("rows differ from the log")
	errStaleRows  = errors.New("a query missed an acknowledged record")
	errComplaint  = errors.New("an error reached the application")
)

// maxViolations bounds what one rule reports.
const maxViolations = 5

// report is how a rule names a violation.
type report func(kind error, format string, args ...any)

// check returns the history's violations, joined.
func (h *history) check() error {
	var violations []error
	for _, rule := range []func(report){
		h.acknowledgedWritesStay, h.recordsWereSentOnce, h.writersKeepTheirOrder,
		h.readsMatchTheLog, h.consumersFinish, h.partitionsHaveOneOwner, h.rowsMatchTheLog, h.errorsHaveAnExcuse,
		h.Ledger.viewsShowWholeCommits, h.Ledger.offsetsGoWithCommits, h.Ledger.lateEndsAreRefused,
	} {
		count := 0
		rule(func(kind error, format string, args ...any) {
			if count++; count <= maxViolations {
				violations = append(violations, fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...)))
			}
		})
	}
	return errors.Join(violations...)
}

func (h *history) at(partition int32, offset int64) (_ message, exists bool) {
	if log := h.Log[partition]; offset >= 0 && offset < int64(len(log)) {
		return log[offset], true
	}
	return message{}, false
}

func (h *history) acknowledgedWritesStay(violate report) {
	for _, w := range h.Writes {
		if m, _ := h.at(w.Partition, w.Offset); w.Outcome != succeeded || m == w.Message {
			continue
		}
		if offset := slices.Index(h.Log[w.Partition], w.Message); offset >= 0 {
			violate(errTwoValues, "%v was acknowledged at %d/%d, and is at %d", w.Message, w.Partition, w.Offset, offset)
		} else {
			violate(errLost, "%v, acknowledged at %d/%d at %v", w.Message, w.Partition, w.Offset, w.Ended)
		}
	}
}

// recordsWereSentOnce relies on only idempotent writers trying a message twice.
func (h *history) recordsWereSentOnce(violate report) {
	sentTo, possible, seen := map[message]int32{}, map[message]bool{}, map[message]bool{}
	for _, w := range h.Writes {
		sentTo[w.Message], possible[w.Message] = w.Partition, possible[w.Message] || w.Outcome != failed
	}
	for partition, log := range h.Log {
		for offset, m := range log {
			switch to, sent := sentTo[m]; {
			case !sent || int(to) != partition:
				violate(errInvented, "%v at %d/%d", m, partition, offset)
			case !possible[m]:
				violate(errFailedSeen, "%v at %d/%d", m, partition, offset)
			case seen[m]:
				violate(errDuplicated, "%v again at %d/%d", m, partition, offset)
			}
			seen[m] = true
		}
	}
}

// writersKeepTheirOrder leaves out a write whose outcome is unknown, which may land at any later time.
func (h *history) writersKeepTheirOrder(violate report) {
	acknowledged := map[message]bool{}
	for _, w := range h.Writes {
		acknowledged[w.Message] = acknowledged[w.Message] || w.Outcome == succeeded
	}
	for partition, log := range h.Log {
		last := map[string]int{}
		for offset, m := range log {
			if !acknowledged[m] {
				continue
			}
			if m.N < last[m.Writer] {
				violate(errReordered, "%v at %d/%d follows #%d", m, partition, offset, last[m.Writer])
			}
			last[m.Writer] = m.N
		}
	}
}

func (h *history) readsMatchTheLog(violate report) {
	type stream struct {
		consumer, session string
		partition         int32
	}
	next := map[stream]int64{}
	for _, r := range h.Reads {
		if m, exists := h.at(r.Partition, r.Offset); !exists {
			violate(errLost, "%s read %v at %d/%d, past the log's end", r.Consumer, r.Message, r.Partition, r.Offset)
		} else if m != r.Message {
			violate(errTwoValues, "%s read %v at %d/%d, where the log has %v", r.Consumer, r.Message, r.Partition, r.Offset, m)
		}
		s := stream{r.Consumer, r.Session, r.Partition}
		if want, started := next[s]; started && r.Offset != want {
			violate(errSkipped, "%s got %d/%d in place of %d at %v", r.Consumer, r.Partition, r.Offset, want, r.At)
		}
		next[s] = r.Offset + 1
	}
}

func (h *history) consumersFinish(violate report) {
	for consumer, followed := range h.Consumers {
		var got [partitions][]bool
		for p, log := range h.Log {
			got[p] = make([]bool, len(log))
		}
		for _, r := range h.Reads {
			if _, exists := h.at(r.Partition, r.Offset); exists && r.Consumer == consumer {
				got[r.Partition][r.Offset] = true
			}
		}
		for _, p := range followed {
			if missed := slices.Index(got[p], false); missed >= 0 && slices.Contains(got[p][missed:], true) {
				violate(errSkipped, "%s never got %d/%d", consumer, p, missed)
			} else if missed >= 0 {
				violate(errStuck, "%s stopped at %d/%d of %d", consumer, p, missed, len(got[p]))
			}
		}
	}
}

// partitionsHaveOneOwner takes a member as live for as long as its commits are
// accepted. One that was expired may go on reading until it finds out, as in Kafka.
func (h *history) partitionsHaveOneOwner(violate report) {
	type tenure struct{ partition, generation int32 }
	owners := map[tenure]string{}
	var newest [partitions]claim
	for _, c := range slices.SortedStableFunc(slices.Values(h.Claims), func(a, b claim) int { return cmp.Compare(a.At, b.At) }) {
		if owner, taken := owners[tenure{c.Partition, c.Generation}]; taken && owner != c.Member {
			violate(errTwoOwners, "%s and %s both had %d in generation %d", owner, c.Member, c.Partition, c.Generation)
		}
		owners[tenure{c.Partition, c.Generation}] = c.Member
		switch successor := newest[c.Partition]; {
		case c.Commit && c.Generation < successor.Generation:
			violate(errTwoOwners, "%s committed %d in generation %d at %v, after %s got it in generation %d",
				c.Member, c.Partition, c.Generation, c.At, successor.Member, successor.Generation)
		case !c.Commit && c.Generation > successor.Generation:
			newest[c.Partition] = c
		}
	}
}

// rowsMatchTheLog wants each result to be the log up to some offset, past all that anyone had seen when it began.
func (h *history) rowsMatchTheLog(violate report) {
	for p, log := range h.Log {
		prefixes := []digest{{}}
		for offset, m := range log {
			prefixes = append(prefixes, prefixes[offset].with(int64(offset), m))
		}
		seenFrom := h.firstSightings(int32(p))
		for _, q := range h.Queries {
			if rows := q.Rows[p]; rows.Count > len(log) || rows != prefixes[rows.Count] {
				violate(errWrongRows, "%s got %d rows of partition %d from %s at %v", q.Broker, rows.Count, p, q.From, q.Began)
			} else if rows.Count < len(log) && seenFrom[rows.Count] < q.Began {
				violate(errStaleRows, "%s lacked %d/%d in %s at %v, which was seen at %v", q.Broker, p, rows.Count, q.From, q.Began, seenFrom[rows.Count])
			}
		}
	}
}

// firstSightings returns, for each offset, when it or a later one was first acknowledged or read.
func (h *history) firstSightings(partition int32) []moment {
	const never = moment(1<<63 - 1)
	first := slices.Repeat([]moment{never}, len(h.Log[partition]))
	see := func(p int32, offset int64, at moment) {
		if _, exists := h.at(p, offset); exists && p == partition {
			first[offset] = min(first[offset], at)
		}
	}
	for _, w := range h.Writes {
		if w.Outcome == succeeded {
			see(w.Partition, w.Offset, w.Ended)
		}
	}
	for _, r := range h.Reads {
		see(r.Partition, r.Offset, r.At)
	}
	for offset := len(first) - 2; offset >= 0; offset-- {
		first[offset] = min(first[offset], first[offset+1])
	}
	return first
}

func (h *history) errorsHaveAnExcuse(violate report) {
	for _, c := range h.Complaints {
		i := slices.IndexFunc(h.Periods, func(p period) bool { return p.Unnoticed && p.From <= c.Began && c.Ended <= p.To })
		if i >= 0 {
			violate(errComplaint, "%s at %v, during %q: %s", c.Client, c.Ended, h.Periods[i].Fault, c.Error)
		} else if c.Fatal {
			violate(errComplaint, "%s at %v: %s", c.Client, c.Ended, c.Error)
		}
	}
}
