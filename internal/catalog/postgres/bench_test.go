package postgres

import (
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
)

// BenchmarkCommit commits what the log does for a flush. Each broker has its
// own partitions of one topic, and commits one flush at a time.
func BenchmarkCommit(b *testing.B) {
	server := pgtest.Start(b, "shared_buffers = 128MB")
	for _, partitions := range []int{1, 192} {
		for _, brokers := range []int{1, 3} {
			b.Run(fmt.Sprintf("partitions=%d/brokers=%d", partitions, brokers), func(b *testing.B) {
				url := server.NewDatabase(b)
				topicVersion := put(b, open(b, url), "t/topic", "")
				catalogs := make([]*Catalog, brokers)
				for i := range catalogs {
					catalogs[i] = open(b, url)
					put(b, catalogs[i], "warm", "")
				}
				var started atomic.Int64
				var all errgroup.Group
				b.ResetTimer()
				for broker, c := range catalogs {
					all.Go(func() (err error) {
						var version catalog.Version
						for flush := 0; err == nil && started.Add(1) <= int64(b.N); flush++ {
							batch := flushBatch(broker, partitions, flush, version)
							batch.Check("t/topic", topicVersion)
							version, err = c.Commit(b.Context(), batch)
						}
						return err
					})
				}
				check.OK(b, all.Wait())
				b.StopTimer()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
			})
		}
	}
}

// flushBatch replaces a writer's record, a file's and each partition's head, and adds an extent to each partition.
func flushBatch(broker, partitions, flush int, previous catalog.Version) *catalog.Batch {
	var b catalog.Batch
	replace := func(key string, bytes int) {
		b.Check(key, previous)
		b.Put(key, make([]byte, bytes))
	}
	replace(fmt.Sprintf("f/writer/%08x", broker), 48)
	replace(fmt.Sprintf("f/file/%08x", broker), 64)
	for partition := broker * partitions; partition < (broker+1)*partitions; partition++ {
		replace(fmt.Sprintf("l/head/0123456789abcdef/%08x", partition), 160)
		b.Put(fmt.Sprintf("l/extent/0123456789abcdef/%08x/%016x", partition, flush), make([]byte, 48))
	}
	return &b
}
