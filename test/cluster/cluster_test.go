package cluster

import (
	"context"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

const longRounds = 3

var (
	seed = flag.Uint64("seed", 1, "the seed of the faults")
	long = flag.Bool("long", false, "go through the faults three times, with those that take a minute")
)

func TestFaults(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"s3", "directory"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log("seed", *seed)
			trial := startTrial(newSite(t, name == "s3", true), rand.New(rand.NewPCG(*seed, uint64(i))))
			defer trial.dumpIfFailed()
			rounds := 1
			if *long {
				rounds = longRounds
			}
			for range rounds {
				for _, f := range trial.plan(*long) {
					trial.suffer(f)
				}
			}
			trial.awaitUpkeep()
			trial.conclude()
		})
	}
}

// startTrial starts three brokers at once, with their clocks apart, and their clients.
func startTrial(s *site, dice *rand.Rand) *trial {
	for range 3 {
		s.addBroker()
	}
	t := &trial{workload: &workload{site: s}, dice: dice, drivesLeft: dice.Perm(drives), storedOnce: map[string]bool{}}
	t.dealClocks()
	start(s.brokers...)
	t.checkClocks()
	s.awaitAllLive()
	t.workload = startWorkload(s)
	s.t.Cleanup(t.saveHistory)
	t.awaitProgress(nil)
	return t
}

// conclude reads everything through brokers that remember nothing, and checks the history against it.
func (t *trial) conclude() {
	t.t.Logf("%5.1f s  the load ends", t.now().Seconds())
	t.writers.stop()
	t.askers.stop()
	for _, producer := range t.producers {
		await(t.t, "the producers get their last answers", producer.Flush)
	}
	// With every process that was sent a write gone, none can still land.
	stop(t.brokers...)
	start(t.brokers...)
	check.OK(t.t, t.ask(t.t.Context(), t.brokers[0], theTable)) // it may need to write
	t.closeLedger(t.brokers[0])
	if t.minio != nil {
		t.removeSecondDrive()
	}
	t.readLog(t.brokers[1])
	for _, b := range t.brokers {
		check.OK(t.t, t.ask(t.t.Context(), b, theTable))
	}
	check.OK(t.t, t.ask(t.t.Context(), t.brokers[2], theTopic))

	// The checker names any consumer that is still behind after this.
	ctx, cancel := context.WithTimeout(t.t.Context(), patience)
	defer cancel()
	for t.behindTheLog() != nil && pause(ctx, writePause) {
	}
	t.readers.stop()
	t.with(func(h *history) {
		t.t.Logf("%5.1f s  %v", t.now().Seconds(), h)
		if err := h.check(); err != nil {
			t.t.Error(err)
		}
	})
}

// saveHistory puts it beside the brokers' logs, which go test keeps if it is given -artifacts.
func (t *trial) saveHistory() {
	t.with(func(h *history) {
		check.OK(t.t, os.WriteFile(filepath.Join(t.artifacts, "history.json"), check.Must(json.Marshal(h)), 0o600))
	})
}
