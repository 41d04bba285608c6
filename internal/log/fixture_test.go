package log_test

import (
	"fmt"
	"strings"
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

// fixture is a log whose upkeep runs only when the test says, over parts that can be made to fail.
type fixture struct {
	*logtest.Env
	t       *testing.T
	store   *storetest.Faulty
	catalog *catalogtest.Faulty
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, store: storetest.NewFaulty(storetest.New(t)), catalog: &catalogtest.Faulty{Catalog: catalogtest.New(t)}}
	return f.anotherBroker()
}

// anotherBroker opens a second log on the same catalog and store.
func (f *fixture) anotherBroker() *fixture {
	next := *f
	next.Env = logtest.New(f.t, func(c *log.Config) {
		c.Catalog, c.Store, c.Interval, c.FoldExtents, c.SegmentBytes, c.CompactionKeys = f.catalog, f.store, time.Hour, 32, 1<<20, 20
	})
	return &next
}

func record(value string) batch.Record {
	return batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)}
}

// numbered returns the value that fill gives an offset.
func numbered(offset log.Offset, size int) string {
	return fmt.Sprintf("%06d", offset) + strings.Repeat(".", size-6)
}

// fill appends count records of a size to partition 0, each in its own flush.
func (f *fixture) fill(to *topic.Topic, count, size int) {
	for range count {
		f.Append(to, 0, record(numbered(f.bounds(to).End, size)))
	}
}

func first(of *topic.Topic) log.Partition { return log.Partition{Topic: of.ID} }

func (f *fixture) bounds(of *topic.Topic) log.Bounds {
	return check.Must(f.Log.Bounds(f.t.Context(), first(of)))
}

// fetch returns the values from an offset that one Fetch brings.
func (f *fixture) fetch(p log.Partition, from log.Offset, maxBytes int) (values []string, _ error) {
	f.t.Helper()
	reads := []log.Read{{Partition: p, Offset: from, MaxBytes: maxBytes}}
	defer f.Log.Fetch(f.t.Context(), reads, log.Limits{MaxBytes: maxBytes})()
	for _, data := range reads[0].Batches {
		for len(data) > 0 {
			b, rest, err := batch.Cut(data)
			check.OK(f.t, err)
			check.OK(f.t, b.Verify())
			for r, err := range b.Records() {
				if check.OK(f.t, err); r.Offset >= from {
					check.Equal(f.t, "offset", r.Offset, from+log.Offset(len(values)))
					values = append(values, string(r.Value))
				}
			}
			data = rest
		}
	}
	return values, reads[0].Err
}

// consume returns the values from an offset to the partition's end.
func (f *fixture) consume(p log.Partition, from log.Offset, maxBytes int) []string {
	f.t.Helper()
	all := []string{}
	for {
		values, err := f.fetch(p, from+log.Offset(len(all)), maxBytes)
		if check.OK(f.t, err); len(values) == 0 {
			return all
		}
		all = append(all, values...)
	}
}

// scan returns the values of a range, read as a query reads them.
func (f *fixture) scan(p log.Partition, from, to log.Offset) ([]string, error) {
	defer f.Files.Pin()()
	var slices []*log.Slice
	err := f.Catalog.View(f.t.Context(), func(r catalog.Reader) (err error) {
		slices, err = f.Log.Slices(f.t.Context(), r, p.Topic, []log.Range{{Partition: p.Index, From: from, To: to}})
		return err
	})
	if err != nil {
		return nil, err
	}
	values := []string{}
	for r, err := range slices[0].Records(f.t.Context()) {
		if err != nil {
			return values, err
		}
		values = append(values, string(r.Value))
	}
	return values, nil
}

// settle runs upkeep, as of some time from now, until it has done all it will.
func (f *fixture) settle(later time.Duration) {
	f.t.Helper()
	for range 2 * log.StillRounds {
		check.OK(f.t, f.Log.Upkeep(f.t.Context(), time.Now().Add(later)))
	}
	check.OK(f.t, f.Files.Sweep(f.t.Context()))
	check.OK(f.t, f.Log.Audit(f.t.Context()))
}

func (f *fixture) storedBytes(folder string) (total int64) {
	for _, size := range storetest.Sizes(f.t, f.store, folder) {
		total += size
	}
	return total
}

func (f *fixture) keys(prefix string) int {
	return len(check.Must(f.Catalog.Scan(f.t.Context(), catalog.Prefix(prefix))))
}

func (f *fixture) hold(on *topic.Topic, offsets ...log.Offset) error {
	_, err := catalog.Update(f.t.Context(), f.Catalog, nil, func(r catalog.Reader, b *catalog.Batch) error {
		return log.SetHold(f.t.Context(), r, b, on.ID, "test", offsets)
	})
	return err
}
