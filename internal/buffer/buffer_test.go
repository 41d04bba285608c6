package buffer

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/penstock-io/penstock/internal/check"
)

func TestBuffersAreAlignedNeverOverlapAndAllComeBack(t *testing.T) {
	const budget = 64 * PageBytes
	pool := NewPool(budget, func() bool { return false })
	defer pool.Close()
	random := rand.New(rand.NewPCG(1, 2))
	var held []*Buffer
	release := func(i int) {
		b := held[i].Padded()
		check.Equal(t, "bytes left as written", bytes.Count(b, b[:1]), len(b))
		held[i].Release()
		held = slices.Delete(held, i, i+1)
	}
	for step := range 2000 {
		if len(held) > 0 && random.IntN(12) < len(held) {
			release(random.IntN(len(held)))
			continue
		}
		b := pool.Take(1 + random.IntN(20*PageBytes))
		check.Equal(t, "misalignment", uintptr(unsafe.Pointer(&b.Bytes[0]))%PageBytes, 0)
		copy(b.Padded(), bytes.Repeat([]byte{byte(step)}, cap(b.Bytes)))
		held = append(held, b)
	}
	for len(held) > 0 {
		release(0)
	}
	check.Same(t, "free memory", pool.free, []run{{0, budget}})
}

func TestAFullPoolEvictsOnlyWhatItNeeds(t *testing.T) {
	var cached []*Buffer
	pool := NewPool(8*PageBytes, func() bool {
		cached[0].Release()
		cached = cached[1:]
		return true
	})
	for range 8 {
		cached = append(cached, pool.Take(PageBytes))
	}
	pool.Take(2 * PageBytes)
	check.Equal(t, "buffers still cached", len(cached), 6)
}

func TestQuotaAdmitsAnOversizedRequestAlone(t *testing.T) {
	quota := NewQuota(100)
	large := check.Must(quota.Wait(t.Context(), 1000))
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := quota.Wait(brief, 1)
	check.Is(t, err, context.DeadlineExceeded)

	large.Release()
	large.Release()
	_, err = quota.Wait(t.Context(), 100)
	check.OK(t, err)
}
