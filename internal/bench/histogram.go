package bench

import (
	"math"
	"math/bits"
	"time"
)

// precisionBits makes a histogram's buckets under 1% wide.
const precisionBits = 7

// A histogram counts durations, in microseconds, in fixed memory.
type histogram struct {
	buckets [(64 - precisionBits) << precisionBits]int64
	count   int64
	max     time.Duration
}

func (h *histogram) add(d time.Duration) {
	micros := uint64(max(d.Microseconds(), 0))
	shift := max(bits.Len64(micros)-precisionBits-1, 0)
	h.buckets[shift<<precisionBits+int(micros>>shift)]++
	h.count++
	h.max = max(h.max, d)
}

func (h *histogram) merge(other *histogram) {
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
	h.count += other.count
	h.max = max(h.max, other.max)
}

// quantile returns the lower edge of the bucket that holds the given share of the durations.
func (h *histogram) quantile(share float64) time.Duration {
	rank := int64(math.Ceil(share * float64(h.count)))
	for i, n := range h.buckets {
		if rank -= n; rank <= 0 {
			shift := max(i>>precisionBits-1, 0)
			return time.Duration((i-shift<<precisionBits)<<shift) * time.Microsecond
		}
	}
	return h.max
}

// Latency gives percentiles in milliseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

func (h *histogram) latency() Latency {
	ms := func(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
	return Latency{ms(h.quantile(0.5)), ms(h.quantile(0.9)), ms(h.quantile(0.99)), ms(h.quantile(0.999)), ms(h.max)}
}
