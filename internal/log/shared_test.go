package log_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

// objects makes an object store of any other, and counts its ranged reads.
type objects struct {
	store.Store
	reads atomic.Int64
}

func (s *objects) PutBuffers(ctx context.Context, name string, buffers [][]byte) error {
	return s.Put(ctx, name, func(w io.Writer) error {
		for _, b := range buffers {
			if _, err := w.Write(b); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *objects) ReadAt(ctx context.Context, name string, p []byte, position int64) (int, error) {
	s.reads.Add(1)
	return s.Store.ReadAt(ctx, name, p, position)
}

func onObjects(t *testing.T) (*fixture, *objects) {
	s := &objects{Store: storetest.New(t)}
	return &fixture{t: t, Env: logtest.New(t, func(c *log.Config) {
		c.Store, c.Interval, c.FlushInterval, c.SegmentBytes = s, time.Hour, time.Microsecond, 64<<20
	})}, s
}

func TestMergedObjectsLetAPartitionBeReadInOneRequest(t *testing.T) {
	f, s := onObjects(t)
	orders := f.Topic("orders", 4)
	for i := range log.Offset(40) {
		writes := make([]log.Write, 4)
		for p := range writes {
			writes[p] = log.Write{Topic: orders, Partition: int32(p), Batch: batch.Build(batch.Anonymous, record(numbered(i, 1000)))}
		}
		check.OK(t, f.Log.Append(t.Context(), writes, nil))
	}
	want := f.consume(first(orders), 0, 1<<20)
	check.Equal(t, "objects before", len(storetest.Sizes(t, s, "log")), 40)
	f.settle(0)
	check.Equal(t, "objects after", len(storetest.Sizes(t, s, "log")), 1)
	f.Log.EmptyCache()
	s.reads.Store(0)
	check.Same(t, "values", f.consume(first(orders), 0, 1<<20), want)
	check.Equal(t, "requests", s.reads.Load(), 1)
}

func TestObjectsOfLargeExtentsAreNotMerged(t *testing.T) {
	f, s := onObjects(t)
	f.fill(f.Topic("orders", 1), 17, 600_000)
	f.settle(0)
	check.Equal(t, "objects", len(storetest.Sizes(t, s, "log")), 17)
}

func TestAnObjectOfOnlyDuplicatesIsDeleted(t *testing.T) {
	f, s := onObjects(t)
	orders := f.Topic("orders", 1)
	for range 2 {
		check.OK(t, f.Write(orders, 0, batch.Build(batch.Origin{ProducerID: 1}, record("once"))).Err)
	}
	check.Eventually(t, "one object is left", func() bool {
		check.OK(t, f.Files.Sweep(t.Context()))
		return len(storetest.Sizes(t, s, "log")) == 1
	})
}

func TestAWaitingFetchFindsAnotherBrokersAppendWithoutANotice(t *testing.T) {
	writer := newFixture(t)
	orders := writer.Topic("orders", 1)
	reader := logtest.New(t, func(c *log.Config) {
		c.Catalog, c.Store, c.Interval, c.Shared = writer.catalog, writer.store, time.Hour, true
	})
	reader.Log.Fetch(t.Context(), []log.Read{{Partition: first(orders)}}, log.Limits{})()
	writer.Append(orders, 0, record("news"))
	reads := []log.Read{{Partition: first(orders), MaxBytes: 1000}}
	defer reader.Log.Fetch(t.Context(), reads, log.Limits{MinBytes: 1, MaxBytes: 1000, MaxWait: time.Minute})()
	check.Equal(t, "offset reached", reads[0].Offset, 1)
}

func TestACarriedBatchAndItsAppendStandOrFallTogether(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	for _, want := range []error{nil, catalog.ErrConflict} {
		var once catalog.Batch
		once.Check("test/done", catalog.Absent)
		once.Put("test/done", []byte{1})
		writes := []log.Write{{Topic: orders, Batch: batch.Build(batch.Anonymous, record("row"))}}
		check.OK(t, f.Log.Append(t.Context(), writes, &once))
		check.Is(t, writes[0].Err, want)
	}
	check.Equal(t, "end", f.bounds(orders).End, 1)
}

func TestAnExactBatchKeepsItsOffsetOrIsRefused(t *testing.T) {
	f := newFixture(t)
	orders := f.Topic("orders", 1)
	for _, tc := range []struct {
		base log.Offset
		want error
	}{{7, log.ErrOffsetOutOfRange}, {0, nil}, {0, log.ErrOffsetOutOfRange}, {1, nil}} {
		writes := []log.Write{{Topic: orders, Batch: batch.Build(batch.Anonymous, record("old")), Exact: true}}
		writes[0].Batch.Place(tc.base)
		check.OK(t, f.Log.Append(t.Context(), writes, nil))
		check.Is(t, writes[0].Err, tc.want)
	}
	check.Equal(t, "records", len(f.consume(first(orders), 0, 1000)), 2)
}
