package bench

import (
	"crypto/rand"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
)

// BenchmarkCluster compares the embedded catalog with one broker, and three, on PostgreSQL and a shared directory.
func BenchmarkCluster(b *testing.B) {
	database := pgtest.Start(b, "fsync = on")
	cluster := func(size int) (brokers []process) {
		ground := []string{"--catalog", database.NewDatabase(b), "--store", b.TempDir()}
		for range size {
			brokers = append(brokers, startBroker(b, nil, ground...).process)
		}
		return brokers
	}
	embedded, one, three := startBroker(b, nil).process, cluster(1), cluster(3)
	time.Sleep(2 * time.Second) // for the three to find each other
	for _, name := range []string{"sticky", "keyed"} {
		b.Run(name, func(b *testing.B) {
			c := workload()
			c.Keyed = name == "keyed"
			inRounds(b, func(f figures) {
				f.addRun("embedded", run(b, c, embedded))
				f.addRun("one", run(b, c, one...))
				shared := run(b, c, three...)
				f.addRun("three", shared)
				f.add("busiest-share", slices.Max(shared.cpuSeconds)/(shared.cpuPerGB*float64(shared.Written.Bytes)/1e9))
			})
		})
	}
}

// BenchmarkS3 compares writing through a broker with plain PUTs to the same server.
func BenchmarkS3(b *testing.B) {
	const objectBytes, uploaders = 4 << 20, 16
	server := s3test.Start(b, 1)
	plain, object := server.NewStore(b), make([]byte, objectBytes)
	rand.Read(object)
	broker := startBroker(b, server.Env(), "--store", server.NewBucket(b), "--catalog", pgtest.Start(b, "fsync = on").NewDatabase(b))
	inRounds(b, func(f figures) {
		var put atomic.Int64
		var uploads errgroup.Group
		began := time.Now()
		for range uploaders {
			uploads.Go(func() (err error) {
				for err == nil && time.Since(began) < *runFor {
					err = plain.PutBuffers(b.Context(), fmt.Sprint("plain/", put.Add(1)), [][]byte{object})
				}
				return err
			})
		}
		check.OK(b, uploads.Wait())
		f.add("plain-MB/s", float64(put.Load())*objectBytes/1e6/time.Since(began).Seconds())
		c := workload(writeOnly)
		c.Producers = uploaders
		f.addRun("penstock", run(b, c, broker.process))
	})
}
