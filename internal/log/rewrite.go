package log

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	// A segment is left alone until its live bytes have stood still for this
	// many rounds of upkeep. One that retention is eating away goes by itself.
	stillRounds = 20
	// Brokers merge their own objects. Those that stand this long are a dead broker's.
	orphanRounds = 10 * stillRounds
	// surveyedPerRound is how many files' records a round may read, on average.
	surveyedPerRound = 2000
	// soon is how near its expiry data is not worth copying.
	soon = 10 * time.Minute
)

// rewriter is what one search for segments to rewrite remembers for the next.
type rewriter struct {
	round, nextSurvey int
	sightings         map[files.ID]sighting
	small             []files.Usage // objects that may be merged
}

// sighting is a segment's live bytes, and since when it has had them.
type sighting struct {
	live   int64
	since  int
	spared bool // merging it does not pay
}

// rewrite frees sparse segments and merges small objects, by copying what is live in them.
func (l *Log) rewrite(ctx context.Context, now time.Time) error {
	r := &l.upkeep.rewriter
	var failure error
	if r.round++; r.round >= r.nextSurvey {
		sparse, err := l.survey(ctx)
		if err != nil {
			return err
		}
		failure = l.rewriteSegments(ctx, upTo(sparse, l.config.SegmentBytes), now, false)
	}
	return errors.Join(failure, l.rewriteSegments(ctx, chooseMerge(r.small, l.config.SegmentBytes), now, true))
}

// survey notes the small objects that this broker should merge, and returns
// the sparse segments that it should rewrite, the sparsest first.
func (l *Log) survey(ctx context.Context) (sparse []files.Usage, _ error) {
	r, objects := &l.upkeep.rewriter, l.sink.objects != nil
	leads, urgent := l.config.Leads(rewriteJob), l.config.Files.LowOnSpace()
	if !leads && !objects {
		return nil, nil
	}
	sightings, count := map[files.ID]sighting{}, 0
	r.small = nil
	for u, err := range files.Live(ctx, l.config.Catalog) {
		if err != nil {
			return nil, err
		}
		count++
		isSmall := objects && u.Size <= mergeTiers[len(mergeTiers)-1]
		isSparse := (u.Live < u.Size/2 || urgent && u.Live < u.Size/10*9) && (!objects || u.Size > mergeTiers[0])
		if u.Kind != files.Segment || u.Open || !isSmall && !isSparse {
			continue
		}
		seen := r.sightings[u.ID]
		if seen.live != u.Live {
			seen = sighting{live: u.Live, since: r.round}
		}
		sightings[u.ID] = seen
		switch still := r.round - seen.since; {
		case isSparse && leads && (still >= stillRounds || urgent && still > 0):
			sparse = append(sparse, u)
		case isSparse || seen.spared:
		case still >= stillRounds && l.config.Files.Owns(u.ID) || still >= orphanRounds && leads:
			r.small = append(r.small, u)
		}
	}
	r.sightings, r.nextSurvey = sightings, r.round+1+count/surveyedPerRound
	slices.SortFunc(sparse, func(a, b files.Usage) int {
		return cmp.Compare(float64(a.Live)/float64(a.Size), float64(b.Live)/float64(b.Size))
	})
	return sparse, nil
}

// upTo returns the first segments, with about maxBytes of live bytes in all.
func upTo(segments []files.Usage, maxBytes int64) []files.Usage {
	n := 0
	for ; n < len(segments) && maxBytes > 0; n++ {
		maxBytes -= segments[n].Live
	}
	return segments[:n]
}

// rewriteSegments copies what is live in the victims to a new segment, so that they can be deleted.
func (l *Log) rewriteSegments(ctx context.Context, victims []files.Usage, now time.Time, merging bool) error {
	if len(victims) == 0 {
		return nil
	}
	r, chosen := &l.upkeep.rewriter, map[files.ID]bool{}
	for _, u := range victims {
		chosen[u.ID] = true
		delete(r.sightings, u.ID) // if it cannot be rewritten now, the others get their turn
	}
	r.small = slices.DeleteFunc(r.small, func(u files.Usage) bool { return chosen[u.ID] })

	defer l.config.Files.Pin()()
	moving, err := l.findExtents(ctx, chosen)
	if err != nil {
		return err
	}
	if !l.config.Files.LowOnSpace() {
		l.spareExpiring(ctx, moving, now)
	}
	if !merging {
		return l.relocate(ctx, l.config.Store, moving)
	}
	spared := spareRoomy(moving, victims)
	for _, u := range victims {
		if spared[u.ID] {
			r.sightings[u.ID] = sighting{live: u.Live, spared: true}
		}
	}
	if len(moving) == 0 {
		return nil
	}
	from, err := l.newSpool(ctx, slices.DeleteFunc(victims, func(u files.Usage) bool { return spared[u.ID] }))
	if err != nil {
		return fmt.Errorf("merge small objects: %w", err)
	}
	defer from.file.Close()
	return l.relocate(ctx, from, moving)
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
			for _, e := range extents {
				// Another broker may fold the spans just read into the one that comes next.
				if n := len(found[p]); segments[e.file] && (n == 0 || e.base >= found[p][n-1].end) {
					found[p] = append(found[p], e)
				}
			}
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
	leaveOut(moving, func(e extent) bool { return !lasting[e.file] })
}

func leaveOut(moving map[Partition][]extent, stays func(extent) bool) {
	for p, extents := range moving {
		if moving[p] = slices.DeleteFunc(extents, stays); len(moving[p]) == 0 {
			delete(moving, p)
		}
	}
}
