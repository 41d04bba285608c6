package migrate

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
)

func TestCompactionOnEitherSideIsAllowedFor(t *testing.T) {
	m := newMove(t)
	for _, name := range []string{"before", "source", "target"} {
		m.source.create(name, 1, "cleanup.policy=compact")
		m.source.produce(records(name, "a=1", "b=1", "c=1", "a=2")...)
		m.source.produce(records(name, "b", "last=1")...)
	}
	m.source.compactTo("before", 4)
	check.Equal(t, "tally", m.run(0), Tally{Same: 16})
	m.mustMatch("before", 0)
	check.Equal(t, "bounds", m.target.bounds("before"), [2]int64{0, 6})

	m.config.TopicConfigs = map[string]string{"max.compaction.lag.ms": "1"}
	m.source.compactTo("source", 4)
	m.target.compactTo("target", 4)
	check.Equal(t, "tally", m.verify(1), Tally{Same: 12, CompactedOnSource: 2, CompactedOnTarget: 2})
	m.mustHaveSaid("topic source has max.compaction.lag.ms=9223372036854775807 on the target, and not 1")
}

func TestVerifyingFindsWhatTheTargetLacks(t *testing.T) {
	m := newMove(t)
	m.source.create("orders", 1)
	m.source.produce(records("orders", "a=1", "b=2", "c=3")...)
	m.run(0)
	m.target.deleteBefore("orders", 2)
	m.source.produce(records("orders", "d=4")...)
	m.source.create("later", 1)
	m.source.commit("readers", "orders", 1)
	check.Equal(t, "tally", m.verify(4), Tally{Same: 1})
	for _, text := range []string{
		"topic later is not on the target", "ends at offset 3 on the target and at 4 on the source",
		"differs in 2 records: at offset 0 only the source has a record", "group readers has not reached offset 1",
	} {
		m.mustHaveSaid(text)
	}
	check.Equal(t, "bounds", m.target.bounds("orders"), [2]int64{2, 3})
}

func TestComparison(t *testing.T) {
	type list = []batch.Record
	put := func(at offset, key string) batch.Record {
		return batch.Record{Offset: at, Timestamp: 1000, Key: []byte(key), Value: []byte{}}
	}
	drop := func(at offset, key string) batch.Record {
		return batch.Record{Offset: at, Timestamp: 1000, Key: []byte(key)}
	}
	late, headed := put(0, "a"), put(0, "a")
	late.Timestamp, headed.Headers = 9500, []batch.Header{{Key: []byte("h")}}
	for _, tc := range []struct {
		name, policy   string
		source, target list
		targetStart    offset
		want           Tally
		differences    int64
	}{
		{"null is not empty", "delete", list{put(0, "a")}, list{drop(0, "a")}, 0, Tally{}, 1},
		{"timestamps count", "delete", list{put(0, "a")}, list{late}, 0, Tally{}, 1},
		{"headers count", "delete", list{put(0, "a")}, list{headed}, 0, Tally{}, 1},
		{"offsets count", "delete", list{put(0, "a")}, list{put(1, "a")}, 0, Tally{}, 2},
		{"an old record may expire", "delete", list{put(0, "a")}, nil, 1, Tally{ExpiredOnTarget: 1}, 0},
		{"a young one may not", "delete", list{late}, nil, 1, Tally{}, 1},
		{"a key's last record may not be compacted", "compact", list{put(0, "a"), put(1, "b")}, list{put(1, "b")}, 0, Tally{Same: 1}, 1},
		{"a missed tombstone leaves a stale key", "compact", nil, list{put(0, "a")}, 0, Tally{}, 1},
		{"so does one that only the source has", "compact", list{drop(1, "a")}, list{put(0, "a")}, 0, Tally{CompactedOnTarget: 1}, 1},
		{"a deleted key may vanish from the source", "compact", nil, list{put(0, "a"), drop(1, "a")}, 0, Tally{CompactedOnSource: 2}, 0},
		{"or from the target", "compact", list{put(0, "a"), drop(1, "a")}, nil, 0, Tally{CompactedOnTarget: 2}, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			state := &topicState{configs: map[string]kadm.Config{"cleanup.policy": {Value: &tc.policy}, "retention.ms": {Value: new("1000")}}}
			c := newComparison(state, state, func() time.Time { return time.UnixMilli(10_000) })
			check.OK(t, c.walk(cursorOver(tc.source, 0), cursorOver(tc.target, tc.targetStart), func(offset) {}))
			c.settle()
			check.Equal(t, "tally", c.Tally, tc.want)
			check.Equal(t, "differences", c.differences, tc.differences)
		})
	}
}

func cursorOver(all []batch.Record, floor offset) *cursor {
	c := &cursor{floor: floor, pull: func() (next *batch.Record, more bool) {
		if more = len(all) > 0; more {
			next, all = &all[0], all[1:]
		}
		return next, more
	}}
	c.step()
	return c
}

func TestMessagesFromBeforeBatchesAreUpgraded(t *testing.T) {
	seal := func(message []byte) []byte {
		binary.BigEndian.PutUint32(message[atLength:], uint32(len(message)-prefixBytes))
		binary.BigEndian.PutUint32(message[prefixBytes:], crc32.ChecksumIEEE(message[atFormat:]))
		return message
	}
	v0 := seal((&kmsg.MessageV0{Offset: 3, Value: []byte("zero")}).AppendTo(nil))
	v1 := seal((&kmsg.MessageV1{Offset: 6, Magic: 1, Timestamp: 77, Key: []byte("one")}).AppendTo(nil))
	found := check.Must(committed(&kmsg.FetchResponseTopicPartition{RecordBatches: slices.Concat(v0, v1, v1[:20])}, 3))
	check.Equal(t, "end", found.end, 7)
	var got []batch.Record
	for _, b := range found.batches {
		for r, err := range check.Must(batch.Validate(b, batch.AnyBatch)).Records() {
			check.OK(t, err)
			got = append(got, batch.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value})
		}
	}
	check.Same(t, "records", got, []batch.Record{{Offset: 3, Timestamp: batch.NoTimestamp, Value: []byte("zero")}, {Offset: 6, Timestamp: 77, Key: []byte("one")}})
}

func TestConfigsThatATopicInheritsFromItsBrokersAreKept(t *testing.T) {
	source := &topicState{configs: map[string]kadm.Config{
		"retention.ms":        {Value: new("-1"), Source: kmsg.ConfigSourceStaticBrokerConfig},
		"cleanup.policy":      {Value: new("delete"), Source: kmsg.ConfigSourceDefaultConfig},
		"min.insync.replicas": {Value: new("2"), Source: kmsg.ConfigSourceStaticBrokerConfig},
		"vendor.tiering":      {Value: new("on"), Source: kmsg.ConfigSourceDynamicTopicConfig},
		"vendor.other":        {Value: new("on"), Source: kmsg.ConfigSourceDefaultConfig},
	}}
	wanted, unknown := wantedConfigs(pair{source: source}, nil)
	check.Same(t, "wanted", wanted, map[string]*string{"retention.ms": new("-1")})
	check.Same(t, "unknown", unknown, []string{"vendor.tiering"})
}
