package migrate

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
)

func TestRecordsArriveIntactWithTheirTopicsAndGroups(t *testing.T) {
	m := newMove(t)
	m.source.create("orders", 3, "retention.ms=-1", "max.message.bytes=5000")
	m.source.create("stamped", 1, "message.timestamp.type=LogAppendTime")
	m.source.create("__internal", 1)
	m.source.create("scratch", 1)
	m.config.Exclude, m.config.TopicConfigs = regexp.MustCompile("^scr"), map[string]string{"max.message.bytes": "10"}
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		then := time.UnixMilli(int64(1_000_000 - i))
		for _, topic := range []string{"orders", "stamped"} {
			check.OK(t, m.source.client(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(),
				&kgo.Record{Topic: topic, Timestamp: then, Value: make([]byte, 300)},
				&kgo.Record{Topic: topic, Timestamp: then.Add(time.Hour), Key: []byte{}, Value: []byte{}},
				&kgo.Record{Topic: topic, Key: []byte("k"), Headers: []kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "", Value: []byte("v")}}},
			).FirstErr())
		}
	}
	m.source.produce(append(records("orders", "last"), &kgo.Record{Topic: "orders", Partition: 2, Key: []byte("last")})...)
	m.source.produce(records("stamped", "last")...)
	m.source.commit("billing", "orders", 4)
	m.source.commit("lost", "orders", 99)
	m.source.commit("others", "scratch", 0)

	check.Equal(t, "tally", m.run(0), Tally{Same: 33})
	m.mustMatch("orders", 0)
	m.mustMatch("orders", 2)
	m.mustMatch("stamped", 0)
	check.Same(t, "topics", check.Must(m.target.admin.ListTopicsWithInternal(t.Context())).Names(), []string{"orders", "stamped"})
	check.Same(t, "groups", check.Must(m.target.admin.ListGroups(t.Context())).Groups(), []string{"billing", "lost", claimGroup})
	check.Equal(t, "retention", m.target.config("orders", "retention.ms"), "-1")
	check.Equal(t, "override", m.target.config("orders", "max.message.bytes"), "10")
	check.Equal(t, "timestamps", m.target.config("stamped", "message.timestamp.type"), "LogAppendTime")
	got := m.target.committed("billing", "orders")
	check.Same(t, "position", []any{got.At, got.LeaderEpoch, got.Metadata}, []any{int64(4), int32(-1), "note"})
	check.Equal(t, "a position past the end", m.target.committed("lost", "orders").At, 16)
}

func TestOnlyCommittedTransactionsArrive(t *testing.T) {
	m := newMove(t)
	m.source.create("pay", 1)
	m.source.begin("first", records("pay", "a=aborted")...)(kgo.TryAbort)
	endGood := m.source.begin("good", records("pay", "b=1", "c=2")...)
	endBad := m.source.begin("bad", records("pay", "d=aborted")...)
	m.source.produce(records("pay", "e=3")...)
	endGood(kgo.TryCommit)
	endBad(kgo.TryAbort)
	endOpen := m.source.begin("open", records("pay", "last=4")...)
	check.Equal(t, "tally", m.run(1), Tally{Same: 3})
	m.mustHaveSaid("partition 0 of pay: an open transaction holds back offset 8")

	endOpen(kgo.TryCommit)
	check.Equal(t, "tally", m.run(0), Tally{Same: 4})
	m.mustMatch("pay", 0)
	check.Equal(t, "bounds, to the last marker", m.target.bounds("pay"), [2]int64{0, 10})
}

func TestOffsetsFarFromZeroReachConsumersAndTables(t *testing.T) {
	m := newMove(t, func(c *server.Config) { c.TablePattern = "^far$" })
	const far, wide = 1 << 40, batch.MaxHoleOffsets
	m.source.create("far", 1)
	m.source.place("far", batch.Hole(far-wide, wide), batch.Hole(far, wide), batchAt(far+wide, far+wide+9, far+wide+2, far+wide+5), batch.Hole(far+wide+9, 4))
	m.source.create("cut", 1)
	m.source.place("cut", batchAt(10, 20, 10, 11, 15, 17))
	m.source.deleteBefore("cut", 13)
	m.source.create("drained", 1, "table.format=json")
	m.source.produce(records("drained", "a=1", "b=2")...)
	m.source.deleteBefore("drained", 2)

	for range 2 {
		check.Equal(t, "tally", m.run(0), Tally{Same: 4})
		for _, topic := range []string{"far", "cut", "drained"} {
			check.Equal(t, "bounds of "+topic, m.target.bounds(topic), m.source.bounds(topic))
		}
	}
	m.mustMatch("far", 0)
	m.mustMatch("cut", 0)
	check.Eventually(t, "the table has the rows", func() bool {
		table, err := m.target.api.Table(t.Context(), "far")
		check.OK(t, err)
		return table.Rows == 2
	})
}

