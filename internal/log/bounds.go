package log

import (
	"context"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/topic"
)

// Bounds is how far a partition reaches.
type Bounds struct {
	Start, End Offset
	Stable     Offset // no transaction before it is undecided
	Bytes      int64  // stored now, with any that a hold keeps before Start
	Appended   int64  // bytes ever appended
}

func (h *head) bounds() Bounds { return Bounds{h.start, h.end, h.stable(), h.bytes, h.appended} }

func (b Bounds) outOfRange(offset Offset) error {
	return fmt.Errorf("%w: %d is asked for, and the partition runs from %d to %d", ErrOffsetOutOfRange, offset, b.Start, b.End)
}

// Bounds reads a partition's bounds from the catalog.
func (l *Log) Bounds(ctx context.Context, p Partition) (Bounds, error) {
	bounds, err := l.BoundsOf(ctx, []Partition{p})
	if err != nil {
		return Bounds{}, err
	}
	return bounds[0], nil
}

// BoundsOf is Bounds for several partitions, in one read. No later Fetch through this broker sees less.
func (l *Log) BoundsOf(ctx context.Context, names []Partition) ([]Bounds, error) {
	return boundsOf(headsOf(ctx, l.config.Catalog, l.partitions.named(names), true))
}

// ReadBounds returns the bounds of each of a topic's partitions.
func ReadBounds(ctx context.Context, r catalog.Reader, t *topic.Topic) ([]Bounds, error) {
	return boundsOf(readHeads(ctx, r, firstPartitions(t.ID, int(t.Partitions))))
}

func firstPartitions(id topic.ID, count int) []Partition {
	names := make([]Partition, count)
	for i := range names {
		names[i] = Partition{id, int32(i)}
	}
	return names
}

func boundsOf(heads []*head, err error) ([]Bounds, error) {
	bounds := make([]Bounds, len(heads))
	for i, h := range heads {
		bounds[i] = h.bounds()
	}
	return bounds, err
}

// DeleteRecords hides a partition's records before an offset, or all of them
// for -1, and returns its start. Upkeep frees their bytes once no hold keeps them.
func (l *Log) DeleteRecords(ctx context.Context, p Partition, before Offset) (start Offset, err error) {
	err = l.edit(ctx, []*partition{l.partitions.get(p)}, func(e *edit) error {
		target := before
		if before == -1 {
			target = e.head.end
		}
		if target < 0 || target > e.head.end {
			return e.head.bounds().outOfRange(before)
		}
		if start = max(target, e.head.start); start > e.head.start {
			e.head.start, e.changed = start, true
		}
		return nil
	})
	return start, err
}
