package txn

import (
	"math"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
)

const spare = 99

var somewhere = []log.Partition{{Index: 1}}

func started() State { return check.Must(State{ID: "id"}.start(NoProducer, 1000, 7)).State }

func opened(s State) State { return check.Must(s.enlist(s.Producer, somewhere, []string{"g"}, 5)) }

func TestANewProducerAbortsAndFencesTheLast(t *testing.T) {
	old := opened(started())
	next := check.Must(old.start(NoProducer, 1000, spare))
	check.Equal(t, "producer", next.Producer, Producer{7, 1})
	check.Same(t, "ending", next.ending, ending{Producer{7, 1}, false, somewhere, []string{"g"}})

	_, err := next.enlist(old.Producer, somewhere, nil, 6)
	check.Is(t, err, ErrFenced)
	_, err = next.end(old.Producer, true)
	check.Is(t, err, ErrFenced)
	_, err = next.endAndBump(old.Producer, false, spare)
	check.Is(t, err, ErrFenced)
	_, err = next.start(old.Producer, 1000, spare)
	check.Is(t, err, ErrFenced)
	_, err = next.end(Producer{8, 1}, true)
	check.Is(t, err, ErrUnknownProducer)
}

func TestAskingForANewEpochCanBeRepeated(t *testing.T) {
	s := started()
	next := check.Must(s.start(s.Producer, 1000, spare))
	check.Same(t, "the repeat", check.Must(next.start(s.Producer, 1000, spare)).State, next.State)
}

func TestAnEndCanBeRepeatedButNotReversed(t *testing.T) {
	s := opened(started())
	for name, end := range map[string]func(State, bool) (step, error){
		"keeping the epoch": func(at State, commit bool) (step, error) { return at.end(s.Producer, commit) },
		"with a new epoch":  func(at State, commit bool) (step, error) { return at.endAndBump(s.Producer, commit, spare) },
	} {
		t.Run(name, func(t *testing.T) {
			_, err := end(started(), true)
			check.Is(t, err, ErrState)
			done := check.Must(end(s, true))
			check.Equal(t, "markers", len(done.ending.partitions), 1)
			check.Same(t, "the repeat", check.Must(end(done.State, true)), step{State: done.State})
			_, err = end(done.State, false)
			check.Is(t, err, ErrState)
		})
	}
}

func TestADelayedEndDoesNotEndTheNextTransaction(t *testing.T) {
	first := opened(started())
	second := opened(check.Must(first.endAndBump(first.Producer, true, spare)).State)
	_, err := second.endAndBump(first.Producer, true, spare)
	check.Is(t, err, ErrFenced)
}

func TestATimedOutTransactionCannotCommit(t *testing.T) {
	s := opened(started())
	after := s.timeOut(spare)
	_, err := after.end(s.Producer, true)
	check.Is(t, err, ErrFenced)
	_, err = after.endAndBump(s.Producer, true, spare)
	check.Is(t, err, ErrState)
}

func TestAProducerWhoseEpochsRunOutGetsANewID(t *testing.T) {
	s := started()
	s.Producer.Epoch = math.MaxInt16 - 1
	next := check.Must(opened(s).endAndBump(s.Producer, true, spare))
	check.Equal(t, "marker", next.ending.marker, Producer{7, math.MaxInt16})
	check.Equal(t, "producer", next.Producer, Producer{spare, 0})
	check.Equal(t, "the repeat", check.Must(next.endAndBump(s.Producer, true, -1)).Producer, next.Producer)
}
