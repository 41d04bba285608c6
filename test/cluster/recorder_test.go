package cluster

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// noPartition is that of a duty to answer queries or to commit transactions.
const noPartition = -1

// duty is something that one client must keep doing.
type duty struct {
	client    string
	partition int32
}

// progress is how a duty stands.
type progress struct {
	// latest is when the newest thing that it has finished began: a write, a query, or the write of a record that it has read.
	latest moment
	end    int64   // past the highest offset that it has read
	needs  *broker // nil if any will do
}

// recorder adds to a history from many goroutines, and knows who is making progress.
type recorder struct {
	started time.Time

	mu      sync.Mutex
	history history
	sent    map[message]moment
	duties  map[duty]*progress
}

func newRecorder() *recorder {
	return &recorder{
		started: time.Now(), history: history{Consumers: map[string][]int32{}},
		sent: map[message]moment{}, duties: map[duty]*progress{},
	}
}

func (r *recorder) now() moment { return time.Since(r.started) }

func (r *recorder) with(use func(*history)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(&r.history)
}

// expect makes a client one that must keep making progress.
func (r *recorder) expect(client string, needs *broker, partitions ...int32) {
	r.with(func(*history) {
		for _, p := range partitions {
			r.duties[duty{client, p}] = &progress{needs: needs}
		}
	})
}

func (r *recorder) expectConsumer(client string, needs *broker, partitions ...int32) {
	r.expect(client, needs, partitions...)
	r.with(func(h *history) { h.Consumers[client] = partitions })
}

func (r *recorder) advance(d duty, began moment, end int64) {
	if p := r.duties[d]; p != nil {
		p.latest, p.end = max(p.latest, began), max(p.end, end)
	}
}

// beginWrite enters a write as unknown, which it stays unless finish is called.
func (r *recorder) beginWrite(m message, partition int32) (finish func(_ outcome, offset int64, _ error)) {
	var i int
	r.with(func(h *history) {
		i, r.sent[m] = len(h.Writes), r.now()
		h.Writes = append(h.Writes, write{Message: m, Partition: partition, Began: r.sent[m], Outcome: unknown})
	})
	return func(o outcome, offset int64, err error) {
		r.with(func(h *history) {
			w := &h.Writes[i]
			if w.Ended, w.Outcome, w.Offset = r.now(), o, offset; o == succeeded {
				r.advance(duty{m.Writer, partition}, w.Began, 0)
			} else {
				w.Error = err.Error()
			}
		})
	}
}

func (r *recorder) addRead(consumer, session string, partition int32, offset int64, value []byte) {
	m := parseMessage(value)
	r.with(func(h *history) {
		h.Reads = append(h.Reads, read{consumer, session, partition, offset, m, r.now()})
		r.advance(duty{consumer, partition}, r.sent[m], offset+1)
	})
}

func (r *recorder) addClaim(c claim) {
	r.with(func(h *history) { h.Claims = append(h.Claims, c) })
}

func (r *recorder) addQuery(q query) {
	r.with(func(h *history) {
		h.Queries = append(h.Queries, q)
		r.advance(duty{asker, noPartition}, q.Began, 0)
	})
}

func (r *recorder) complain(client string, began moment, err error, fatal bool) {
	r.with(func(h *history) {
		h.Complaints = append(h.Complaints, complaint{client, err.Error(), began, r.now(), fatal})
	})
}

// idleSince returns an error that names the duties with no progress since a moment, unless they need the excused broker.
func (r *recorder) idleSince(since moment, excused *broker) error {
	return r.lacking(func(_ duty, p *progress) bool { return p.latest < since && (excused == nil || p.needs != excused) })
}

// behindTheLog is idleSince for consumers that have yet to reach the end of the history's log.
func (r *recorder) behindTheLog() error {
	return r.lacking(func(d duty, p *progress) bool {
		return r.history.Consumers[d.client] != nil && p.end < int64(len(r.history.Log[d.partition]))
	})
}

func (r *recorder) lacking(lacks func(duty, *progress) bool) error {
	var names []string
	r.with(func(*history) {
		for d, p := range r.duties {
			if lacks(d, p) {
				names = append(names, fmt.Sprintf("%s/%d", d.client, d.partition))
			}
		}
	})
	if slices.Sort(names); len(names) > 0 {
		return fmt.Errorf("no progress from %v", names)
	}
	return nil
}

// acknowledged counts a writer's successes among the writes that began since a moment.
func (r *recorder) acknowledged(writer string, since moment) (count int) {
	r.with(func(h *history) {
		for i := len(h.Writes) - 1; i >= 0 && h.Writes[i].Began >= since; i-- {
			if w := h.Writes[i]; w.Message.Writer == writer && w.Outcome == succeeded {
				count++
			}
		}
	})
	return count
}

// resumed returns how long after a moment a writer had a new write acknowledged in every partition.
func (r *recorder) resumed(writer string, since moment) (after time.Duration, all bool) {
	first := map[int32]moment{}
	r.with(func(h *history) {
		for i := len(h.Writes) - 1; i >= 0 && h.Writes[i].Began >= since; i-- {
			if w := h.Writes[i]; w.Message.Writer == writer && w.Outcome == succeeded {
				first[w.Partition] = w.Ended
			}
		}
	})
	for _, ended := range first {
		after = max(after, ended-since)
	}
	return after, len(first) == partitions
}

func (r *recorder) sentAt(m message) (at moment) {
	r.with(func(*history) { at = r.sent[m] })
	return at
}
