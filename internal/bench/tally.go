package bench

import (
	"sync/atomic"
	"time"
)

// A tally sums the messages that one client has seen acknowledged, or has read.
// Only count may be read while that client runs.
type tally struct {
	count     atomic.Int64
	digest    uint64
	latencies histogram
	last      time.Duration // when the latest came, since the run began
}

func (t *tally) add(s stamp, now time.Duration) {
	t.digest += s.hash()
	t.latencies.add(now - s.sent)
	t.last = now
	t.count.Add(1)
}

// addMany is add for the messages of one request.
func (t *tally) addMany(messages int64, sent, now time.Duration) {
	t.latencies.add(now - sent)
	t.last = now
	t.count.Add(messages)
}

// tallies has one tally for each client.
type tallies []tally

func (ts tallies) count() (n int64) {
	for i := range ts {
		n += ts[i].count.Load()
	}
	return n
}

func (ts tallies) digest() (sum uint64) {
	for i := range ts {
		sum += ts[i].digest
	}
	return sum
}

// Side is what was written, or what was read.
type Side struct {
	Messages          int64   `json:"messages"`
	Bytes             int64   `json:"bytes"`
	Seconds           float64 `json:"seconds"`
	MessagesPerSecond float64 `json:"messages_per_second"`
	MBPerSecond       float64 `json:"mb_per_second"` // millions of bytes
	Latency           Latency `json:"latency_ms"`    // from sending to the acknowledgement, or to being read
}

func (ts tallies) side(messageBytes int64, from time.Duration) Side {
	var (
		all  histogram
		last time.Duration
	)
	for i := range ts {
		all.merge(&ts[i].latencies)
		last = max(last, ts[i].last-from)
	}
	s := Side{Messages: ts.count(), Bytes: ts.count() * messageBytes, Seconds: last.Seconds(), Latency: all.latency()}
	if last > 0 {
		s.MessagesPerSecond = float64(s.Messages) / s.Seconds
		s.MBPerSecond = float64(s.Bytes) / 1e6 / s.Seconds
	}
	return s
}
