package log_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/store/storetest"
	"github.com/penstock-io/penstock/internal/topic"
)

func TestConcurrentStreamsKeepTheirOrder(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 3)
	const streams, appends = 4, 60
	all := make([][]log.Write, streams*appends)
	var producers sync.WaitGroup
	for s := range streams {
		producers.Go(func() {
			stream := f.Log.NewStream()
			var last *log.Append
			for i := range appends {
				size := []int{10, 3000, 70_000}[i%3] // the largest are written from their own frames
				var writes []log.Write
				for p := range orders.Partitions {
					writes = append(writes, log.Write{Topic: orders, Partition: p, Batch: batch.Build(batch.Anonymous, record(fmt.Sprint(s, i, strings.Repeat(".", size))))})
				}
				all[s*appends+i], last = writes, logtest.Submit(f.Log, stream, writes)
			}
			<-last.Done()
		})
	}
	producers.Wait()
	for _, source := range []string{"cache", "store"} {
		for p := range orders.Partitions {
			values := f.consume(log.Partition{Topic: orders.ID, Index: p}, 0, 1<<20)
			check.Equal(t, "records in the "+source, len(values), len(all))
			for n, writes := range all {
				check.OK(t, writes[p].Err)
				check.Equal(t, "value", strings.TrimRight(values[writes[p].Base], "."), fmt.Sprint(n/appends, n%appends))
				check.Equal(t, "after its stream's last", n%appends == 0 || writes[p].Base > all[n-1][p].Base, true)
			}
		}
		f.Log.EmptyCache()
	}
	check.Equal(t, "buffers still in use", f.Log.LentBuffers(), 0)
	check.OK(t, f.Log.Audit(t.Context()))
}

func sent(id int64, epoch int16, sequence int32) batch.Batch {
	return batch.Build(batch.Origin{ProducerID: id, Epoch: epoch, Sequence: sequence}, record("a"), record("b"))
}

func TestIdempotence(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	for _, step := range []struct {
		name    string
		batch   batch.Batch
		want    log.Offset
		wantErr error
	}{
		{"an unknown producer may start anywhere", sent(7, 0, math.MaxInt32-2), 0, nil},
		{"a batch may run over the last sequence", sent(7, 0, math.MaxInt32), 2, nil},
		{"sequences wrap to zero", sent(7, 0, 1), 4, nil},
		{"a repeat gets its first offset", sent(7, 0, math.MaxInt32), 2, nil},
		{"a gap is refused", sent(7, 0, 4), 0, log.ErrOutOfOrder},
		{"a new epoch must start at zero", sent(7, 1, 3), 0, log.ErrOutOfOrder},
		{"a new epoch takes over", sent(7, 1, 0), 6, nil},
		{"the old epoch is fenced, repeats too", sent(7, 0, 1), 0, log.ErrStaleEpoch},
	} {
		w := f.Write(orders, 0, step.batch)
		check.Is(t, w.Err, step.wantErr)
		check.Equal(t, step.name, w.Base, step.want)
	}
	check.Equal(t, "end", f.bounds(orders).End, 8)
	check.OK(t, f.Log.Audit(t.Context()))
}

func TestProducersOutsideTheHeadAreRememberedForADay(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	const producers = 30
	for range 2 {
		for id := range int64(producers) {
			check.Equal(t, "offset", f.Write(orders, 0, sent(id, 0, 0)).Base, log.Offset(2*id))
		}
	}
	check.OK(t, f.Log.ExpireProducers(t.Context(), time.Now().Add(23*time.Hour)))
	check.Is(t, f.Write(orders, 0, sent(0, 0, 9)).Err, log.ErrOutOfOrder)
	check.OK(t, f.Log.ExpireProducers(t.Context(), time.Now().Add(25*time.Hour)))
	check.Equal(t, "producer keys", f.keys("l/p/"), 0)
	check.OK(t, f.Write(orders, 0, sent(0, 0, 9)).Err)
}

