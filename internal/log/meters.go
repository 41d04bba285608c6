package log

import (
	"errors"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/meter"
	"github.com/penstock-io/penstock/internal/topic"
)

// Meters counts what a log has done since it was opened.
type Meters struct {
	// Flush is a write and its sync, Commit the catalog's batch, and Append all the time from submitting to the outcome.
	Flush, Commit, Append meter.Histogram
	// Cache counts the bytes that were fetched.
	Cache meter.Cache
	Total Traffic
	// FailedAt is when, in Unix nanoseconds, a flush or a commit last failed. It is zero once one has succeeded.
	FailedAt atomic.Int64
}

// Traffic counts a topic's, through this broker.
type Traffic struct {
	MessagesIn, BytesIn, BytesOut atomic.Int64
	// Refused counts the batches that broke a rule, and Failed those that could not be stored.
	Refused, Failed atomic.Int64
}

// TrafficOf returns a topic's.
func (l *Log) TrafficOf(id topic.ID) *Traffic { return l.partitions.get(Partition{Topic: id}).traffic }

// CountRefusal notes a batch that never reached the log.
func (l *Log) CountRefusal(id topic.ID) {
	l.Meters.Total.Refused.Add(1)
	l.TrafficOf(id).Refused.Add(1)
}

// count notes an append's outcome. Its batches must still be in memory.
func (a *Append) count() {
	m := &a.stream.log.Meters
	m.Append.Since(a.began)
	for _, w := range a.writes {
		m.Total.count(w)
		w.partition.traffic.count(w)
	}
}

func (t *Traffic) count(w *Write) {
	switch {
	case errors.Is(w.Err, ErrStorage):
		t.Failed.Add(1)
	case w.Err != nil:
		t.Refused.Add(1)
	case w.indexed:
		t.MessagesIn.Add(int64(w.Batch.Count()))
		t.BytesIn.Add(int64(len(w.Batch)))
	}
}

// count notes what a fetch returns.
func (f *fetch) count() {
	m := &f.log.Meters
	for i, r := range f.reads {
		if r.Bytes > 0 {
			f.partitions[i].traffic.BytesOut.Add(int64(r.Bytes))
		}
	}
	m.Total.BytesOut.Add(int64(f.bytes))
	m.Cache.Hits.Add(int64(f.bytes - f.storedBytes))
	m.Cache.Misses.Add(int64(f.storedBytes))
}
