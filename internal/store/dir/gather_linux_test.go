package dir_test

import (
	"bytes"
	"io"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func put(t *testing.T, s store.Store, name string, size int) []byte {
	data := storetest.Noise(t, size)
	check.OK(t, s.Put(t.Context(), name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
	return data
}

func TestGatherFillsMoreReadsThanAQueueHolds(t *testing.T) {
	s := check.Must(dir.Open(t.TempDir()))
	contents := map[string][]byte{"a": put(t, s, "a", 900*block), "b": put(t, s, "b", 600*block)}
	var readers sync.WaitGroup
	for range 20 {
		var reads []store.Read
		memory := storetest.Noise(t, 1000*block)
		for name, data := range contents {
			for at := 0; at < len(data); at += 3 * block {
				reads, memory = append(reads, store.Read{Name: name, Position: int64(at), Into: memory[:2*block]}), memory[2*block:]
			}
		}
		readers.Go(func() {
			s.Gather(reads)
			for _, r := range reads {
				if !r.Done || !bytes.HasPrefix(contents[r.Name][r.Position:], r.Into) {
					t.Errorf("byte %d of %s: done is %t, or other bytes were read", r.Position, r.Name, r.Done)
					return
				}
			}
		})
	}
	readers.Wait()
}

func TestGatherLeavesWhatItCannotDo(t *testing.T) {
	s := check.Must(dir.Open(t.TempDir()))
	put(t, s, "a", 3*block+1)
	memory := func(blocks int) []byte { return storetest.Noise(t, blocks*block) }
	for name, read := range map[string]store.Read{
		"a missing file":      {Name: "b", Into: memory(1)},
		"an odd position":     {Name: "a", Position: 1, Into: memory(1)},
		"an odd length":       {Name: "a", Into: memory(1)[:100]},
		"a read over the end": {Name: "a", Position: 2 * block, Into: memory(2)},
		"one past the end":    {Name: "a", Position: 9 * block, Into: memory(1)},
	} {
		reads := []store.Read{{Name: "a", Into: memory(1)}, read, {Name: "a", Position: block, Into: memory(1)}}
		s.Gather(reads)
		check.Equal(t, name+" and its neighbours", [3]bool{reads[0].Done, reads[1].Done, reads[2].Done}, [3]bool{true, false, true})
	}

	reads := []store.Read{{Name: "a", Into: memory(1)}}
	s.AsShared().Gather(reads)
	check.Equal(t, "done on a shared mount", reads[0].Done, false)
}

func TestGatherLeavesAllWhenTheKernelRefuses(t *testing.T) {
	s := check.Must(dir.Open(t.TempDir()))
	put(t, s, "a", block)
	gathered := func() bool {
		reads := []store.Read{{Name: "a", Into: storetest.Noise(t, block)}}
		s.Gather(reads)
		return reads[0].Done
	}
	dir.WithoutAsyncIO(func() { check.Equal(t, "done, of two refused", [2]bool{gathered(), gathered()}, [2]bool{}) })
	check.Equal(t, "done afterwards", gathered(), true)
}
