//go:build !race

// The race detector makes sync.Pool drop batches at random.

package engine

import (
	"context"
	"runtime"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

type discard struct{}

func (discard) Send(messages []kgo.Record, answer func(*kgo.Record, error)) {
	for i := range messages {
		answer(&messages[i], nil)
	}
}

func TestARecordAllocatesNothingOnItsWayThrough(t *testing.T) {
	const count = 200_000
	routes := []record.Route{{Topic: "a", Rule: []byte("rule")}}
	var before, after runtime.MemStats
	c := config(t, sourceFunc(func(ctx context.Context, q *Queue) error {
		r := record.Record{Key: []byte("key"), Value: slices.Repeat([]byte("v"), 100)}
		for _, stats := range []*runtime.MemStats{&before, &after} {
			for range count {
				q.Put(&r)
			}
			q.Flush(ctx)
			runtime.ReadMemStats(stats)
		}
		return nil
	}), discard{}, each("route", func(r *record.Record) { r.Routes = routes }))
	check.OK(t, New(c).Run(t.Context()))
	if n := after.Mallocs - before.Mallocs; n > count/100 {
		t.Fatalf("%d records took %d allocations", count, n)
	}
}
