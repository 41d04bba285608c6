package topic_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

// Tools that mirror a topic describe its configs and set them all again.
func TestEveryDefaultCanBeSet(t *testing.T) {
	r := open(t, catalogtest.New(t))
	explicit := spec("explicit")
	for c := range topic.Configs() {
		explicit.Configs[c.Name] = c.Default
	}
	created := check.Must(r.Create(t.Context(), explicit))
	check.Same(t, "configs", created.Configs, explicit.Configs)
	check.Equal(t, "settings", created.Settings, create(t, r, "implicit").Settings)
}

func TestBadConfigsAreRefusedByName(t *testing.T) {
	r := open(t, catalogtest.New(t))
	for _, configs := range [][]string{
		{"retention.days=1"},
		{"retention.ms=-2"},
		{"retention.ms=1h"},
		{"retention.bytes=9223372036854775808"},
		{"max.message.bytes=2147483648"},
		{"preallocate=yes"},
		{"min.cleanable.dirty.ratio=NaN"},
		{"compression.gzip.level=0"},
		{"cleanup.policy=delete,archive"},
		{"cleanup.policy=" + strings.Repeat("delete,", 5000)},
		{"message.timestamp.type=createtime"},
		{"message.format.version=latest"},
		{"leader.replication.throttled.replicas=0:1,*"},
		{"table.format=xml"},
		{"min.compaction.lag.ms=2", "max.compaction.lag.ms=1"},
	} {
		name, _, _ := strings.Cut(configs[0], "=")
		_, err := r.Create(t.Context(), spec("a", configs...))
		check.Is(t, err, topic.ErrInvalidConfig)
		if !strings.Contains(err.Error(), name) {
			t.Errorf("%q does not name %s", err, name)
		}
	}
}

func TestSettings(t *testing.T) {
	r := open(t, catalogtest.New(t))
	check.Equal(t, "defaults", create(t, r, "plain").Settings, topic.Settings{
		Retention: 7 * 24 * time.Hour, RetentionBytes: -1, Delete: true, MaxMessageBytes: 1048588,
		TimestampBeforeMax: math.MaxInt64, TimestampAfterMax: math.MaxInt64, TableBackpressure: true, Copy: topic.CopyOnDemand,
		Compression: "producer", Compaction: topic.Compaction{MaxLag: math.MaxInt64, TombstoneLife: 24 * time.Hour, DirtyRatio: 0.5, SegmentBytes: 1 << 30, SegmentAge: 7 * 24 * time.Hour},
	})
	tuned := create(t, r, "tuned",
		"retention.ms=9223372036854775806", "retention.bytes= +100 ", "cleanup.policy=compact", "max.message.bytes=10",
		"message.timestamp.type=LogAppendTime", "message.timestamp.difference.max.ms=5", "message.timestamp.after.max.ms=7",
		"table.format=json", "table.backpressure=FALSE", "compression.type=lz4", "min.compaction.lag.ms=1",
		"max.compaction.lag.ms=2", "delete.retention.ms=3", "min.cleanable.dirty.ratio=0.25", "segment.bytes=50", "segment.ms=6")
	check.Equal(t, "tuned", tuned.Settings, topic.Settings{
		Retention: math.MaxInt64, RetentionBytes: 100, Compact: true, MaxMessageBytes: 10, LogAppendTime: true,
		TimestampBeforeMax: 5 * time.Millisecond, TimestampAfterMax: 7 * time.Millisecond, TableFormat: "json", Copy: topic.CopyOnDemand,
		Compression: "lz4", Compaction: topic.Compaction{
			MinLag: time.Millisecond, MaxLag: 2 * time.Millisecond, TombstoneLife: 3 * time.Millisecond, DirtyRatio: 0.25, SegmentBytes: 50, SegmentAge: 6 * time.Millisecond,
		},
	})
	check.Equal(t, "-1 is for ever", create(t, r, "kept", "retention.ms=-1").Settings.Retention < 0, true)
}

func TestAlter(t *testing.T) {
	const policy, age = "cleanup.policy", "retention.ms"
	type configs = map[string]string
	edit := func(op topic.Op, name, value string) []topic.Edit {
		return []topic.Edit{{Op: op, Name: name, Value: value}}
	}
	for _, tc := range []struct {
		name    string
		alter   topic.Alteration
		want    configs
		wantErr error
	}{
		{"set keeps the others", topic.Alteration{Edits: edit(topic.Set, policy, " compact ")}, configs{age: "5", policy: "compact"}, nil},
		{"replace drops the others", topic.Alteration{Edits: edit(topic.Set, policy, "compact"), Replace: true}, configs{policy: "compact"}, nil},
		{"reset returns to the default", topic.Alteration{Edits: edit(topic.Reset, age, "")}, nil, nil},
		{"append starts from the default", topic.Alteration{Edits: edit(topic.Append, policy, "compact, delete")}, configs{age: "5", policy: "delete,compact"}, nil},
		{"subtract may empty a list", topic.Alteration{Edits: edit(topic.Subtract, policy, "delete")}, configs{age: "5", policy: ""}, nil},
		{"validating changes nothing", topic.Alteration{Edits: edit(topic.Set, age, "6"), ValidateOnly: true}, configs{age: "5"}, nil},
		{"only lists take an append", topic.Alteration{Edits: edit(topic.Append, age, "6")}, configs{age: "5"}, topic.ErrInvalidConfig},
		{
			"one bad edit undoes the rest",
			topic.Alteration{Edits: append(edit(topic.Set, age, "6"), edit(topic.Set, policy, "x")...)},
			configs{age: "5"}, topic.ErrInvalidConfig,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := open(t, catalogtest.New(t))
			_, err := r.Alter(t.Context(), create(t, r, "a", age+"=5").ID, tc.alter)
			check.Is(t, err, tc.wantErr)
			check.Same(t, "configs", check.Must(r.Get(t.Context(), "a")).Configs, tc.want)
		})
	}
}
