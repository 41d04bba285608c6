package log

import (
	"math"
	"time"

	"github.com/penstock-io/penstock/internal/topic"
)

// minStay is how long records with old timestamps are kept at least, unless
// the retention is shorter still. Kafka looks for expired records this often.
const minStay = 5 * time.Minute

// retention decides which of a partition's oldest records may go.
type retention struct {
	settings topic.Settings
	held     Offset
	nowMs    int64
}

// frees reports whether the first stored run of a partition may be freed.
func (r retention) frees(h *head, first summary) bool {
	oversize := r.settings.Delete && r.settings.RetentionBytes >= 0 && h.bytes-first.bytes >= r.settings.RetentionBytes
	return first.end <= r.held && (first.end <= h.start || oversize || expiry(r.settings, first) <= r.nowMs)
}

// expiry returns when, in milliseconds, a run's time is up.
func expiry(settings topic.Settings, run summary) int64 {
	if !settings.Delete || settings.Retention < 0 {
		return math.MaxInt64
	}
	keepMs, newest := settings.Retention.Milliseconds(), run.maxTimestamp
	if newest < 0 {
		newest = run.appendedAt
	}
	return max(min(newest, math.MaxInt64-keepMs)+keepMs, run.appendedAt+min(keepMs, minStay.Milliseconds()))
}
