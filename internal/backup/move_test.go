package backup_test

import (
	"log/slog"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/ground"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func (p place) restore(t *testing.T, archive *backup.Archive) {
	ctx := t.Context()
	c := check.Must(ground.OpenCatalog(ctx, p.catalogURL, p.dataDir, slog.Default()))
	s := check.Must(ground.OpenStore(ctx, p.storeURL, p.dataDir))
	_, err := check.Must(archive.Open(ctx, backup.Newest)).Restore(ctx, c, s, new(backup.Progress))
	check.OK(t, err)
	check.OK(t, c.Close())
}

// bounds is how many messages had been acknowledged when a backup began, and when it ended.
type bounds struct{ before, after int64 }

// backUpUnderLoad takes backups while messages, offsets and table files are being written.
func (b *broker) backUpUnderLoad(archive *backup.Archive, first int64) (last bounds) {
	const step = 5
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var load errgroup.Group
	acknowledged.Store(first)
	load.Go(func() (err error) {
		for n := first; err == nil && !stop.Load(); n += step {
			if err = b.produce(n, n+step); err == nil {
				err = b.commit(n + step)
			}
			acknowledged.Store(n + step)
		}
		return err
	})
	load.Go(func() (err error) {
		for err == nil && !stop.Load() {
			_, err = b.sql("select count(*) from events")
		}
		return err
	})
	defer func() {
		stop.Store(true)
		check.OK(b.t, load.Wait())
	}()
	var sharedBytes int64
	for range 3 {
		target := acknowledged.Load() + 4*step
		check.Eventually(b.t, "more is written", func() bool { return acknowledged.Load() >= target })
		last.before = acknowledged.Load()
		info, err := archive.Take(b.ctx, b.api, backup.Options{Keep: 1}, new(backup.Progress))
		check.OK(b.t, err)
		last.after = acknowledged.Load() + step
		sharedBytes += info.Bytes - info.NewBytes
	}
	check.Equal(b.t, "the backups share bytes", sharedBytes > 0, true)
	return last
}

func (b *broker) expectOneMoment(within bounds) int64 {
	b.t.Helper()
	count, committed := b.count(), b.committed()
	if committed < within.before || committed > count || count > committed+5 || count > within.after {
		b.t.Fatalf("%d messages and a group at %d were restored from a backup taken between %d and %d", count, committed, within.before, within.after)
	}
	check.Equal(b.t, "the table has files", check.Must(b.api.Table(b.ctx, topic)).Files > 0, true)
	return count
}

func TestOnPostgreSQLAndS3(t *testing.T) {
	s3 := startS3(t)
	for name, test := range map[string]func(*testing.T, *s3test.Server){
		"one machine becomes a cluster, and a cluster one machine":                 testMove,
		"a failover that loses commits deletes nothing until the loss is accepted": testLossyFailover,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s3)
		})
	}
}

func testMove(t *testing.T, s3 *s3test.Server) {
	postgres := pgtest.Start(t)
	machine := place{}.start(t)
	machine.createTopic()
	check.OK(t, machine.produce(0, 30))
	onS3 := check.Must(backup.OpenArchive(t.Context(), s3.NewStore(t)))
	taken := machine.backUpUnderLoad(onS3, 30)
	oldProducer, _, err := machine.kafka.ProducerID(machine.ctx)
	check.OK(t, err)
	check.OK(t, machine.Close(t.Context()))

	cluster := place{catalogURL: postgres.NewDatabase(t), storeURL: s3.NewBucket(t)}
	cluster.restore(t, onS3)
	one, other := cluster.start(t), cluster.start(t)
	count := other.expectOneMoment(taken)
	newProducer, _, err := one.kafka.ProducerID(one.ctx)
	check.OK(t, err)
	check.Equal(t, "producer ids have leapt ahead", newProducer > oldProducer+1<<32, true)

	onDisk := check.Must(backup.OpenArchive(t.Context(), storetest.New(t)))
	taken = one.backUpUnderLoad(onDisk, count)
	again := place{dataDir: t.TempDir()}
	again.restore(t, onDisk)
	again.start(t).expectOneMoment(taken)
}

func testLossyFailover(t *testing.T, s3 *s3test.Server) {
	primary := pgtest.Start(t)
	database, standby := primary.NewDatabase(t), primary.StartStandby(t)
	cluster := place{catalogURL: pgtest.WithHosts(database, primary.Addr(), standby.Addr()), storeURL: s3.NewBucket(t)}
	bucket := check.Must(ground.OpenStore(t.Context(), cluster.storeURL, ""))
	b := cluster.start(t)
	b.createTopic()
	check.OK(t, b.produce(0, 6))

	primary.Exec("ALTER SYSTEM RESET synchronous_standby_names")
	primary.Exec("SELECT pg_reload_conf()")
	standby.Stop()
	check.OK(t, b.produce(6, 12))
	acknowledged := storetest.Sizes(t, bucket, "log")
	primary.Crash()
	standby.Restart()
	standby.Promote()

	check.Eventually(t, "the running broker notices", func() bool {
		loss, err := b.api.MeasureLoss(b.ctx)
		return err == nil && loss.UnknownFiles >= 6
	})
	left := func() (count int) {
		for name := range storetest.Sizes(t, bucket, "log") {
			if _, found := acknowledged[name]; found {
				count++
			}
		}
		return count
	}
	check.OK(t, b.Close(t.Context()))
	b = cluster.start(t)
	check.Equal(t, "files after a restart", left(), len(acknowledged))

	check.Must(b.api.AcceptLoss(b.ctx))
	check.Equal(t, "messages", b.count(), 6)
	check.OK(t, b.produce(6, 9))
	check.Equal(t, "messages once more are sent", b.count(), 9)
	check.Eventually(t, "the lost files are deleted", func() bool { return left() <= len(acknowledged)-6 })
	check.Must(check.Must(backup.OpenArchive(b.ctx, storetest.New(t))).Take(b.ctx, b.api, backup.Options{}, new(backup.Progress)))
}
