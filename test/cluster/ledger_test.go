package cluster

import (
	"errors"
	"fmt"
)

// The violations of transactions.
var (
	errAbortedRead = errors.New("an aborted transaction is visible")
	errLostCommit  = errors.New("a committed transaction is missing")
	errTornCommit  = errors.New("a transaction is visible in part, or twice")
	errTornOffsets = errors.New("a group's offset disagrees with its transactions")
	errEndedLate   = errors.New("a delayed EndTxn ended the next transaction")
)

// ledger is the history of a topic that only transactions write. Each puts one message in every partition.
type ledger struct {
	Transactions []transaction
	// Views end with one that was taken when nothing could change any more.
	Views []view
}

type transaction struct {
	Message message
	Ended   moment
	Outcome outcome // failed if it was aborted, or never asked to commit
	// Follows is the number of its writer's last commit, by the group offset that those carry; -1 for none.
	Follows *int `json:",omitempty"`
	// Late is the answer to the previous transaction's EndTxn, which was sent again while this one was open.
	Late outcome `json:",omitempty"`
}

// view is all that a query or a read_committed consumer got.
type view struct {
	Reader string
	Began  moment
	Rows   [partitions][]message
}

func (v view) counts() map[message][partitions]int {
	counts := map[message][partitions]int{}
	for p, rows := range v.Rows {
		for _, m := range rows {
			count := counts[m]
			count[p]++
			counts[m] = count
		}
	}
	return counts
}

func (l *ledger) String() string {
	outcomes := map[outcome]int{}
	for _, t := range l.Transactions {
		outcomes[t.Outcome]++
	}
	return fmt.Sprintf("transactions: %d committed, %d aborted, %d unknown, in %d views", outcomes[succeeded], outcomes[failed], outcomes[unknown], len(l.Views))
}

func (l *ledger) final() map[message][partitions]int {
	if len(l.Views) == 0 {
		return nil
	}
	return l.Views[len(l.Views)-1].counts()
}

func (l *ledger) viewsShowWholeCommits(violate report) {
	final := l.final()
	for _, v := range l.Views {
		counts := v.counts()
		for _, t := range l.Transactions {
			count, visible := counts[t.Message]
			_, lasts := final[t.Message]
			delete(counts, t.Message)
			switch {
			case visible && (t.Outcome == failed || !lasts):
				violate(errAbortedRead, "%s got %v at %v", v.Reader, t.Message, v.Began)
			case visible && count != [partitions]int{1, 1, 1}:
				violate(errTornCommit, "%s got %v %v times at %v", v.Reader, t.Message, count, v.Began)
			case !visible && t.Outcome == succeeded && t.Ended < v.Began:
				violate(errLostCommit, "%s lacked %v at %v, which was committed at %v", v.Reader, t.Message, v.Began, t.Ended)
			}
		}
		for m := range counts {
			violate(errInvented, "%s got %v at %v", v.Reader, m, v.Began)
		}
	}
}

func (l *ledger) offsetsGoWithCommits(violate report) {
	final, last := l.final(), map[string]int{}
	for _, t := range l.Transactions {
		want, found := last[t.Message.Writer]
		if !found {
			want = -1
		}
		if t.Follows != nil && *t.Follows != want {
			violate(errTornOffsets, "it was %d before %v, and the last commit was #%d", *t.Follows, t.Message, want)
		}
		if _, committed := final[t.Message]; committed {
			last[t.Message.Writer] = t.Message.N
		}
	}
}

func (l *ledger) lateEndsAreRefused(violate report) {
	for _, t := range l.Transactions {
		if t.Late == succeeded {
			violate(errEndedLate, "it was accepted while %v was open", t.Message)
		}
	}
}
