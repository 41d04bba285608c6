package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// ErrPosition means that a position is not one.
var ErrPosition = errors.New("a position is start, end, an offset, a count back from the end such as -20, or a time such as 2026-03-01T09:00:00Z")

// Seek returns where a position lies in some partitions of a topic, or for none in all of them.
// An offset before a partition's start is its start.
func Seek(ctx context.Context, l *log.Log, t *topic.Topic, position string, partitions ...int32) (Offsets, error) {
	var names []log.Partition
	for index := range t.Partitions {
		if partitions == nil || slices.Contains(partitions, index) {
			names = append(names, log.Partition{Topic: t.ID, Index: index})
		}
	}
	bounds, err := l.BoundsOf(ctx, names)
	if err != nil {
		return nil, err
	}
	next := Offsets{}
	for i, p := range names {
		if next[p.Index], err = seek(ctx, l, p, bounds[i], position); err != nil {
			return nil, err
		}
	}
	return next, nil
}

func seek(ctx context.Context, l *log.Log, p log.Partition, b log.Bounds, position string) (log.Offset, error) {
	number, notNumber := strconv.ParseInt(position, 10, 63)
	at, notTime := time.Parse(time.RFC3339Nano, position)
	switch offset := log.Offset(number); {
	case position == "start":
		return b.Start, nil
	case position == "end":
		return b.Stable, nil
	case notNumber == nil && offset > b.End:
		return 0, fmt.Errorf("%w: partition %d ends at %d", log.ErrOffsetOutOfRange, p.Index, b.End)
	case notNumber == nil && offset < 0:
		return max(b.Stable+offset, b.Start), nil
	case notNumber == nil:
		return max(offset, b.Start), nil
	case notTime != nil:
		return 0, fmt.Errorf("%w, and not %.40q", ErrPosition, position)
	}
	mark, err := l.FindTime(ctx, p, max(at.UnixMilli(), 0))
	if mark.Offset < 0 {
		return b.Stable, err
	}
	return mark.Offset, err
}
