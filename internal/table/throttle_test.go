package table

import (
	"context"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestThrottle(t *testing.T) {
	admits := func(th *throttle, bytes int64) bool {
		_, wait := th.admit(bytes, true)
		return wait == nil
	}
	between := func(written, appended int64) tail { return tail{{position{0, written}, position{1, appended}}} }

	var th throttle
	th.measure(between(0, 60), 100)
	check.Equal(t, "up to the limit", admits(&th, 39), true)
	check.Equal(t, "a batch that crosses it", admits(&th, 900), true)
	check.Equal(t, "past it", admits(&th, 1), false)

	th.measure(between(0, 999), 100)
	check.Equal(t, "with nothing written out", admits(&th, 1), false)
	th.measure(between(80, 999), 100)
	check.Equal(t, "half of what was written out", admits(&th, 40), true)
	check.Equal(t, "more than half", admits(&th, 1), false)
}

// stall returns a fixture with a backlog, whose write-out has begun and waits for its fate.
func stall(t *testing.T, backfill bool, configs ...string) (*fixture, chan<- storetest.Fault) {
	f := newFixture(t, Config{TailBytes: smallTails, TailAge: never}, 1, configs...)
	fate, begun := make(chan storetest.Fault), make(chan bool, 1)
	f.onPut(func() storetest.Fault {
		select {
		case begun <- true:
		default:
		}
		select {
		case fault := <-fate:
			return fault
		case <-t.Context().Done():
			return storetest.Fail
		}
	})
	if !backfill {
		f.alter(topic.TableFormatConfig, topic.FormatJSON)
	}
	f.produce(0, 3000)
	f.alter(topic.TableFormatConfig, topic.FormatJSON)
	f.tables.keeper(events).wake()
	<-begun
	return f, fate
}

// slowed reports whether a producer would have to wait.
func (f *fixture) slowed() bool {
	impatient, cancel := context.WithCancel(f.t.Context())
	cancel()
	return f.tables.Admit(impatient, f.topic, 1) != nil
}

func TestABacklogSlowsProducers(t *testing.T) {
	for name, relieve := range map[string]func(*fixture, chan<- storetest.Fault){
		"until it is written out": func(_ *fixture, fate chan<- storetest.Fault) { close(fate) },
		"until the table fails":   func(_ *fixture, fate chan<- storetest.Fault) { fate <- storetest.Fail },
		"until the topic is deleted": func(f *fixture, fate chan<- storetest.Fault) {
			check.OK(f.t, f.Topics.Delete(f.t.Context(), f.topic.ID))
			close(fate)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, fate := stall(t, false)
			check.Equal(t, "slowed", f.slowed(), true)
			admitted := make(chan error)
			go func() { admitted <- f.tables.Admit(t.Context(), f.topic, 1) }()
			relieve(f, fate)
			check.OK(t, <-admitted)
		})
	}
}

func TestSomeBacklogsSlowNobody(t *testing.T) {
	t.Run("a backfill", func(t *testing.T) {
		f, _ := stall(t, true)
		check.Equal(t, "slowed", f.slowed(), false)
	})
	t.Run("one without backpressure", func(t *testing.T) {
		f, _ := stall(t, false, "table.backpressure=false")
		check.Equal(t, "slowed", f.slowed(), false)
	})
}
