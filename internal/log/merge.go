package log

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/seal"
)

// On an object store each flush is an object with a little of every partition,
// and a consumer that is catching up would pay a request for each. So small
// objects are merged, partition by partition, with others of about their size.
const (
	minMergedObjects = 16
	maxMergedObjects = 4096
	// Extents this large are worth a request each, and are left where they are.
	roomyExtentBytes = 512 << 10
)

// mergeTiers are the sizes under which objects merge with each other.
var mergeTiers = []int64{64 << 10, 1 << 20, 16 << 20}

// chooseMerge returns the oldest objects of the first tier that has enough, with about maxBytes in all.
func chooseMerge(small []files.Usage, maxBytes int64) []files.Usage {
	tiers := make([][]files.Usage, len(mergeTiers))
	for _, u := range small {
		tier, _ := slices.BinarySearch(mergeTiers, u.Size)
		tiers[tier] = append(tiers[tier], u)
	}
	for _, tier := range tiers {
		if len(tier) >= minMergedObjects {
			return upTo(tier[:min(len(tier), maxMergedObjects)], maxBytes)
		}
	}
	return nil
}

// spareRoomy leaves out the objects that merging would not make cheaper to read, and returns them.
func spareRoomy(moving map[Partition][]extent, victims []files.Usage) (spared map[files.ID]bool) {
	extents := map[files.ID]int64{}
	for _, each := range moving {
		for _, e := range each {
			extents[e.file]++
		}
	}
	spared = map[files.ID]bool{}
	for _, u := range victims {
		if u.Live >= extents[u.ID]*roomyExtentBytes {
			spared[u.ID] = true
		}
	}
	leaveOut(moving, func(e extent) bool { return spared[e.file] })
	return spared
}

// spool is whole objects in one local file, so that reading them a partition at a time costs one request each.
type spool struct {
	file   *seal.Scratch
	places map[string]*io.SectionReader
}

func (l *Log) newSpool(ctx context.Context, objects []files.Usage) (*spool, error) {
	file, err := seal.NewScratch(l.config.ScratchDir)
	if err != nil {
		return nil, err
	}
	s := &spool{file, map[string]*io.SectionReader{}}
	var position int64
	var mu sync.Mutex
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(parallelObjectReads)
	for _, u := range objects {
		name, start := files.Segment.Name(u.ID), position
		position += u.Size
		downloads.Go(func() error {
			from, err := l.config.Store.Open(ctx, name, 0)
			if err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
			defer from.Close()
			n, err := io.Copy(io.NewOffsetWriter(file, start), io.LimitReader(from, u.Size))
			mu.Lock()
			defer mu.Unlock()
			s.places[name] = io.NewSectionReader(file, start, n)
			return err
		})
	}
	if err := downloads.Wait(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// ReadAt reads a spooled object as the store would.
func (s *spool) ReadAt(_ context.Context, name string, p []byte, position int64) (int, error) {
	return s.places[name].ReadAt(p, position)
}
