package txn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/penstock-io/penstock/internal/log"
)

// The refusals.
var (
	ErrFenced          = errors.New("a newer producer has this transactional id, or its transaction timed out")
	ErrUnknownProducer = errors.New("the producer id is not this transactional id's")
	ErrState           = errors.New("the transaction is not in a state for that")
)

// Phase is where a transactional id's latest transaction stands. The names are
// Kafka's, which has more: here nothing lies between Ongoing and its end.
type Phase string

// The phases.
const (
	Empty     Phase = "Empty"
	Ongoing   Phase = "Ongoing"
	Committed Phase = "CompleteCommit"
	Aborted   Phase = "CompleteAbort"
)

// Producer is one run of the holder of a transactional id.
type Producer struct {
	ID    int64 `json:"id"`
	Epoch int16 `json:"epoch"`
}

// NoProducer is what a producer that has just started says it is.
var NoProducer = Producer{-1, -1}

// exhausted reports whether the next epoch is the last, which is kept for markers.
func (p Producer) exhausted() bool { return p.Epoch >= math.MaxInt16-1 }

// State is all that is known of a transactional id. Its methods are the rules:
// each returns the state that follows, and the caller makes that durable.
type State struct {
	ID       string   `json:"id"`
	Producer Producer `json:"producer"`
	// Previous is what Producer was until a step that its holder may repeat, not having had the reply.
	Previous  Producer `json:"previous"`
	TimeoutMs int32    `json:"timeoutMs"`
	Phase     Phase    `json:"phase"`
	UpdatedMs int64    `json:"updatedMs"`

	// These are the ongoing transaction's.
	StartedMs  int64           `json:"startedMs,omitempty"`
	Partitions []log.Partition `json:"partitions,omitempty"`
	Groups     []string        `json:"groups,omitempty"`
}

// ending is what must be written, with a state, for the transaction that the state has ended.
type ending struct {
	marker     Producer
	commit     bool
	partitions []log.Partition
	groups     []string
}

// step is a change of state.
type step struct {
	State
	ending ending
}

func (s State) check(p Producer) error {
	switch {
	case p == s.Producer:
		return nil
	case p.ID != s.Producer.ID && p.ID != s.Previous.ID:
		return fmt.Errorf("%w: %d was sent", ErrUnknownProducer, p.ID)
	}
	return fmt.Errorf("%w: epoch %d was sent, and the current one is %d", ErrFenced, p.Epoch, s.Producer.Epoch)
}

// start gives the id to a new run of its producer, and aborts what the last one left
// open. from is NoProducer, or the run that wants a new epoch. spareID is for when
// the epochs have run out.
func (s State) start(from Producer, timeoutMs int32, spareID int64) (step, error) {
	if s.Phase == "" {
		return step{State: State{ID: s.ID, Producer: Producer{ID: spareID}, Previous: NoProducer, TimeoutMs: timeoutMs, Phase: Empty}}, nil
	}
	if from != NoProducer && from != s.Producer {
		if from == s.Previous && s.Phase != Ongoing {
			return step{State: s}, nil
		}
		return step{}, fmt.Errorf("%w: producer %d sent epoch %d, and the current one is %d", ErrFenced, from.ID, from.Epoch, s.Producer.Epoch)
	}
	next := s.finish(false).bump(spareID)
	next.Previous, next.TimeoutMs, next.Phase = from, timeoutMs, Empty
	return next, nil
}

// enlist adds partitions and groups to the producer's transaction, beginning one if need be.
func (s State) enlist(p Producer, partitions []log.Partition, groups []string, nowMs int64) (State, error) {
	if err := s.check(p); err != nil {
		return s, err
	}
	if s.Phase != Ongoing {
		s.Phase, s.StartedMs = Ongoing, nowMs
	}
	s.Partitions = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(s.Partitions, partitions)), log.Partition.Compare))
	s.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Groups, groups))))
	return s, nil
}

// end commits or aborts, for a producer that keeps its epoch from one transaction to the next.
func (s State) end(p Producer, commit bool) (step, error) {
	if err := s.check(p); err != nil {
		return step{}, err
	}
	if s.Phase == Ongoing {
		return s.finish(commit), nil
	}
	return s.repeat(commit)
}

// endAndBump is end for a producer that takes a new epoch each time (KIP-890),
// so that a request which was delayed cannot touch a later transaction.
func (s State) endAndBump(p Producer, commit bool, spareID int64) (step, error) {
	if p == s.Previous && (s.Phase == Committed || s.Phase == Aborted) {
		return s.repeat(commit)
	}
	if err := s.check(p); err != nil {
		return step{}, err
	}
	// A producer may abort without knowing whether any of its writes arrived.
	if s.Phase != Ongoing && commit {
		return step{}, fmt.Errorf("%w: there is none to commit", ErrState)
	}
	return s.finish(commit).bump(spareID), nil
}

// timeOut aborts, and fences the producer.
func (s State) timeOut(spareID int64) step { return s.finish(false).bump(spareID) }

// repeat answers a request to end a transaction that has ended.
func (s State) repeat(commit bool) (step, error) {
	if s.Phase != outcome(commit) {
		return step{}, fmt.Errorf("%w: it is %s, and cannot become %s", ErrState, s.Phase, outcome(commit))
	}
	return step{State: s}, nil
}

func outcome(commit bool) Phase {
	if commit {
		return Committed
	}
	return Aborted
}

func (s State) finish(commit bool) step {
	next := step{s, ending{s.Producer, commit, s.Partitions, s.Groups}}
	next.Phase, next.StartedMs, next.Partitions, next.Groups = outcome(commit), 0, nil, nil
	return next
}

func (s step) bump(spareID int64) step {
	s.ending.marker.Epoch++
	if s.Previous, s.Producer = s.Producer, s.ending.marker; s.Previous.exhausted() {
		s.Producer = Producer{ID: spareID}
	}
	return s
}
