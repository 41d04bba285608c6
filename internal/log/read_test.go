package log_test

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestFetchWaitsForMinBytes(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 2)
	reads := []log.Read{{Partition: first(orders), MaxBytes: 1 << 20}, {Partition: log.Partition{Topic: orders.ID, Index: 1}, MaxBytes: 1 << 20}}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.Log.Fetch(t.Context(), reads, log.Limits{MinBytes: 2500, MaxBytes: 1 << 20, MaxWait: time.Hour})()
	}()
	for _, p := range []int32{0, 1, 0} {
		f.Append(orders, p, record(strings.Repeat(".", 1000)))
	}
	<-done
	check.Same(t, "offsets reached", []log.Offset{reads[0].Offset, reads[1].Offset}, []log.Offset{2, 1})
}

func TestOnlyTheFirstBatchMayExceedTheLimits(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 3)
	for _, p := range []int32{1, 1, 2} {
		f.Append(orders, p, record(strings.Repeat(".", 5000)))
	}
	for _, source := range []string{"cache", "store"} {
		for _, limits := range [][2]int{{100, 1 << 20}, {1 << 20, 100}, {0, 0}} {
			reads := make([]log.Read, 3)
			for i := range reads {
				reads[i] = log.Read{Partition: log.Partition{Topic: orders.ID, Index: int32(i)}, MaxBytes: limits[0]}
			}
			f.Log.Fetch(t.Context(), reads, log.Limits{MaxBytes: limits[1]})()
			check.Same(t, "offsets reached in the "+source, []log.Offset{reads[0].Offset, reads[1].Offset, reads[2].Offset}, []log.Offset{0, 1, 0})
		}
		f.Log.EmptyCache()
	}
}

func TestOnlyTheCatalogCallsAnOffsetOutOfRange(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	f.fill(orders, 1, 10)
	f.anotherBroker().fill(orders, 3, 10)
	check.Same(t, "past the remembered end", f.consume(first(orders), 3, 100), []string{numbered(3, 10)})
	_, err := f.fetch(first(orders), 5, 100)
	check.Is(t, err, log.ErrOffsetOutOfRange)
}

func TestDamageIsNamedAndNeverSkipped(t *testing.T) {
	const second = store.Alignment // where the second flush lies
	for name, damage := range map[string]func(stored []byte) []byte{
		"a flipped bit":       func(s []byte) []byte { s[second+70] ^= 1; return s },
		"a wrong length":      func(s []byte) []byte { s[second+11]--; return s },
		"a zeroed block":      func(s []byte) []byte { clear(s[second : 2*second]); return s },
		"a misdirected write": func(s []byte) []byte { copy(s[second:], s[:second]); return s },
		"a file cut short":    func(s []byte) []byte { return s[:second+20] },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			orders := f.Topic("orders", 1)
			f.fill(orders, 3, 100)
			f.Log.EmptyCache()
			var segment string
			for segment = range storetest.Sizes(t, f.store, "log") {
				check.OK(t, os.WriteFile(f.store.Path(segment), damage(check.Must(os.ReadFile(f.store.Path(segment)))), 0))
			}
			before, err := f.fetch(first(orders), 0, 1<<20)
			check.OK(t, err)
			check.Same(t, "what comes before it", before, []string{numbered(0, 100)})
			_, fetchErr := f.fetch(first(orders), 1, 1<<20)
			_, scanErr := f.scan(first(orders), 0, 3)
			for _, err := range []error{fetchErr, scanErr} {
				check.Is(t, err, codec.ErrDamaged)
				check.Equal(t, "named in "+err.Error(), strings.Contains(err.Error(), segment) && strings.Contains(err.Error(), "offsets 1 to 1"), true)
			}
		})
	}
}

func TestADamagedIndexBlockIsAnErrorAndCanStillBeDeleted(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	f.fill(orders, 40, 3000)
	check.OK(t, f.Log.Upkeep(t.Context(), time.Now()))
	f.Log.EmptyCache()
	for name, size := range storetest.Sizes(t, f.store, "index") {
		check.OK(t, os.WriteFile(f.store.Path(name), make([]byte, size), 0))
	}
	_, err := f.fetch(first(orders), 0, 1<<20)
	check.Is(t, err, codec.ErrDamaged)
	check.OK(t, f.Topics.Delete(t.Context(), orders.ID))
	f.settle(0)
	check.Equal(t, "stored bytes", f.storedBytes("log")+f.storedBytes("index"), 0)
}

func TestFindByTime(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1, "retention.ms=-1")
	none := log.Mark{Offset: -1, Timestamp: -1}
	check.Equal(t, "newest of nothing", check.Must(f.Log.FindNewest(t.Context(), first(orders))), none)
	f.Append(orders, 0, batch.Record{Timestamp: 9000}, batch.Record{Timestamp: 50})
	for i := range int64(60) {
		f.Append(orders, 0, batch.Record{Timestamp: 100 * (i + 1)}, batch.Record{Timestamp: 10})
	}
	f.settle(0)
	check.Equal(t, "newest", check.Must(f.Log.FindNewest(t.Context(), first(orders))), log.Mark{Offset: 0, Timestamp: 9000})
	check.Must(f.Log.DeleteRecords(t.Context(), first(orders), 1))
	check.Equal(t, "newest once that is deleted", check.Must(f.Log.FindNewest(t.Context(), first(orders))), log.Mark{Offset: 120, Timestamp: 6000})
	for ms, want := range map[int64]log.Mark{0: {1, 50}, 51: {2, 100}, 2001: {42, 2100}, 6000: {120, 6000}, 6001: none, math.MaxInt64: none} {
		check.Equal(t, "found", check.Must(f.Log.FindTime(t.Context(), first(orders), ms)), want)
	}
}

func TestABusyPartitionDoesNotStarveOneThatLags(t *testing.T) {
	f := newFixture(t)
	lagging, busy := f.Topic("lagging", 1), f.Topic("busy", 1)
	f.fill(lagging, 1, 1000)
	f.Log.EmptyCache()
	f.fill(busy, 1, 1000)
	reads := []log.Read{{Partition: first(lagging), MaxBytes: 1500}, {Partition: first(busy), MaxBytes: 1500}}
	defer f.Log.Fetch(t.Context(), reads, log.Limits{MaxBytes: 1500})()
	check.Equal(t, "the first in the request is served", reads[0].Offset, 1)
}