func TestACopyGoesOnAfterAnInterruptionAndLostReplies(t *testing.T) {
	m := newMove(t)
	m.source.create("big", 1)
	random := rand.NewChaCha8([32]byte{})
	for range 30 {
		value := make([]byte, 500<<10)
		_, _ = random.Read(value)
		m.source.produce(&kgo.Record{Topic: "big", Value: value})
	}
	ctx, interrupt := context.WithCancel(t.Context())
	calls := 0
	m.config.Appender = intercepted{m.target.api, func(ctx context.Context, topic string, partition int32, batches []byte) (int64, error) {
		end, err := m.target.api.Import(ctx, topic, partition, batches)
		if calls++; calls == 2 {
			interrupt()
		}
		if calls >= 2 && calls <= 4 {
			return 0, errors.New("injected")
		}
		return end, err
	}}
	m.config.Parallel = 1
	_, err := m.open().Copy(ctx)
	check.Is(t, err, context.Canceled)
	if end := m.target.bounds("big")[1]; end == 0 || end == 30 {
		t.Fatalf("the interruption came at offset %d", end)
	}
	check.Equal(t, "tally", m.run(0), Tally{Same: 30})
	m.mustHaveSaid("injected")
}

func TestRecordsThatExpireBeforeTheyAreCopiedAreReported(t *testing.T) {
	m := newMove(t)
	m.source.create("logs", 1)
	m.source.produce(records("logs", "a=1", "b=2")...)
	m.run(0)
	m.source.produce(records("logs", "c=3", "d=4", "last=5")...)
	m.source.deleteBefore("logs", 4)
	check.Equal(t, "tally", m.run(1), Tally{Same: 1, ExpiredOnSource: 2})
	m.mustHaveSaid("partition 0 of logs: the source removed offsets 2 to 3")
	check.Equal(t, "bounds", m.target.bounds("logs"), [2]int64{0, 5})
}

func TestRecordsThatExpireUnderARunningCopyAreReported(t *testing.T) {
	m := newMove(t)
	m.source.create("first", 1)
	m.source.create("second", 1)
	m.source.produce(append(records("first", "a=1", "b=2", "c=3"), records("second", "a=1", "b=2")...)...)
	m.config.Parallel = 1
	m.config.Appender = intercepted{m.target.api, func(ctx context.Context, topic string, partition int32, batches []byte) (int64, error) {
		m.source.deleteBefore("second", 1)
		return m.target.api.Import(ctx, topic, partition, batches)
	}}
	check.Equal(t, "tally", m.run(1), Tally{Same: 4})
	m.mustHaveSaid("partition 0 of second: the source removed offset 0")
}

func TestATargetWithOtherRecordsIsLeftAlone(t *testing.T) {
	m := newMove(t)
	for _, name := range []string{"fine", "differs", "longer", "disjoint", "wider", "written", "reborn"} {
		m.source.create(name, 1, "retention.ms=-1")
		m.source.produce(records(name, "a=1", "b=2", "c=3")...)
	}
	m.config.Topics = regexp.MustCompile("written|reborn")
	m.run(0)
	m.config.Topics = nil
	m.source.produce(records("written", "d=4", "e=5")...)
	m.source.deleteBefore("disjoint", 2)
	check.Must(m.source.admin.DeleteTopic(t.Context(), "reborn"))
	m.source.create("reborn", 1)
	m.target.create("wider", 2)
	for name, count := range map[string]int{"differs": 1, "longer": 4, "disjoint": 1, "written": 1} {
		if name != "written" {
			m.target.create(name, 1)
		}
		for range count {
			m.target.produce(records(name, "x=other")...)
		}
	}
	check.Equal(t, "tally", m.run(6), Tally{Same: 3})
	for _, why := range []string{
		"topic differs is not imported: its partition 0 on the target has other records (at offset 0 the keys differ)",
		"it ends at offset 4, and the source's at 3", "none of them is on the source", "it has 2 partitions on the target",
		"at offset 3 the keys differ", "from an earlier topic of this name",
	} {
		m.mustHaveSaid(why)
	}
	check.Equal(t, "bounds", m.target.bounds("differs"), [2]int64{0, 1})
	check.Equal(t, "retention", m.target.config("differs", "retention.ms"), "604800000")
}

