package topic

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Settings are the configs that have an effect, parsed and with their defaults.
// A duration too long for its type is the longest there is.
type Settings struct {
	Retention       time.Duration // negative: for ever
	RetentionBytes  int64         // of each partition; negative: no limit
	Delete, Compact bool          // cleanup.policy; retention applies only with Delete
	Compaction      Compaction

	Compression                           string // compression.type
	MaxMessageBytes                       int
	LogAppendTime                         bool
	TimestampBeforeMax, TimestampAfterMax time.Duration

	TableFormat       string // such as FormatJSON, or empty for no table
	TableBackpressure bool
	Copy              string // such as CopyAlways
}

// Compaction is the settings that apply with Compact.
type Compaction struct {
	MinLag, MaxLag, TombstoneLife time.Duration
	DirtyRatio                    float64
	// Records are not compacted until there are this many bytes of them, or the first is this old.
	SegmentBytes int64
	SegmentAge   time.Duration
}

func compactionOf(v values) Compaction {
	ratio, _ := strconv.ParseFloat(v.text("min.cleanable.dirty.ratio"), 64) // checked when it was set
	return Compaction{
		MinLag:        milliseconds(v.number("min.compaction.lag.ms")),
		MaxLag:        milliseconds(v.number("max.compaction.lag.ms")),
		TombstoneLife: milliseconds(v.number("delete.retention.ms")),
		DirtyRatio:    ratio,
		SegmentBytes:  v.number("segment.bytes"),
		SegmentAge:    milliseconds(v.number("segment.ms")),
	}
}

func settingsOf(v values) Settings {
	policy := splitList(v.text("cleanup.policy"))
	return Settings{
		Retention:          milliseconds(v.number("retention.ms")),
		RetentionBytes:     v.number("retention.bytes"),
		Delete:             slices.Contains(policy, "delete"),
		Compact:            slices.Contains(policy, "compact"),
		Compaction:         compactionOf(v),
		Compression:        v.text("compression.type"),
		MaxMessageBytes:    int(v.number("max.message.bytes")),
		LogAppendTime:      v.text("message.timestamp.type") == "LogAppendTime",
		TimestampBeforeMax: v.timestampLimit("message.timestamp.before.max.ms"),
		TimestampAfterMax:  v.timestampLimit("message.timestamp.after.max.ms"),
		Copy:               v.text(CopyConfig),
		TableFormat:        v.text(TableFormatConfig),
		TableBackpressure:  v.text("table.backpressure") == "true",
	}
}

// values are configs that have passed normalizeConfigs.
type values map[string]string

func (v values) text(name string) string {
	c, err := findConfig(name)
	if err != nil {
		panic(err)
	}
	return c.valueIn(v)
}

func (v values) number(name string) int64 {
	n, _ := strconv.ParseInt(v.text(name), 10, 64) // checked when it was set
	return n
}

// timestampLimit falls back on the older limit for both directions (KIP-937).
func (v values) timestampLimit(name string) time.Duration {
	if v.text(name) == maxLong {
		name = "message.timestamp.difference.max.ms"
	}
	return milliseconds(v.number(name))
}

func milliseconds(n int64) time.Duration {
	if n > math.MaxInt64/int64(time.Millisecond) {
		return math.MaxInt64
	}
	return time.Duration(n) * time.Millisecond
}
