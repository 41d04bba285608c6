package quota

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"
)

const (
	// burst is how much of its rate a client that has been quiet may use at once. It is Kafka's window.
	burst = 10 * time.Second
	// maxWait bounds one wait, since a door cannot tell whether a client that it does not read is still there.
	// What is owed beyond it is carried over.
	maxWait = 10 * time.Minute

	// maxMeters bounds the allowances that are tracked apart. Clients choose their own ids.
	maxMeters = 100_000
	// sweepEvery is the least time between two searches for meters that have run down.
	sweepEvery = 10 * time.Second
)

// meter is a leaky bucket: bytes go in as they are moved, and drain at the rate.
type meter struct {
	bytes float64
	rate  Rate
	at    time.Time
}

func (m meter) drained(now time.Time) meter {
	if now.After(m.at) {
		m.bytes, m.at = max(0, m.bytes-now.Sub(m.at).Seconds()*float64(m.rate)), now
	}
	return m
}

// charged returns the meter after some bytes, and how long it takes to get back within the burst.
func (m meter) charged(rate Rate, bytes int64, now time.Time) (meter, time.Duration) {
	m.rate = rate
	m = m.drained(now)
	m.bytes += float64(bytes)
	seconds := min(m.bytes/float64(rate)-burst.Seconds(), maxWait.Seconds())
	return m, max(0, time.Duration(seconds*float64(time.Second)).Round(time.Millisecond))
}

// account is the clients that draw on one allowance.
type account struct {
	kind Kind
	Entity
}

// meters has a meter for each account that has been used lately.
type meters struct {
	limit int
	seed  maphash.Seed

	mu     sync.Mutex
	byHash map[uint64]meter // a client id can be 32 KiB long
	swept  time.Time
}

func newMeters(limit int) *meters {
	return &meters{limit: limit, seed: maphash.MakeSeed(), byHash: map[uint64]meter{}}
}

// charge uses an account's own meter. With no room for one it uses the common
// meter of its quota, so that making up ids never lifts a limit.
func (all *meters) charge(own, common account, rate Rate, bytes int64, now time.Time) (wait time.Duration) {
	key := maphash.Comparable(all.seed, own)
	all.mu.Lock()
	defer all.mu.Unlock()
	if now.Sub(all.swept) >= sweepEvery {
		maps.DeleteFunc(all.byHash, func(_ uint64, m meter) bool { return m.drained(now).bytes == 0 })
		all.swept = now
	}
	if _, found := all.byHash[key]; !found && len(all.byHash) >= all.limit {
		key = maphash.Comparable(all.seed, common)
	}
	all.byHash[key], wait = all.byHash[key].charged(rate, bytes, now)
	return wait
}
