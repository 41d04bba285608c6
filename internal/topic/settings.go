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

	MaxMessageBytes                       int
	LogAppendTime                         bool
	TimestampBeforeMax, TimestampAfterMax time.Duration

	TableFormat       string // FormatJSON, or empty for no table
	TableBackpressure bool
}

func settingsOf(v values) Settings {
	policy := splitList(v.text("cleanup.policy"))
	return Settings{
		Retention:          milliseconds(v.number("retention.ms")),
		RetentionBytes:     v.number("retention.bytes"),
		Delete:             slices.Contains(policy, "delete"),
		Compact:            slices.Contains(policy, "compact"),
		MaxMessageBytes:    int(v.number("max.message.bytes")),
		LogAppendTime:      v.text("message.timestamp.type") == "LogAppendTime",
		TimestampBeforeMax: v.timestampLimit("message.timestamp.before.max.ms"),
		TimestampAfterMax:  v.timestampLimit("message.timestamp.after.max.ms"),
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
