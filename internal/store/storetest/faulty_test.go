package storetest

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
)

const block = store.Alignment

func always(op Op, fault Fault) func(Op, string) Fault {
	return func(asked Op, _ string) Fault {
		if asked == op {
			return fault
		}
		return None
	}
}

func TestWithoutFaultsItKeepsTheContract(t *testing.T) {
	Contract(t, func(t *testing.T) store.Store { return NewFaulty(New(t)) })
}

func TestOnlyALostReplyLeavesTheCallDone(t *testing.T) {
	f := NewFaulty(New(t))
	for name, fault := range map[string]Fault{"a/failed": Fail, "a/unanswered": LoseReply} {
		f.Inject(always(Put, fault))
		check.Is(t, f.Put(t.Context(), name, Fill([]byte("x"))), ErrInjected)
	}
	check.Same(t, "files", Sizes(t, f, "a"), map[string]int64{"a/unanswered": 1})
}

func TestAFailedSyncFailsEveryLaterOne(t *testing.T) {
	f := NewFaulty(New(t))
	s := check.Must(f.CreateSegment(t.Context(), "log/a", 0))
	defer s.Close(0)
	f.Inject(always(Sync, Fail))
	check.Is(t, s.Sync(), ErrInjected)
	f.Inject(nil)
	check.Is(t, s.Sync(), ErrInjected)
}

func TestPowerLossKeepsOnlyWhatWasSynced(t *testing.T) {
	disk, data := New(t), Noise(t, block)
	f := NewFaulty(disk)
	s := check.Must(f.CreateSegment(t.Context(), "log/a", 0))
	check.OK(t, s.WriteAt([][]byte{data}, 0))
	f.Inject(func(op Op, _ string) Fault {
		if op == Sync { // too late to be covered
			check.OK(t, s.WriteAt([][]byte{data}, block))
		}
		return None
	})
	check.OK(t, s.Sync())
	check.OK(t, f.Put(t.Context(), "a/synced", Fill(data)))

	f.Inject(func(Op, string) Fault { return SkipSync })
	check.OK(t, s.WriteAt([][]byte{data}, 2*block))
	check.OK(t, s.Sync())
	check.OK(t, f.Put(t.Context(), "a/skipped", Fill(data)))
	check.Is(t, f.Put(t.Context(), "a/unfinished", func(io.Writer) error { return f.PowerLoss(nil) }), ErrPowerLoss)

	check.Is(t, s.Close(0), ErrPowerLoss)
	check.Is(t, f.Delete(t.Context(), "a/synced"), ErrPowerLoss)
	check.Same(t, "files", Sizes(t, disk, "a"), map[string]int64{"a/synced": block})
	sameBytes(t, ReadAll(t, disk, "log/a", 0), slices.Concat(data, make([]byte, 2*block)))
}

func TestSomeUnsyncedBlocksMaySurvive(t *testing.T) {
	disk, data := New(t), Noise(t, 32*block)
	f := NewFaulty(disk)
	s := check.Must(f.CreateSegment(t.Context(), "log/a", 0))
	check.OK(t, s.WriteAt([][]byte{data}, 0))
	check.OK(t, s.Close(int64(len(data))))
	check.OK(t, f.PowerLoss(rand.New(rand.NewPCG(1, 2))))

	left, kept := ReadAll(t, disk, "log/a", 0), 0
	for at := 0; at < len(data); at += block {
		if bytes.Equal(left[at:at+block], data[at:at+block]) {
			kept++
		}
	}
	if kept == 0 || kept == 32 {
		t.Errorf("%d of 32 blocks survived", kept)
	}
}
