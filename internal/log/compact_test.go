package log_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/topic"
)

const compacted, eagerly = "cleanup.policy=compact", "max.compaction.lag.ms=1000"

// keyed returns a record, which is a tombstone for an empty value.
func keyed(key, value string) batch.Record {
	r := record(value)
	if r.Key = []byte(key); value == "" {
		r.Value = nil
	}
	return r
}

// readCommitted returns "offset key=value" for what a read_committed consumer gets from an offset to the stable one.
func (f *fixture) readCommitted(of *topic.Topic, from log.Offset, maxBytes int) (got []string) {
	f.t.Helper()
	for stable := f.bounds(of).Stable; from < stable; {
		reads := []log.Read{{Partition: first(of), Offset: from, MaxBytes: maxBytes}}
		release := f.Log.Fetch(f.t.Context(), reads, log.Limits{MaxBytes: maxBytes, Committed: true})
		check.OK(f.t, reads[0].Err)
		data := slices.Concat(reads[0].Batches...)
		release()
		check.Equal(f.t, "the consumer advances", len(data) > 0, true)
		for len(data) > 0 {
			b, rest, err := batch.Cut(data)
			check.OK(f.t, err)
			check.OK(f.t, b.Verify())
			aborted := slices.ContainsFunc(reads[0].Aborted, func(a log.Abort) bool {
				return b.Transactional() && a.Producer == b.Origin().ProducerID && a.First <= b.BaseOffset() && b.BaseOffset() < a.Marker
			})
			for r, err := range b.Records() {
				if check.OK(f.t, err); r.Offset >= from && !aborted && !b.Control() {
					got = append(got, fmt.Sprintf("%d %s=%s", r.Offset, r.Key, r.Value))
				}
			}
			from, data = b.EndOffset(), rest
		}
	}
	return got
}

func TestCompactionKeepsEachKeysLastRecordAndThenDropsTombstones(t *testing.T) {
	f := newFixture(t)
	users := f.Topic("users", 1, compacted, eagerly, "delete.retention.ms=3600000")
	f.Append(users, 0, keyed("a", "1"), keyed("b", "1"), keyed("c", "1"))
	f.Append(users, 0, keyed("a", "2"))
	f.Append(users, 0, keyed("a", "3"))
	f.Append(users, 0, keyed("c", ""))
	f.settle(time.Minute)
	check.Same(t, "at first", f.readCommitted(users, 0, 1<<20), []string{"1 b=1", "4 a=3", "5 c="})
	check.Same(t, "from inside a hole", f.readCommitted(users, 3, 1), []string{"4 a=3", "5 c="})
	f.settle(2 * time.Hour)
	check.Same(t, "with the log ending in a hole", f.readCommitted(users, 0, 1), []string{"1 b=1", "4 a=3"})
	check.Same(t, "as a query reads it", check.Must(f.scan(first(users), 0, 6)), []string{"1", "3"})
	check.Equal(t, "the next offset", f.Append(users, 0, keyed("d", "1")), 6)
}

func TestCompactionWaits(t *testing.T) {
	for name, configs := range map[string][]string{
		"for a segment's worth": {"segment.ms=3600000"},
		"for the least lag":     {"segment.ms=1", "min.compaction.lag.ms=3600000"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			users := f.Topic("users", 1, append(configs, compacted)...)
			f.Append(users, 0, keyed("a", "1"), keyed("a", "2"))
			f.settle(50 * time.Minute)
			check.Equal(t, "records before", len(f.readCommitted(users, 0, 100)), 2)
			f.settle(70 * time.Minute)
			check.Equal(t, "records after", len(f.readCommitted(users, 0, 100)), 1)
		})
	}
}

func TestCompactionStopsAtAHoldAndAnOpenTransaction(t *testing.T) {
	f := newFixture(t)
	users := f.Topic("users", 1, compacted, eagerly)
	p := &logtest.Producer{To: users}
	check.OK(t, f.hold(users, 0))
	f.Append(users, 0, keyed("a", "1"), keyed("a", "2"))
	f.Send(p, keyed("a", "3"))
	f.settle(time.Minute)
	check.Same(t, "held", f.readCommitted(users, 0, 100), []string{"0 a=1", "1 a=2"})
	check.OK(t, f.hold(users, 3))
	f.settle(2 * time.Minute)
	f.End(p, false)
	f.settle(3 * time.Minute)
	check.Same(t, "after the abort", f.readCommitted(users, 0, 100), []string{"1 a=2"})
}

func TestCompactionWithRetentionFreesEverything(t *testing.T) {
	f := newFixture(t)
	users := f.Topic("users", 1, "cleanup.policy=compact,delete", eagerly, "retention.ms=3600000")
	p := &logtest.Producer{To: users}
	for i := range 40 {
		f.Send(p, keyed(fmt.Sprint(i%7), "value"))
		f.End(p, i%2 == 0)
	}
	f.settle(time.Minute)
	check.Equal(t, "records", len(f.readCommitted(users, 0, 1<<20)), 7)
	f.settle(2 * time.Hour)
	check.Equal(t, "stored bytes and aborts", f.storedBytes("log")+int64(f.keys("l/a/")), 0)
}

// With room for only a few keys, compaction takes many passes, between which more is written.
func TestCompactionNeverChangesWhatAReaderEndsUpWith(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			users := f.Topic("users", 1, compacted, eagerly, "delete.retention.ms=60000")
			p, want, open := &logtest.Producer{To: users}, map[string]string{}, map[string]string{}
			some := func(into map[string]string, prefix string) (records []batch.Record) {
				for range 1 + random.IntN(5) {
					key, value := fmt.Sprint(prefix, random.IntN(30)), []string{"", numbered(log.Offset(random.IntN(999)), 9000)}[min(1, random.IntN(4))]
					into[key], records = value, append(records, keyed(key, value))
				}
				return records
			}
			replay := func() (state map[string]string, records int) {
				state = map[string]string{}
				for _, line := range f.readCommitted(users, 0, 1<<(10+random.IntN(10))) {
					var offset int
					var pair string
					check.Must(fmt.Sscan(line, &offset, &pair))
					i := slices.Index([]byte(pair), '=')
					state[pair[:i]], records = pair[i+1:], records+1
				}
				maps.DeleteFunc(state, func(_, value string) bool { return value == "" })
				maps.DeleteFunc(want, func(_, value string) bool { return value == "" })
				return state, records
			}
			for round := range 12 {
				for range 15 {
					f.Append(users, 0, some(want, "k")...)
					f.Send(p, some(open, "t")...)
					if random.IntN(4) == 0 {
						check.OK(t, f.Log.Upkeep(t.Context(), time.Now().Add(time.Duration(round)*time.Minute)))
					}
				}
				if f.End(p, round%3 > 0); round%3 > 0 {
					maps.Copy(want, open)
				}
				clear(open)
				state, _ := replay()
				check.Equal(t, "the state is right", maps.Equal(state, want), true)
			}
			for later := range 8 {
				f.settle(time.Duration(1+later) * time.Hour)
			}
			state, records := replay()
			check.Equal(t, "the last state is right", maps.Equal(state, want), true)
			check.Equal(t, "records", records, len(want))
			check.Equal(t, "aborts", f.keys("l/a/"), 0)
		})
	}
}
