package log

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// A sparse segment is left alone until its live bytes have stood still for
	// this many rounds of upkeep. One that retention is eating away goes by itself.
	stillRounds = 20
	// soon is how near its expiry data is not worth copying.
	soon = 10 * time.Minute
)

// sighting is a sparse segment's live bytes, and for how many rounds it has had them.
type sighting struct {
	live   int64
	rounds int
}

// rewriteSparse copies what is live in mostly dead segments to a new one, so that they can be deleted.
func (l *Log) rewriteSparse(ctx context.Context, now time.Time) error {
	victims, err := l.chooseVictims(ctx)
	if len(victims) == 0 || err != nil {
		return err
	}
	defer l.config.Files.Pin()()
	moving, err := l.findExtents(ctx, victims)
	if err != nil {
		return err
	}
	if !l.config.Files.LowOnSpace() {
		l.spareExpiring(ctx, moving, now)
	}
	return l.relocate(ctx, moving)
}

// chooseVictims picks the sparsest segments, with about one segment's worth of live bytes.
func (l *Log) chooseVictims(ctx context.Context) (map[files.ID]bool, error) {
	urgent := l.config.Files.LowOnSpace()
	sightings := map[files.ID]sighting{}
	var sparse []files.Usage
	for u, err := range files.Live(ctx, l.config.Catalog) {
		if err != nil {
			return nil, err
		}
		if u.Kind != files.Segment || u.Open || u.Live >= u.Size/2 && (!urgent || u.Live >= u.Size/10*9) {
			continue
		}
		seen := l.upkeep.sightings[u.ID]
		if seen.live != u.Live {
			seen = sighting{live: u.Live}
		}
		if seen.rounds++; seen.rounds > stillRounds || urgent && seen.rounds > 1 {
			sparse = append(sparse, u)
		}
		sightings[u.ID] = seen
	}
	l.upkeep.sightings = sightings
	slices.SortFunc(sparse, func(a, b files.Usage) int {
		return cmp.Compare(float64(a.Live)/float64(a.Size), float64(b.Live)/float64(b.Size))
	})
	victims, room := map[files.ID]bool{}, l.config.SegmentBytes
	for _, u := range sparse {
		if room > 0 {
			victims[u.ID], room = true, room-u.Live
			delete(sightings, u.ID) // if it cannot be rewritten now, the others get their turn
		}
	}
	return victims, nil
}

// findExtents returns each partition's extents in the given segments, in order.
func (l *Log) findExtents(ctx context.Context, segments map[files.ID]bool) (map[Partition][]extent, error) {
	found := map[Partition][]extent{}
	for _, prefix := range []string{spanPrefix, headPrefix} {
		for entry, err := range catalog.Walk(ctx, l.config.Catalog, catalog.Prefix(prefix)) {
			if err != nil {
				return nil, err
			}
			s, err := decodeIndexEntry(entry)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(s.segments(), func(u use) bool { return segments[u.file] }) {
				continue
			}
			extents, err := l.extentsFrom(ctx, s, s.base)
			if err != nil {
				return nil, err
			}
			p := partitionOf(entry.Key)
			found[p] = append(found[p], slices.DeleteFunc(slices.Clone(extents), func(e extent) bool { return !segments[e.file] })...)
		}
	}
	return found, nil
}

// spareExpiring leaves out the segments in which everything expires soon.
func (l *Log) spareExpiring(ctx context.Context, moving map[Partition][]extent, now time.Time) {
	lasting := map[files.ID]bool{}
	for p, extents := range moving {
		t, err := l.config.Topics.GetByID(ctx, p.Topic)
		for _, e := range extents {
			if err == nil && expiry(t.Settings, e.summary) > now.Add(soon).UnixMilli() {
				lasting[e.file] = true
			}
		}
	}
	for p, extents := range moving {
		if moving[p] = slices.DeleteFunc(extents, func(e extent) bool { return !lasting[e.file] }); len(moving[p]) == 0 {
			delete(moving, p)
		}
	}
}
