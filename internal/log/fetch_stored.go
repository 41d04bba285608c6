package log

import (
	"context"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
)

const (
	// maxStoredFetchBytes bounds what one fetch reads from the store, so that several share the quota.
	maxStoredFetchBytes = 16 << 20
	// A fetch that finds no room for this long, because slow consumers have it,
	// goes on with a single extent.
	readQuotaPatience = 250 * time.Millisecond
)

// storedRead is a read that the cache could not answer.
type storedRead struct {
	*Read
	spans []span
	loads []*load
}

// collectStored answers some of the reads, by their positions, from the catalog and the store.
func (f *fetch) collectStored(ctx context.Context, missed []int) {
	defer f.log.config.Files.Pin()()
	stored := make([]storedRead, len(missed))
	partitions := make([]*partition, len(missed))
	for i, at := range missed {
		stored[i].Read, partitions[i] = f.reads[at], f.partitions[at]
	}
	room := min(f.limits.MaxBytes-f.bytes, maxStoredFetchBytes)
	err := f.log.config.Catalog.View(ctx, func(r catalog.Reader) error { return f.findSpans(ctx, r, stored, partitions, room) })
	if err != nil {
		for _, s := range stored {
			f.fail(s.Read, err)
		}
		return
	}
	loads := f.chooseExtents(ctx, stored, room)
	if len(loads) == 0 {
		return
	}
	f.log.readAll(ctx, f.log.config.Store, &f.loan, f.affordReads(ctx, loads))
	for _, s := range stored {
		for _, each := range s.loads {
			if each.err != nil {
				f.fail(s.Read, each.err)
			}
			if each.err != nil || f.take(s.Read, each.data) < each.end {
				break
			}
		}
		f.behind = f.behind || s.Offset < s.until
	}
}

// findSpans reads the index for as many of the reads as there is room for.
func (f *fetch) findSpans(ctx context.Context, r catalog.Reader, stored []storedRead, partitions []*partition, room int) error {
	heads, err := headsOf(ctx, r, partitions, true)
	if err != nil {
		return err
	}
	for i := range stored {
		s := &stored[i]
		if s.see(heads[i], f.limits); s.Offset < s.Bounds.Start || s.Offset > s.Bounds.End {
			f.fail(s.Read, s.Bounds.outOfRange(s.Offset))
			continue
		}
		if s.Offset >= s.until {
			continue
		}
		if room < 0 {
			f.behind = true
			continue
		}
		// The first span may be all but used up, so only the later ones count.
		wanted, found := s.MaxBytes-s.Bytes, 0
		for next, err := range allSpans(ctx, r, s.Partition, heads[i], s.Offset) {
			if err != nil {
				return err
			}
			if s.spans = append(s.spans, next); len(s.spans) > 1 {
				found += int(next.bytes)
			}
			if found >= min(wanted, room) {
				break
			}
		}
		room -= min(wanted, found)
	}
	return nil
}

// chooseExtents picks what to read from the store: no more than is likely to be sent.
func (f *fetch) chooseExtents(ctx context.Context, stored []storedRead, room int) (all []*load) {
	for i := range stored {
		s := &stored[i]
		wanted := s.MaxBytes - s.Bytes
	spans:
		for _, each := range s.spans {
			extents, err := f.log.extentsFrom(ctx, each, s.Offset)
			if err != nil && len(s.loads) == 0 {
				f.fail(s.Read, err)
			}
			if err != nil {
				break
			}
			for _, e := range extents {
				if e.base >= s.until {
					break spans
				}
				// An extent of several batches may be worth reading for a part of it.
				needed := int(e.bytes)
				if len(s.loads) == 0 && needed <= maxExtentBytes {
					needed = 1
				}
				if needed > min(wanted, room) && f.bytes+len(all) > 0 {
					f.behind = true
					break spans
				}
				next := &load{extent: e}
				s.loads, all = append(s.loads, next), append(all, next)
				wanted, room = wanted-int(e.bytes), room-int(e.bytes)
			}
		}
	}
	return all
}

// affordReads waits for the memory to read the loads, or else settles for the first of them.
func (f *fetch) affordReads(ctx context.Context, loads []*load) []storeRead {
	reads := planReads(f.log.config.Store, loads)
	ctx, cancel := context.WithTimeout(ctx, readQuotaPatience)
	defer cancel()
	grant, err := f.log.memory.reads.Wait(ctx, readBytes(reads))
	if err != nil {
		return planReads(f.log.config.Store, loads[:1])
	}
	f.loan.grants = append(f.loan.grants, grant)
	return reads
}
