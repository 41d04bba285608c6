package log

import (
	"hash/maphash"
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/topic"
)

// maxDirtyBytes stands in for a larger segment.bytes, since there are no segments of a partition's own to fill.
const maxDirtyBytes = 128 << 20

// compaction is how far a partition has been compacted. Its zero value is not at all.
type compaction struct {
	count     int64  // commits that have removed records
	rewritten Offset // batches before it may differ from those that were appended

	clean      Offset // no key is repeated before it
	appended   int64  // bytes ever appended by then
	dirtySince int64  // when the first batch past it was appended, in milliseconds; zero if none was

	// Tombstones and markers before graves have had nothing left to stand for since gravesSince.
	graves      Offset
	gravesSince int64
}

func (c *compaction) encode(w *codec.Writer) {
	if w.Int(c.count); c.count > 0 {
		for _, n := range []int64{int64(c.rewritten), int64(c.clean), c.appended, c.dirtySince, int64(c.graves), c.gravesSince} {
			w.Int(n)
		}
	}
}

func decodeCompaction(r *codec.Reader) (c compaction) {
	if c.count = r.Int(); c.count > 0 {
		c.rewritten, c.clean, c.appended, c.dirtySince = Offset(r.Int()), Offset(r.Int()), r.Int(), r.Int()
		c.graves, c.gravesSince = Offset(r.Int()), r.Int()
	}
	return c
}

// dirt is a partition's batches that have not been compacted.
type dirt struct {
	bytes int64
	since int64
}

func (h *head) dirt() dirt {
	if c := h.compaction; c.clean > h.floor {
		return dirt{h.appended - c.appended, c.dirtySince}
	}
	return dirt{h.bytes, h.oldest.appendedAt}
}

// due reports whether the dirt should be compacted into the clean bytes before it.
// Kafka leaves a partition's newest segment alone, so it first has to be as large or as old as one.
func (d dirt) due(s topic.Compaction, cleanBytes, nowMs int64) bool {
	age := time.Duration(nowMs-d.since) * time.Millisecond
	rolled := d.bytes >= min(s.SegmentBytes, maxDirtyBytes) || age >= s.SegmentAge
	return d.bytes > 0 && (age >= s.MaxLag || rolled && float64(d.bytes) >= s.DirtyRatio*float64(cleanBytes+d.bytes))
}

// expiredGraves returns the offset before which tombstones and markers have been kept long enough, or zero.
func (c *compaction) expiredGraves(s topic.Compaction, nowMs int64) Offset {
	if nowMs-c.gravesSince < s.TombstoneLife.Milliseconds() {
		return 0
	}
	return c.graves
}

// sieve decides which records one pass of compaction keeps.
type sieve struct {
	seeds   [2]maphash.Seed
	newest  map[[2]uint64]Offset // by a key's hash, which is too long to collide
	maxKeys int
	mapped  Offset // newest has every key of the dirt before it
	expired Offset

	keptGraves bool
}

func newSieve(maxKeys int, expired Offset) *sieve {
	return &sieve{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, newest: map[[2]uint64]Offset{}, maxKeys: maxKeys, expired: expired}
}

func (s *sieve) hash(key []byte) [2]uint64 {
	return [2]uint64{maphash.Bytes(s.seeds[0], key), maphash.Bytes(s.seeds[1], key)}
}

// note takes in the next record of the dirt, unless the sieve is full.
func (s *sieve) note(r *batch.Record) bool {
	if len(s.newest) == s.maxKeys {
		return false
	}
	if r.Key != nil {
		s.newest[s.hash(r.Key)] = r.Offset
	}
	return true
}

// keeps reports whether a committed record stays. One without a key, from before the topic was compacted, always does.
func (s *sieve) keeps(r *batch.Record) bool {
	if r.Key == nil || r.Offset >= s.mapped {
		return true
	}
	if r.Offset < s.newest[s.hash(r.Key)] {
		return false
	}
	return r.Value != nil || s.keepsGrave(r.Offset)
}

// keepsGrave reports whether a tombstone or a marker stays.
func (s *sieve) keepsGrave(offset Offset) bool {
	s.keptGraves = s.keptGraves || offset >= s.expired
	return offset >= s.expired
}
