// Package meter counts what a broker does, cheaply enough for the paths that every message takes.
package meter

import (
	"slices"
	"sync/atomic"
	"time"
)

// Bounds are the upper ends of a Histogram's buckets. One more has the rest.
var Bounds = [...]time.Duration{
	250 * time.Microsecond, 500 * time.Microsecond, time.Millisecond, 2 * time.Millisecond, 4 * time.Millisecond, 8 * time.Millisecond,
	16 * time.Millisecond, 32 * time.Millisecond, 64 * time.Millisecond, 125 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 4 * time.Second, 15 * time.Second, time.Minute,
}

// Histogram counts durations. It is safe for concurrent use.
type Histogram struct {
	counts [len(Bounds) + 1]atomic.Uint64
	sum    atomic.Int64
}

// Since counts the time since something began.
func (h *Histogram) Since(began time.Time) {
	took := time.Since(began)
	bucket, _ := slices.BinarySearch(Bounds[:], took)
	h.counts[bucket].Add(1)
	h.sum.Add(int64(took))
}

// Reading is a Histogram at one moment.
type Reading struct {
	Counts [len(Bounds) + 1]uint64
	Sum    time.Duration
}

// Read returns the counts so far.
func (h *Histogram) Read() (r Reading) {
	for i := range r.Counts {
		r.Counts[i] = h.counts[i].Load()
	}
	r.Sum = time.Duration(h.sum.Load())
	return r
}

// QuantileSince estimates, of what was counted after an earlier reading, the duration that a share was within. It is zero if nothing was.
func (r Reading) QuantileSince(earlier Reading, share float64) time.Duration {
	var rank float64
	for i := range r.Counts {
		r.Counts[i] -= earlier.Counts[i]
		rank += share * float64(r.Counts[i])
	}
	var low time.Duration
	for i, high := range Bounds {
		count := float64(r.Counts[i])
		if rank <= count {
			return low + time.Duration(float64(high-low)*rank/max(count, 1))
		}
		rank, low = rank-count, high
	}
	return low
}

// Cache counts what was found at hand, and what had to be read from the store.
type Cache struct{ Hits, Misses atomic.Int64 }
