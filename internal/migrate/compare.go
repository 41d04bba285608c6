package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
)

// maxOwedKeys bounds one partition's comparison to about 16 MB.
const maxOwedKeys = 250_000

// Tally counts records by what a comparison found.
type Tally struct {
	Same int64
	// These are on one side only, and the other's cleanup.policy accounts for it.
	ExpiredOnSource, CompactedOnSource, ExpiredOnTarget, CompactedOnTarget int64
	// Unproven is the compacted records for which there was no room to look for a later one of their key.
	Unproven int64
}

func (t *Tally) add(other Tally) {
	t.Same, t.Unproven = t.Same+other.Same, t.Unproven+other.Unproven
	t.ExpiredOnSource, t.CompactedOnSource = t.ExpiredOnSource+other.ExpiredOnSource, t.CompactedOnSource+other.CompactedOnSource
	t.ExpiredOnTarget, t.CompactedOnTarget = t.ExpiredOnTarget+other.ExpiredOnTarget, t.CompactedOnTarget+other.CompactedOnTarget
}

// comparison judges the records of a partition and its copy, in the order of their offsets.
type comparison struct {
	Tally
	differences     int64
	firstDifference string

	source, target *topicState
	now            func() time.Time
	// owed has the keys whose last record so far is on one side only. Compaction
	// accounts for such a record only if a later one has its key.
	owed  map[keyHash]debt
	seeds [2]maphash.Seed
}

type keyHash [2]uint64

type debt struct {
	at       offset
	onTarget bool
}

func newComparison(source, target *topicState, now func() time.Time) *comparison {
	return &comparison{source: source, target: target, now: now, owed: map[keyHash]debt{}, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

// walk takes both cursors to their ends, and tells reached of each offset.
func (c *comparison) walk(source, target *cursor, reached func(offset)) error {
	for source.err == nil && target.err == nil && (source.record != nil || target.record != nil) {
		reached(min(source.offset(), target.offset()))
		switch cmp.Compare(source.offset(), target.offset()) {
		case -1:
			c.onlyOnSource(source.record, target.floor)
			source.step()
		case 1:
			c.onlyOnTarget(target.record, source.floor)
			target.step()
		default:
			c.onBoth(source.record, target.record)
			source.step()
			target.step()
		}
	}
	return cmp.Or(source.err, target.err)
}

func (c *comparison) onBoth(source, target *batch.Record) {
	sameHeader := func(a, b batch.Header) bool { return bytes.Equal(a.Key, b.Key) && sameField(a.Value, b.Value) }
	switch c.supersede(source); {
	case !sameField(source.Key, target.Key):
		c.differ(source.Offset, "the keys differ")
	case !sameField(source.Value, target.Value):
		c.differ(source.Offset, "the values differ")
	case source.Timestamp != target.Timestamp:
		c.differ(source.Offset, "the timestamps differ")
	case !slices.EqualFunc(source.Headers, target.Headers, sameHeader):
		c.differ(source.Offset, "the headers differ")
	default:
		c.Same++
	}
}

// sameField tells null from empty.
func sameField(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func (c *comparison) onlyOnSource(r *batch.Record, targetStart offset) {
	switch {
	case r.Offset < targetStart && c.target.mayExpire(r, c.now()):
		c.ExpiredOnTarget++
	case r.Offset >= targetStart && c.target.compacts() && r.Key != nil:
		c.CompactedOnTarget++
		// A tombstone that the target lacks does not delete a value that it has.
		if r.Value != nil || !c.owed[c.hash(r.Key)].onTarget {
			c.owe(r, false)
		}
	default:
		c.differ(r.Offset, "only the source has a record")
	}
}

func (c *comparison) onlyOnTarget(r *batch.Record, sourceStart offset) {
	switch {
	case r.Offset < sourceStart:
		c.ExpiredOnSource++
	case c.source.compacts():
		if c.CompactedOnSource++; r.Key != nil { // Kafka's cleaner drops those without one
			c.owe(r, true)
		}
	default:
		c.differ(r.Offset, "only the target has a record")
	}
}

// mayExpire reports whether retention could have removed a record.
func (t *topicState) mayExpire(r *batch.Record, now time.Time) bool {
	keepMs, msErr := strconv.ParseInt(t.config("retention.ms"), 10, 64)
	keepBytes, bytesErr := strconv.ParseInt(t.config("retention.bytes"), 10, 64)
	return t.deletes() && (bytesErr == nil && keepBytes >= 0 || msErr == nil && keepMs >= 0 && r.Timestamp <= now.UnixMilli()-keepMs)
}

func (c *comparison) owe(r *batch.Record, onTarget bool) {
	switch c.supersede(r); {
	case r.Value == nil: // a tombstone goes by itself in time
	case len(c.owed) == maxOwedKeys:
		c.Unproven++
	default:
		c.owed[c.hash(r.Key)] = debt{r.Offset, onTarget}
	}
}

// supersede accounts for the earlier records of a record's key.
func (c *comparison) supersede(r *batch.Record) {
	if len(c.owed) > 0 && r.Key != nil {
		delete(c.owed, c.hash(r.Key))
	}
}

// settle counts as differences the records that nothing has superseded.
func (c *comparison) settle() {
	for _, d := range slices.SortedFunc(maps.Values(c.owed), func(a, b debt) int { return cmp.Compare(a.at, b.at) }) {
		if d.onTarget {
			c.CompactedOnSource--
			c.differ(d.at, "the target keeps a key that the source does not have, as when a tombstone was removed before it could be copied")
		} else {
			c.CompactedOnTarget--
			c.differ(d.at, "only the source has the last record of a key")
		}
	}
}

func (c *comparison) hash(key []byte) keyHash {
	return keyHash{maphash.Bytes(c.seeds[0], key), maphash.Bytes(c.seeds[1], key)}
}

func (c *comparison) differ(at offset, how string) {
	if c.differences++; c.differences == 1 {
		c.firstDifference = fmt.Sprintf("at offset %d %s", at, how)
	}
}