func TestTwoBrokersShareAPartition(t *testing.T) {
	one := newFixture(t)
	orders := one.Topic("orders", 1)
	two := one.anotherBroker()
	check.Equal(t, "through one", one.Write(orders, 0, sent(1, 0, 0)).Base, 0)
	check.Equal(t, "through two", two.Write(orders, 0, sent(1, 0, 2)).Base, 2)
	check.Equal(t, "what one's stale head calls a gap", one.Write(orders, 0, sent(1, 0, 4)).Base, 4)
	check.Equal(t, "what two's stale head calls new", two.Write(orders, 0, sent(1, 0, 4)).Base, 4)
	check.Equal(t, "records", len(one.consume(first(orders), 0, 1<<20)), 6)
	check.Equal(t, "producer ids differ", check.Must(one.Log.NewProducerID(t.Context())) == check.Must(two.Log.NewProducerID(t.Context())), false)
}

func TestAFailedFlushFailsTheRestOfItsStream(t *testing.T) {
	for _, op := range []storetest.Op{storetest.CreateSegment, storetest.Write, storetest.Sync} {
		f := newFixture(t)
		orders := f.Topic("orders", 1)
		var fired atomic.Bool
		reached, proceed := make(chan struct{}), make(chan struct{})
		f.store.Inject(func(called storetest.Op, _ string) storetest.Fault {
			if called != op || fired.Swap(true) {
				return storetest.None
			}
			close(reached)
			<-proceed
			return storetest.Fail
		})
		stream := f.Log.NewStream()
		lost, later := []log.Write{{Topic: orders, Batch: sent(1, 0, 0)}}, []log.Write{{Topic: orders, Batch: sent(1, 0, 2)}}
		logtest.Submit(f.Log, stream, lost)
		<-reached
		last := logtest.Submit(f.Log, stream, later)
		close(proceed)
		<-last.Done()
		check.Is(t, lost[0].Err, log.ErrStorage)
		check.Is(t, later[0].Err, log.ErrStorage)
		check.Is(t, stream.Err(), storetest.ErrInjected)
		check.Equal(t, "offset of the retry", f.Append(orders, 0, record("again")), 0)
		f.settle(0)
		check.Same(t, "values", f.consume(first(orders), 0, 1<<20), []string{"again"})
	}
}

func TestACommitThatFailsOrLosesItsReplyAppliesOnce(t *testing.T) {
	for _, fault := range []catalogtest.Fault{catalogtest.Fail, catalogtest.LoseReply} {
		f := newFixture(t)
		orders := f.Topic("orders", 1)
		f.Append(orders, 0, record("first"))
		var fired atomic.Bool
		f.catalog.Inject(func(*catalog.Batch) catalogtest.Fault {
			if fired.Swap(true) {
				return catalogtest.None
			}
			return fault
		})
		check.Equal(t, "offset", f.Append(orders, 0, record("second")), 1)
		check.Equal(t, "the fault fired", fired.Load(), true)
		check.Same(t, "values", f.consume(first(orders), 0, 1<<20), []string{"first", "second"})
		check.OK(t, f.Log.Audit(t.Context()))
	}
}

func TestAppendToADeletedTopicIsRefused(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	f.fill(orders, 40, 10)
	check.OK(t, f.Topics.Delete(t.Context(), orders.ID))
	f.settle(0)
	check.Is(t, f.Write(orders, 0, sent(1, 0, 0)).Err, topic.ErrUnknown)
	f.settle(2 * time.Hour)
	check.Equal(t, "keys", f.keys("l/"), 0)
	check.Equal(t, "stored bytes", f.storedBytes("log")+f.storedBytes("index"), 0)
}

func TestOnlyBatchesReachTheStore(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	const secret = "refused or not a batch"
	b := batch.Build(batch.Anonymous, record(strings.Repeat(".", 200_000)))
	frame := check.Must(f.Log.NewFrame(t.Context(), len(b)+2*len(secret)))
	copy(frame.Bytes(), secret+string(b)+secret)
	<-f.Log.NewStream().Submit(frame, []log.Write{{Topic: orders, Batch: frame.Bytes()[len(secret):][:len(b)]}}).Done()
	check.Equal(t, "end", f.bounds(orders).End, 1)
	for name := range storetest.Sizes(t, f.store, "log") {
		check.Equal(t, "found in "+name, bytes.Contains(check.Must(os.ReadFile(f.store.Path(name))), []byte(secret)), false)
	}
}
