package cluster

import (
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

var a0, a1, a2, b0, b1, b2 = message{"a", 0}, message{"a", 1}, message{"a", 2}, message{"b", 0}, message{"b", 1}, message{"b", 2}

// soundHistory has each oddity that is allowed.
func soundHistory() *history {
	h := &history{
		Log: [partitions][]message{{a0, b1, a1, b0}},
		Writes: []write{
			{Message: a0, Ended: 10, Outcome: succeeded, Offset: 0},
			{Message: b0, Ended: 11, Outcome: unknown}, // it lands after b1
			{Message: b1, Ended: 20, Outcome: succeeded, Offset: 1},
			{Message: a1, Ended: 29, Outcome: failed}, // and is tried again
			{Message: a1, Ended: 30, Outcome: succeeded, Offset: 2},
			{Message: a2, Ended: 40, Outcome: failed},
			{Message: b2, Ended: 41, Outcome: unknown}, // it never lands
		},
		Consumers: map[string][]int32{"group": {0}},
		Claims: []claim{
			{Member: "x", Generation: 1, At: 1},
			{Member: "x", Generation: 1, At: 49, Commit: true},
			{Member: "y", Generation: 2, At: 50},
			{Member: "y", Generation: 2, At: 60, Commit: true},
		},
		Periods:    []period{{"kill", 10, 20, false}, {"rolling restart", 30, 40, true}},
		Complaints: []complaint{{Client: "group", Began: 15, Ended: 35}},
	}
	for session, offsets := range map[string][]int64{"x": {0, 1, 2}, "y": {2, 3}} {
		for _, offset := range offsets {
			h.Reads = append(h.Reads, read{"group", session, 0, offset, h.Log[0][offset], moment(45 + offset)})
		}
	}
	h.Queries = []query{{Began: 25, Rows: rowsOf(a0, b1)}, {Began: 25, Rows: rowsOf(a0, b1, a1)}, {Began: 99, Rows: rowsOf(h.Log[0]...)}}
	h.Ledger = ledger{
		Transactions: []transaction{
			{Message: a0, Ended: 10, Outcome: succeeded, Follows: new(-1)},
			{Message: a1, Ended: 20, Outcome: failed, Follows: new(0), Late: failed},
			{Message: a2, Ended: 30, Outcome: unknown, Follows: new(0), Late: unknown}, // it was committed
			{Message: b0, Ended: 40, Outcome: unknown},                                 // it was not
		},
		Views: []view{viewOf(5), viewOf(6, a0), viewOf(35, a0), viewOf(99, a0, a2)},
	}
	return h
}

func viewOf(began moment, committed ...message) view {
	return view{Began: began, Rows: [partitions][]message{committed, committed, committed}}
}

func rowsOf(log ...message) (rows [partitions]digest) {
	for offset, m := range log {
		rows[0] = rows[0].with(int64(offset), m)
	}
	return rows
}

func TestTheCheckerCatchesEachViolation(t *testing.T) {
	check.OK(t, soundHistory().check())
	unread := func(h *history, offset int64) {
		h.Reads = slices.DeleteFunc(h.Reads, func(r read) bool { return r.Offset == offset })
	}
	for _, tc := range []struct {
		name  string
		spoil func(*history)
		want  error
	}{
		{"an acknowledged record is missing", func(h *history) { h.Writes[6].Outcome, h.Writes[6].Offset = succeeded, 4 }, errLost},
		{"a record that was read is missing", func(h *history) { h.Log[0] = h.Log[0][:3] }, errLost},
		{"a retry is stored again", func(h *history) { h.Log[0] = append(h.Log[0], a1) }, errDuplicated},
		{"a writer's records change places", func(h *history) {
			h.Log[0][0], h.Log[0][2], h.Writes[0].Offset, h.Writes[4].Offset = a1, a0, 2, 0
		}, errReordered},
		{"two writes get one offset", func(h *history) { h.Writes[2].Offset = 0 }, errTwoValues},
		{"a consumer sees another value", func(h *history) { h.Reads[0].Message = b2 }, errTwoValues},
		{"a refused write is stored", func(h *history) { h.Log[0] = append(h.Log[0], a2) }, errFailedSeen},
		{"a value is changed", func(h *history) { h.Log[0][3] = parseMessage([]byte(`{"writer":"b","n":0}`)) }, errInvented},
		{"a record is in another partition", func(h *history) { h.Log[1] = []message{b2} }, errInvented},
		{"a consumer gets a record twice in a row", func(h *history) { h.Reads = append(h.Reads, h.Reads[len(h.Reads)-1]) }, errSkipped},
		{"a record falls between two members", func(h *history) { unread(h, 2) }, errSkipped},
		{"a consumer never reaches the end", func(h *history) { unread(h, 3) }, errStuck},
		{"one generation gives a partition twice", func(h *history) { h.Claims[2].Generation = 1 }, errTwoOwners},
		{"a deposed member commits", func(h *history) { h.Claims[1].At = 51 }, errTwoOwners},
		{"a row differs", func(h *history) { h.Queries[0].Rows = rowsOf(a0, b0) }, errWrongRows},
		{"rows swap offsets", func(h *history) { h.Queries[0].Rows = rowsOf(b1, a0) }, errWrongRows},
		{"a table has a row too many", func(h *history) { h.Queries[2].Rows = rowsOf(a0, b1, a1, b0, b2) }, errWrongRows},
		{"a query misses an acknowledged row", func(h *history) { h.Queries[0].Began = 31 }, errStaleRows},
		{"a query misses a row that was only read", func(h *history) { h.Queries[1].Began = 99 }, errStaleRows},
		{"a rolling restart is noticed", func(h *history) { h.Complaints[0].Began = 31 }, errComplaint},
		{"an error has no excuse", func(h *history) { h.Complaints[0].Fatal = true }, errComplaint},
		{"an aborted transaction is read", func(h *history) { h.Ledger.Views[3] = viewOf(99, a0, a1, a2) }, errAbortedRead},
		{"an open transaction is read", func(h *history) { h.Ledger.Views[2] = viewOf(35, a0, b0) }, errAbortedRead},
		{"a commit is missing", func(h *history) { h.Ledger.Views[0].Began = 11 }, errLostCommit},
		{"a commit lacks a partition", func(h *history) { h.Ledger.Views[1].Rows[2] = nil }, errTornCommit},
		{"a commit's record is there twice", func(h *history) { h.Ledger.Views[1].Rows[2] = []message{a0, a0} }, errTornCommit},
		{"a transaction was never made", func(h *history) { h.Ledger.Views[1] = viewOf(6, a0, b2) }, errInvented},
		{"an aborted offset is kept", func(h *history) { h.Ledger.Transactions[2].Follows = new(1) }, errTornOffsets},
		{"a committed offset is lost", func(h *history) { h.Ledger.Transactions[1].Follows = new(-1) }, errTornOffsets},
		{"a delayed EndTxn is accepted", func(h *history) { h.Ledger.Transactions[1].Late = succeeded }, errEndedLate},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := soundHistory()
			tc.spoil(h)
			check.Is(t, h.check(), tc.want)
		})
	}
}
