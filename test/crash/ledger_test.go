package crash

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

// The promises that a history can break.
var (
	errLost      = errors.New("a record is lost")
	errRepeated  = errors.New("a record appears twice")
	errReordered = errors.New("records are out of order")
	errInvented  = errors.New("a record was never sent")
)

// message identifies a record: it is its producer's nth to its partition.
type message struct{ producer, n int }

// value is a message's JSON. Now and then it brings the table a new column.
func (m message) value() string {
	return fmt.Sprintf(`{"producer":%d,"n":%d,"filler":%q,"column%d":true}`, m.producer, m.n, m.filler(), m.n/100)
}

func (m message) filler() string {
	return strings.Repeat(fmt.Sprint(m.producer, m.n, ";"), (m.producer+m.n*7)%60)
}

// ledger is what is known of one partition, from outside the machine.
type ledger struct {
	mu   sync.Mutex
	sent map[message]bool
	// promised has what was acknowledged, and what a reader has seen.
	promised map[log.Offset]message
}

func newLedger() *ledger {
	return &ledger{sent: map[message]bool{}, promised: map[log.Offset]message{}}
}

func (l *ledger) send(messages []message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		l.sent[m] = true
	}
}

func (l *ledger) promise(base log.Offset, messages []message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, m := range messages {
		offset := base + log.Offset(i)
		if earlier, taken := l.promised[offset]; taken && earlier != m {
			return fmt.Errorf("%w: offset %d was %+v and is now %+v", errLost, offset, earlier, m)
		}
		l.promised[offset] = m
	}
	return nil
}

// audit checks a partition's records, from offset 0. What it finds must stay.
// No producer may be running.
func (l *ledger) audit(found []message) error {
	for offset, m := range l.promised {
		if int(offset) >= len(found) {
			return fmt.Errorf("%w: %+v had offset %d, and the partition ends at %d", errLost, m, offset, len(found))
		}
	}
	if err := l.promise(0, found); err != nil {
		return err
	}
	offsets, latest := map[message]int{}, map[int]message{}
	for offset, m := range found {
		if first, seen := offsets[m]; seen {
			return fmt.Errorf("%w: %+v is at %d and %d", errRepeated, m, first, offset)
		}
		if !l.sent[m] {
			return fmt.Errorf("%w: %+v at %d", errInvented, m, offset)
		}
		if before := latest[m.producer]; before.n > m.n {
			return fmt.Errorf("%w: %+v at %d follows %+v", errReordered, m, offset, before)
		}
		offsets[m], latest[m.producer] = offset, m
	}
	return nil
}

func TestTheLedgerKnowsEachBrokenPromise(t *testing.T) {
	a, b, unanswered, other := message{1, 0}, message{1, 1}, message{2, 0}, message{2, 1}
	for _, tc := range []struct {
		name  string
		found []message
		want  error
	}{
		{"an unanswered record may be missing", []message{a, b}, nil},
		{"or present", []message{a, b, unanswered, other}, nil},
		{"an acknowledged one is missing", []message{a}, errLost},
		{"it has moved", []message{a, unanswered, b}, errLost},
		{"it is there twice", []message{a, b, b}, errRepeated},
		{"a producer's records are swapped", []message{a, b, other, unanswered}, errReordered},
		{"nobody sent it", []message{a, b, {3, 0}}, errInvented},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := newLedger()
			l.send([]message{a, b, unanswered, other})
			check.OK(t, l.promise(0, []message{a, b}))
			check.Is(t, l.audit(tc.found), tc.want)
		})
	}
}