func TestFollowingTakesUpWhatIsNewUntilTheCutOver(t *testing.T) {
	m := newMove(t)
	m.source.create("old", 1)
	m.source.produce(records("old", "a=1", "b=2")...)
	m.source.commit("readers", "old", 2)
	opened, cutOver, followed := m.open(), make(chan struct{}), make(chan error, 1)
	go func() { followed <- opened.Follow(t.Context(), cutOver) }()
	check.Eventually(t, "the group arrives", func() bool { return m.target.committed("readers", "old").At == 2 })

	m.source.create("new", 1)
	check.OK(t, check.Must(m.source.admin.UpdatePartitions(t.Context(), 2, "old")).Error())
	m.source.set("old", "retention.ms", "-1")
	check.OK(t, m.source.client().ProduceSync(t.Context(), &kgo.Record{Topic: "old", Partition: 1, Key: []byte("last")}, &kgo.Record{Topic: "new"}).FirstErr())
	m.source.commit("readers", "old", 1)
	check.Eventually(t, "all follow", func() bool {
		return opened.Progress.Records.Load() == 4 && m.target.committed("readers", "old").At == 1 && m.target.config("old", "retention.ms") == "-1"
	})
	close(cutOver)
	check.OK(t, <-followed)

	m.source.produce(records("new", "last")...)
	m.target.commit("readers", "old", 2)
	check.Equal(t, "moved", check.Must(opened.Copy(t.Context())), Moved{Topics: 2, Partitions: 3, Groups: 1})
	check.Equal(t, "tally", m.verifyWith(opened, 0), Tally{Same: 5})
	check.Equal(t, "a group that has moved", m.target.committed("readers", "old").At, 2)
	m.mustMatch("old", 1)
	m.mustMatch("new", 0)
}

func TestAGroupWithMembersOnTheTargetIsReported(t *testing.T) {
	m := newMove(t)
	m.source.create("jobs", 1)
	m.source.produce(records("jobs", "a=1")...)
	m.run(0)
	early := m.target.client(kgo.ConsumerGroup("workers"), kgo.ConsumeTopics("jobs"), kgo.DisableAutoCommit(), kgo.FetchMaxWait(20*time.Millisecond))
	check.OK(t, early.PollFetches(t.Context()).Err())
	m.source.commit("workers", "jobs", 1)
	m.run(1)
	m.mustHaveSaid("group workers has members on the target")
	early.Close()
}

func TestTheServerRefusesBatchesThatWouldNotKeepTheirOffsets(t *testing.T) {
	t.Parallel()
	s := newSide(t)
	s.create("orders", 1)
	damaged := batchAt(0, 6, 5)
	damaged[len(damaged)-1]++
	refuse := func(why, topic string, partition int32, body []byte) {
		t.Helper()
		if _, err := s.api.Import(t.Context(), topic, partition, body); err == nil || !regexp.MustCompile(why).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, why)
		}
	}
	refuse("unknown topic", "none", 0, batchAt(0, 1, 0))
	refuse("no partition 1", "orders", 1, batchAt(0, 1, 0))
	refuse("must be record batches", "orders", 0, nil)
	refuse("too few for a header", "orders", 0, []byte("text"))
	refuse("from -5", "orders", 0, batch.Hole(-5, 1))
	refuse("names a producer", "orders", 0, batch.Build(batch.Origin{ProducerID: 1}, batch.Record{}))
	refuse("does not begin where", "orders", 0, append(batchAt(0, 1, 0), batchAt(2, 3, 2)...))
	refuse("the partition ends at 0", "orders", 0, batchAt(2, 3, 2))
	refuse("checksum", "orders", 0, append(damaged, batchAt(6, 7, 6)...))
	check.Equal(t, "bounds", s.bounds("orders"), [2]int64{0, 0})
	s.place("orders", batchAt(5, 6, 5))
	refuse("the partition ends at 6", "orders", 0, batchAt(5, 6, 5))
	if s.api.Skip(t.Context(), "orders", 0, 10) == nil {
		t.Error("a partition with records skipped ahead")
	}
	check.Equal(t, "bounds", s.bounds("orders"), [2]int64{5, 6})
}
