package cluster

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
)

func set(proxies []*proxy, t trouble) {
	for _, p := range proxies {
		p.set(t)
	}
}

// inUse returns a broker's proxy to the primary.
func (t *trial) inUse(b *broker) *proxy { return b.toCatalog[t.primary] }

func (t *trial) cutFromCatalog() {
	b := t.victim()
	t.cut(b, b.toCatalog, cluster.Silent, 0)
}

func (t *trial) cutFromStore() {
	b := t.victim()
	t.cut(b, b.toStore, cluster.NoStore, 0)
}

func (t *trial) cutFromBoth() {
	b := t.victim()
	t.cut(b, slices.Concat(b.toCatalog, b.toStore), cluster.Silent, 0)
}

func (t *trial) cutUntilFenced() {
	b := t.victim()
	awaitFenced := t.expectFencing(b)
	t.cut(b, b.toCatalog, cluster.Silent, 45*time.Second)
	awaitFenced()
}

// cut lasts until the cluster has noticed and the clients have gone on without the broker.
func (t *trial) cut(b *broker, proxies []*proxy, noticedAs cluster.State, atLeast time.Duration) {
	until, stall := time.Now().Add(atLeast), t.dice.IntN(2) == 0
	t.note("its packets are dropped, and not refused: %v", stall)
	set(proxies, trouble{stall: stall, reset: !stall})
	b.inService.Store(false)
	t.awaitSeen(b, noticedAs)
	t.startQuery(b, theTable) // it may fail or wait, but not answer from what the broker remembers
	await(t.t, b.name+" says that it is not ready", func(ctx context.Context) error { return unless(b.api.Ready(ctx) != nil, "it is ready") })
	t.awaitProgress(b)
	pause(t.t.Context(), time.Until(until))
	set(proxies, trouble{})
	t.returnToService(b)
}

func (t *trial) restartPostgres() {
	awaitReconnected, primary := t.expectReconnections(), t.postgres[t.primary]
	if t.dice.IntN(2) == 0 {
		t.note("it crashes")
		primary.Crash()
	}
	primary.Restart()
	awaitReconnected()
}

// failOver crashes the primary and promotes its standby. A new standby then takes the old primary's place in the URL.
func (t *trial) failOver() {
	awaitReconnected, old := t.expectReconnections(), t.primary
	t.postgres[old].Crash()
	t.primary = 1 - old
	t.postgres[t.primary].Promote()
	awaitReconnected()
	t.postgres[old] = t.postgres[t.primary].StartStandby(t.t)
	for _, b := range t.brokers {
		b.toCatalog[old].retarget(t.postgres[old].Addr())
	}
}

// expectReconnections returns a wait for every broker to have lost the catalog since now, and found the primary.
func (t *trial) expectReconnections() (wait func()) {
	logged := map[*broker]int{}
	for _, b := range t.brokers {
		logged[b] = len(b.log())
	}
	return func() {
		for _, b := range t.brokers {
			line := `"reconnected to the catalog" host=` + t.inUse(b).addr
			await(t.t, b.name+" reconnects", func(context.Context) error {
				return unless(bytes.Contains(b.log()[logged[b]:], []byte(line)), "it has not logged %s", line)
			})
		}
	}
}

// loseReplies loses the answers to commits and uploads that took effect, on every broker at once.
func (t *trial) loseReplies() {
	const waves, repliesPerWave = 4, 2 // the second may be to the commit that settles the first
	var proxies []*proxy
	for _, b := range t.brokers {
		proxies = append(append(proxies, t.inUse(b)), b.toStore...)
	}
	for wave := range waves {
		// Silence costs a timeout, which the short run has no room for.
		set(proxies, trouble{loseReplies: repliesPerWave, silently: *long && wave == 0})
		for _, p := range proxies {
			await(t.t, "replies are lost", func(context.Context) error { return unless(p.lostReplies.Load() == repliesPerWave, "too few writes") })
			p.lostReplies.Store(0)
		}
		pause(t.t.Context(), 3*writePause)
	}
	set(proxies, trouble{})
}

func (t *trial) dropNotices() {
	for _, b := range t.brokers {
		t.inUse(b).droppedNotices.Store(0)
		t.inUse(b).set(trouble{dropNotices: true})
	}
	t.awaitProgress(nil)
	t.checkQuietBrokersFollow()
	for _, b := range t.brokers {
		t.inUse(b).set(trouble{})
		check.Equal(t.t, b.name+" missed notices", t.inUse(b).droppedNotices.Load() > 0, true)
	}
}

// checkQuietBrokersFollow has each broker follow a partition that only another writes.
func (t *trial) checkQuietBrokersFollow() {
	const partition = partitions - 1
	for _, b := range t.brokers {
		from, since := t.pin(b), t.now()
		var offset int64
		t.with(func(*history) { offset = t.duties[duty{groupName, partition}].end })
		await(t.t, b.name+" serves a new record", func(ctx context.Context) error {
			records, _, err := t.fetch(ctx, from, partition, offset)
			for _, r := range records {
				t.addRead("follower-on-"+b.name, since.String(), partition, r.Offset, r.Value)
				offset = r.Offset + 1
			}
			if err != nil || len(records) == 0 {
				return unless(false, "nothing at %d: %v", offset, err)
			}
			return unless(t.sentAt(parseMessage(records[len(records)-1].Value)) > since, "only older records")
		})
	}
}

// contend has two brokers write one partition as fast as they can, one of them far from the catalog.
func (t *trial) contend() {
	const enough = 20
	order := t.dice.Perm(len(t.brokers))
	near, far := t.brokers[order[0]], t.brokers[order[1]]
	t.inUse(far).delayed.Store(0)
	t.inUse(far).set(trouble{delay: 10 * time.Millisecond})
	t.rushing.Store(&[]*broker{near, far})
	since := t.now()
	counts := func() (int, int) {
		return t.acknowledged(pinnedWriter(near), since), t.acknowledged(pinnedWriter(far), since)
	}
	await(t.t, "neither broker is starved", func(context.Context) error {
		byNear, byFar := counts()
		return unless(min(byNear, byFar) >= enough, "the near one has made %d writes and the far one %d", byNear, byFar)
	})
	byNear, byFar := counts()
	t.note("the near broker made %d writes and the far one %d", byNear, byFar)
	t.rushing.Store(new([]*broker))
	t.inUse(far).set(trouble{})
	check.Equal(t.t, "replies were delayed", t.inUse(far).delayed.Load() >= enough, true)
}

// removeFirstDrive leaves as few as can still be written.
func (t *trial) removeFirstDrive() {
	if len(t.drivesLeft) == drives {
		t.removeDrive()
	}
}

// removeSecondDrive leaves as few as can still be read. That writes then fail shows that both are gone.
func (t *trial) removeSecondDrive() {
	t.removeDrive()
	bucket := check.Must(url.Parse(t.storeURL)).Host
	_, err := t.minio.Client().PutObject(t.t.Context(), bucket, "probe", strings.NewReader("x"), 1, "", "", minio.PutObjectOptions{})
	check.Equal(t.t, "MinIO refuses a write", err != nil, true)
}

func (t *trial) removeDrive() {
	i := t.dice.IntN(len(t.drivesLeft))
	t.minio.RemoveDrive(t.drivesLeft[i])
	t.drivesLeft = slices.Delete(t.drivesLeft, i, i+1)
}
