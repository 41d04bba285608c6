package quota

import (
	"strconv"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
)

var start = time.Unix(1_700_000_000, 0)

func TestMeter(t *testing.T) {
	var m meter
	for _, step := range []struct {
		name  string
		at    time.Duration
		rate  Rate
		bytes int64
		want  time.Duration
	}{
		{"a burst is free", 0, 100, 1000, 0},
		{"what follows is paid for at the rate", 0, 100, 250, 2500 * time.Millisecond},
		{"waiting pays", 2 * time.Second, 100, 0, 500 * time.Millisecond},
		{"a clock that is behind pays nothing", time.Second, 100, 0, 500 * time.Millisecond},
		{"a long silence earns only one burst", time.Hour, 100, 1100, time.Second},
		{"a higher rate applies to what is owed", time.Hour, 110, 0, 0},
		{"one wait is bounded", time.Hour, 1, 1 << 50, maxWait},
		{"and the rest is carried over", 2 * time.Hour, 1, 0, maxWait},
	} {
		var wait time.Duration
		m, wait = m.charged(step.rate, step.bytes, start.Add(step.at))
		check.Equal(t, step.name, wait, step.want)
	}
}

func TestAClientThatWaitsGetsItsRate(t *testing.T) {
	var m meter
	now := start
	for range 1010 {
		var wait time.Duration
		m, wait = m.charged(1000, 1000, now)
		now = now.Add(wait)
	}
	check.Equal(t, "time for all but the burst", now.Sub(start), 1000*time.Second)
}

func TestMadeUpIDsTakeBoundedMemoryAndGainNothing(t *testing.T) {
	all, byDefault := newMeters(3), Entity{ClientID: Part{Scope: Default}}
	charge := func(id int, now time.Time) time.Duration {
		return all.charge(account{Produce, byDefault.filledIn(Client{ID: strconv.Itoa(id)})}, account{Produce, byDefault}, 100, 1000, now)
	}
	for id, want := range []time.Duration{0, 0, 0, 0, burst, 2 * burst} {
		check.Equal(t, "wait", charge(id, start), want)
	}
	check.Equal(t, "meters", len(all.byHash), 4)
	check.Equal(t, "wait once all have run down", charge(9, start.Add(time.Minute)), 0)
	check.Equal(t, "meters left", len(all.byHash), 1)
}
