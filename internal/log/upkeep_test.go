package log_test

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestRetentionByTimeFreesTheDisk(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1, "retention.ms=3600000")
	f.fill(orders, 100, 30_000)
	f.settle(50 * time.Minute)
	check.Equal(t, "start before its time", f.bounds(orders).Start, 0)
	f.settle(61 * time.Minute)
	check.Equal(t, "bounds", f.bounds(orders), log.Bounds{Start: 100, End: 100, Stable: 100, Appended: f.bounds(orders).Appended})
	check.Equal(t, "stored bytes", f.storedBytes("log")+f.storedBytes("index"), 0)
	check.Equal(t, "next offset", f.Append(orders, 0, record("next")), 100)
}

func TestRecordsWithOldTimestampsStayAWhile(t *testing.T) {
	f := newFixture(t)
	old, timeless := f.Topic("old", 1), f.Topic("timeless", 1)
	f.Append(old, 0, batch.Record{Timestamp: 1})
	f.Append(timeless, 0, batch.Record{Timestamp: batch.NoTimestamp})
	f.settle(4 * time.Minute)
	check.Equal(t, "start at first", f.bounds(old).Start, 0)
	f.settle(6 * time.Minute)
	check.Equal(t, "start later", f.bounds(old).Start, 1)
	check.Equal(t, "start where age counts from the append", f.bounds(timeless).Start, 0)
}

func TestRetentionBySizeKeepsAtLeastItsBytes(t *testing.T) {
	f := newFixture(t)
	orders, compacted := f.Topic("orders", 1, "retention.bytes=300000"), f.Topic("kept", 1, "retention.bytes=1", "cleanup.policy=compact")
	f.fill(compacted, 2, 10)
	f.fill(orders, 200, 30_000)
	f.settle(0)
	check.Equal(t, "start", f.bounds(orders).Start, 190)
	check.Equal(t, "start where the policy is not to delete", f.bounds(compacted).Start, 0)
	check.Equal(t, "records", len(f.consume(first(orders), 190, 1<<20)), 10)
	check.Equal(t, "under two segments remain", f.storedBytes("log") < 2<<20, true)
}

func TestAHoldKeepsBytesFromRetentionAndDeleteRecords(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1, "retention.ms=1000")
	f.fill(orders, 50, 10)
	check.OK(t, f.hold(orders, 20))
	check.Equal(t, "start", check.Must(f.Log.DeleteRecords(t.Context(), first(orders), 30)), 30)
	f.settle(time.Hour)
	_, err := f.fetch(first(orders), 29, 100)
	check.Is(t, err, log.ErrOffsetOutOfRange)
	check.Equal(t, "held records", len(check.Must(f.scan(first(orders), 20, 50))), 30)
	_, err = f.scan(first(orders), 19, 50)
	check.Is(t, err, log.ErrOffsetOutOfRange)
	check.OK(t, f.hold(orders, 50))
	f.settle(time.Hour)
	check.Equal(t, "stored bytes", f.storedBytes("log"), 0)
}

func TestANewHoldLosesToATrim(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1, "retention.ms=1000")
	f.fill(orders, 5, 10)
	var b catalog.Batch
	check.OK(t, log.SetHold(t.Context(), f.Catalog, &b, orders.ID, "test", []log.Offset{0}))
	f.settle(time.Hour)
	_, err := f.Catalog.Commit(t.Context(), &b)
	check.Is(t, err, catalog.ErrConflict)
	check.Is(t, f.hold(orders, 0), catalog.ErrConflict)
	check.OK(t, f.hold(orders, 5))
}

func TestFoldingShrinksTheCatalogAndMovesNoData(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	f.fill(orders, 200, 4000)
	segments := storetest.Sizes(t, f.store, "log")
	check.Equal(t, "spans before", f.keys("l/s/"), 12)
	f.settle(0)
	check.Equal(t, "spans after", f.keys("l/s/"), 1)
	check.Same(t, "segments", storetest.Sizes(t, f.store, "log"), segments)
	f.Log.EmptyCache()
	check.Equal(t, "a folded record", f.consume(first(orders), 77, 1<<20)[0], numbered(77, 4000))
}

// interleave fills segments in which "kept" has a share of the bytes, and deletes the rest.
func (f *fixture) interleave(keptSize, deletedSize int, configs ...string) log.Partition {
	kept, deleted := f.Topic("kept", 1, configs...), f.Topic("deleted", 1)
	for range 100 {
		f.fill(kept, 1, keptSize)
		f.fill(deleted, 1, deletedSize)
	}
	check.OK(f.t, f.Topics.Delete(f.t.Context(), deleted.ID))
	return first(kept)
}

func TestSparseSegmentsAreRewritten(t *testing.T) {
	f := newFixture(t)
	kept := f.interleave(4000, 40_000)
	want := f.consume(kept, 0, 1<<20)
	f.settle(0)
	f.Log.EmptyCache()
	check.Equal(t, "little more than the live bytes remain", f.storedBytes("log") < 420_000, true)
	check.Same(t, "values", f.consume(kept, 0, 1<<20), want)
}

func TestSegmentsAboutToExpireAreNotRewritten(t *testing.T) {
	f := newFixture(t)
	f.interleave(4000, 40_000, "retention.ms=300000")
	f.settle(0)
	check.Equal(t, "the segments remain", f.storedBytes("log") > 4_000_000, true)
}

func TestAFullDiskGetsBackEvenASmallShare(t *testing.T) {
	f := newFixture(t)
	f.interleave(32_000, 8000)
	f.settle(0)
	check.Equal(t, "with room to spare the segments remain", f.storedBytes("log") > 4_000_000, true)
	f.store.SetSpace(func() store.Space { return store.Space{FreeBytes: 10 << 20, TotalBytes: 1 << 30} })
	check.Is(t, f.Files.MeasureRoom(), store.ErrFull)
	f.settle(0)
	check.Equal(t, "when full only the live bytes remain", f.storedBytes("log") < 3_300_000, true)
}
