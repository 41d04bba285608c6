package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"
)

// trial is a workload under faults.
type trial struct {
	*workload
	dice *rand.Rand

	drivesLeft []int
	storedOnce map[string]bool // every file that has been seen in the store
}

// fault returns once it is over, having made sure that it fired.
type fault struct {
	name   string
	inject func(*trial)
	// unnoticed says that no error may reach an application.
	unnoticed      bool
	restarts       bool
	onlyS3, isLong bool
}

var faults = []fault{
	{name: "kill one broker", inject: (*trial).killOne, restarts: true},
	{name: "kill every broker", inject: (*trial).killAll, restarts: true},
	{name: "freeze a broker for 1 s", inject: (*trial).freezeBriefly},
	{name: "freeze a broker for 60 s", inject: (*trial).freezeUntilFenced, isLong: true},
	{name: "rolling restart", inject: (*trial).rollingRestart, restarts: true, unnoticed: true},
	{name: "cut off from the catalog", inject: (*trial).cutFromCatalog},
	{name: "cut off from the store", inject: (*trial).cutFromStore, onlyS3: true},
	{name: "cut off from both", inject: (*trial).cutFromBoth, onlyS3: true},
	{name: "cut off until fenced", inject: (*trial).cutUntilFenced, isLong: true},
	{name: "restart PostgreSQL", inject: (*trial).restartPostgres},
	{name: "fail over to the standby", inject: (*trial).failOver},
	{name: "lose replies to writes", inject: (*trial).loseReplies},
	{name: "drop every notice", inject: (*trial).dropNotices, unnoticed: true},
	{name: "two brokers rush one partition", inject: (*trial).contend, unnoticed: true},
	{name: "delete a topic in use", inject: (*trial).deleteInUse, unnoticed: true},
	{name: "remove a drive", inject: (*trial).removeFirstDrive, onlyS3: true},
}

// plan returns the faults that suit the site, in a random order.
func (t *trial) plan(long bool) []fault {
	plan := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.onlyS3 && t.minio == nil || f.isLong && !long })
	t.dice.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	if long {
		return plan
	}
	// Restarts come last, or the run would wait for upkeep: no file is deleted for
	// 30 s after a kill, and a broker merges its objects once they are 20 s old.
	var first, last []fault
	for _, f := range plan {
		if f.restarts {
			last = append(last, f)
		} else {
			first = append(first, f)
		}
	}
	return append(first, last...)
}

func (t *trial) suffer(f fault) {
	// A rebalance races each fault, unless the errors that it causes by itself would count.
	if f.unnoticed {
		t.awaitStableGroup()
	} else {
		t.rebalance()
	}
	pause(t.t.Context(), time.Duration(t.dice.Int64N(int64(3*writePause))))
	from := t.now()
	t.t.Logf("%5.1f s  %s", from.Seconds(), f.name)
	f.inject(t)
	t.awaitAllLive()
	t.awaitProgress(nil)
	t.with(func(h *history) { h.Periods = append(h.Periods, period{f.name, from, t.now(), f.unnoticed}) })
	t.watchStore()
}

func (t *trial) note(format string, args ...any) {
	t.t.Helper()
	t.t.Logf("         "+format, args...)
}

// returnToService waits until a broker that was cut off or frozen answers queries again.
func (t *trial) returnToService(b *broker) {
	await(t.t, b.name+" answers a query", func(ctx context.Context) error { return t.ask(ctx, b, theTable) })
	b.inService.Store(true)
}

func (t *trial) anyBroker() *broker { return t.brokers[t.dice.IntN(len(t.brokers))] }

// victim is the group's coordinator half of the time, and otherwise any broker.
func (t *trial) victim() *broker {
	chosen := t.anyBroker()
	if t.dice.IntN(2) == 0 {
		await(t.t, "the coordinator is known", func(ctx context.Context) error {
			found := t.admin.FindGroupCoordinators(ctx, groupName)[groupName]
			if i := slices.IndexFunc(t.brokers, func(b *broker) bool { return b.kafka == addrOf(found.Host, found.Port) }); i >= 0 {
				chosen = t.brokers[i]
			}
			return found.Err
		})
	}
	t.note("%s is the victim", chosen)
	return chosen
}
