package files

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestAFileGoesWithItsLastLiveByte(t *testing.T) {
	b := newGround(t).start()
	f, uncommitted := b.add(), b.write(Index)
	b.commit(func(c *Change) { c.Release(f.ID, f.Size-1) })
	b.sweep()
	b.expect("a file with one live byte", f, true)
	b.commit(func(c *Change) { c.Release(f.ID, 1) })
	b.sweep()
	b.expect("a dead file", f, false)
	b.expect("a file that may yet be added", uncommitted, true)
	check.Equal(t, "records of files", len(b.keys(livePrefix))+len(b.keys(deadPrefix)), 0)
}

func TestASegmentStaysUntilItIsSealed(t *testing.T) {
	b := newGround(t).start()
	used, unused := b.write(Segment), b.write(Segment)
	b.commit(func(c *Change) { c.Extend(used.ID, 10, 4) })
	b.commit(func(c *Change) { c.Release(used.ID, 4) })
	b.sweep()
	b.expect("an open segment", used, true)
	b.commit(func(c *Change) {
		c.Seal(used.ID, 10)
		c.Seal(unused.ID, 10)
	})
	b.sweep()
	b.expect("a sealed segment", used, false)
	b.expect("one that no commit used", unused, false)
}

func TestAPinKeepsOnlyWhatItCouldSee(t *testing.T) {
	b := newGround(t).start()
	f := b.add()
	release := b.Pin()
	b.remove(f)
	b.sweep()
	b.expect("a pinned file", f, true)
	defer b.Pin()()
	release()
	b.sweep()
	b.expect("a file that died before the remaining pin", f, false)
}

func TestAnotherBrokersPinKeepsAFile(t *testing.T) {
	g := newGround(t)
	sweeper, reader := g.start(patient), g.start(patient)
	f := sweeper.add()
	release := reader.Pin()
	sweeper.remove(f)
	beat := reader.heartbeat()
	rounds := func() {
		for range 4 {
			sweeper.sweep()
			check.OK(t, beat(t.Context()))
		}
	}
	rounds()
	g.expect("a pinned file", f, true)
	release()
	rounds()
	g.expect("a released file", f, false)
}

func TestADeadWriterIsClearedUpAfter(t *testing.T) {
	g := newGround(t)
	dead := g.start()
	committed, uncommitted, segment, removed := dead.add(), dead.write(Index), dead.write(Segment), dead.add()
	dead.commit(func(c *Change) { c.Extend(segment.ID, 4, 4) })
	dead.Pin()
	dead.remove(removed)
	check.OK(t, putEmpty(t.Context(), g.store, "log/notes.segment"))

	g.start().sweep()
	g.expect("a committed file", committed, true)
	g.expect("an uncommitted file", uncommitted, false)
	g.expect("a file that only it had pinned", removed, false)
	check.Equal(t, "its segment", g.usage(segment.ID), Usage{ID: segment.ID, Kind: Segment, Size: 10, Claimed: 4, Live: 4})
	check.Same(t, "the log's folder", storetest.Sizes(t, g.store, "log"), map[string]int64{segment.Name(): 10, "log/notes.segment": 0})
	check.Equal(t, "writers", len(g.keys(writerPrefix)), 1)
	check.Equal(t, "marks", len(storetest.Sizes(t, g.store, marksFolder)), 1)
}

func TestAFencedWriterCannotAddWhatMayBeDeleted(t *testing.T) {
	g := newGround(t)
	slow := g.start(patient)
	f := slow.write(Table)
	g.start().sweep()

	_, err := slow.try(t.Context(), func(c *Change) { c.Add(f) })
	check.Is(t, err, ErrFenced)
	check.Equal(t, "usage", g.usage(f.ID), Usage{})
	check.Equal(t, "it owns the file", slow.Owns(f.ID), false)
	next := slow.add()
	check.Equal(t, "its new writer id", next.ID.Writer, 3)
	slow.sweep()
	g.expect("its next file", next, true)
}

func TestOnlyAWriterThatStandsStillIsFenced(t *testing.T) {
	g := newGround(t)
	watcher, busy, still, stopped := g.start(patient), g.start(), g.start(), g.start()
	ofBusy, ofStill, ofStopped := busy.write(Table), still.write(Table), stopped.write(Table)
	check.OK(t, stopped.Close(t.Context()))
	watcher.sweep()
	g.expect("a stopped writer's file", ofStopped, false)
	g.expect("a quiet writer's file", ofStill, true)

	for id, seen := range watcher.sweeper.sightings {
		watcher.sweeper.sightings[id] = sighting{seen.version, seen.at.Add(-2 * time.Hour)}
	}
	busy.add()
	watcher.sweep()
	g.expect("a busy writer's file", ofBusy, true)
	g.expect("a dead writer's file", ofStill, false)
}

func TestAFailedDeletionHoldsUpNoOtherAndIsTriedAgain(t *testing.T) {
	b := newGround(t).start()
	stuck, dead, discarded := b.add(), b.add(), b.write(Index)
	b.remove(stuck)
	b.remove(dead)
	b.Discard(discarded)
	b.ground.store.Inject(func(_ storetest.Op, name string) storetest.Fault {
		if name == stuck.Name() {
			return storetest.Fail
		}
		return storetest.None
	})
	check.Is(t, b.Sweep(t.Context()), storetest.ErrInjected)
	b.expect("another dead file", dead, false)
	b.expect("a discarded file", discarded, false)
	b.ground.store.Inject(nil)
	b.sweep()
	b.expect("the stuck file", stuck, false)
}

func TestSweepingRunsByItself(t *testing.T) {
	b := newGround(t).start(func(cfg *Config) { cfg.Interval = time.Millisecond })
	f := b.add()
	b.remove(f)
	check.Eventually(t, "the dead file is deleted", func() bool { return !b.has(f) })
}

func TestBelowTheReserveOnlyProduceIsRefused(t *testing.T) {
	g := newGround(t)
	space := store.Space{FreeBytes: 100, TotalBytes: 1000}
	g.store.SetSpace(func() store.Space { return space })
	b := g.start()
	check.Equal(t, "reserve", b.ReserveBytes(), 100)
	check.OK(t, b.Room())

	space.FreeBytes--
	check.Is(t, b.MeasureRoom(), store.ErrFull)
	b.remove(b.add())
	space.FreeBytes++
	b.sweep()
	check.OK(t, b.Room())

	space = store.Space{FreeBytes: 1 << 30, TotalBytes: 1 << 40}
	large := g.start()
	check.Equal(t, "a large disk's reserve", large.ReserveBytes(), maxDefaultReserveBytes)
	check.Is(t, large.Room(), store.ErrFull)
	check.Equal(t, "spare bytes", large.SpareBytes(), 0)
	small := g.start(func(cfg *Config) { cfg.ReserveBytes = 1 << 20 })
	check.Equal(t, "spare bytes over a small reserve", small.SpareBytes(), 1<<30-1<<20)

	space = store.Space{}
	check.OK(t, large.MeasureRoom())
}
