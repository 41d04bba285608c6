package classic_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/group/classic"
)

// Whatever members do, the generation never goes back, each request is
// answered once, and a group left alone ends up empty with no timer.
func TestAnyHistoryEndsCleanly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSim(t, time.Duration(rapid.IntRange(0, 3).Draw(t, "delay"))*time.Second)
		someone := func(t *rapid.T) classic.Identity {
			known := []classic.Identity{{}, {InstanceID: "a"}, {InstanceID: "b"}}
			for _, m := range s.Describe().Members {
				known = append(known, m.Identity, m.Identity)
			}
			return rapid.SampledFrom(known).Draw(t, "who")
		}
		var generation classic.Generation
		t.Repeat(map[string]func(*rapid.T){
			"join": func(t *rapid.T) {
				req := request(someone(t), rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y"}), 1, 2).Draw(t, "protocols")...)
				req.TwoStep = rapid.Bool().Draw(t, "two steps")
				s.send(req)
			},
			"sync":  func(t *rapid.T) { s.sync(someone(t)) },
			"leave": func(t *rapid.T) { s.leave(someone(t)) },
			"wait": func(t *rapid.T) {
				s.wait(time.Duration(rapid.IntRange(1, 70).Draw(t, "seconds"))*time.Second, someone(t))
			},
			"restart": func(*rapid.T) { s.restart() },
			"": func(t *rapid.T) {
				if s.saved.Generation < generation {
					t.Fatalf("generation went from %d to %d", generation, s.saved.Generation)
				}
				generation = s.saved.Generation
			},
		})
		s.wait(10 * time.Minute)
		if len(s.waiting) > 0 || !s.Idle() || !s.Deadline().IsZero() {
			t.Fatalf("%d requests unanswered, deadline %v, group %+v", len(s.waiting), s.Deadline(), s.Describe())
		}
	})
}
