package query

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/table/raw"
	"github.com/penstock-io/penstock/internal/topic"
)

// topicView captures the records of a topic that lie in windows, as reader sees them.
func (e *Engine) topicView(ctx context.Context, reader catalog.Reader, listed *topic.Topic, windows []window) (duck.View, error) {
	view := duck.View{Columns: raw.Columns}
	t, err := topic.Read(ctx, reader, listed.ID) // it may have gained partitions
	if errors.Is(err, topic.ErrUnknown) {
		return view, refuse(ErrUnknownTable, "topic %s has just been deleted", listed.Name)
	} else if err != nil {
		return view, err
	}
	bounds, err := log.ReadBounds(ctx, reader, t)
	if err != nil {
		return view, fmt.Errorf("read the offsets of topic %s: %w", t.Name, err)
	}
	slices, err := e.config.Log.Slices(ctx, reader, t.ID, wantedRanges(bounds, windows))
	if err != nil {
		return view, fmt.Errorf("read the index of topic %s: %w", t.Name, err)
	}
	for _, slice := range slices {
		times := inPartition(windows, slice.Partition.Index)[raw.Timestamp]
		if times.low > math.MinInt64 {
			slice = slice.Since(times.low)
		}
		view.Parts = append(view.Parts, slicePart(slice, times))
		view.PartRows += int64(slice.To - slice.From)
	}
	return view, nil
}

// wantedRanges starts no range before its partition's Start: the log still
// stores older records that a table holds, but they are not the topic's.
func wantedRanges(bounds []log.Bounds, windows []window) []log.Range {
	var ranges []log.Range
	for i, b := range bounds {
		offsets := inPartition(windows, int32(i))[raw.Offset].intersect(span{int64(b.Start), int64(b.End) - 1})
		if !offsets.empty() {
			ranges = append(ranges, log.Range{Partition: int32(i), From: log.Offset(offsets.low), To: log.Offset(offsets.high + 1)})
		}
	}
	return ranges
}

// slicePart yields the records of slice whose timestamps lie in times.
func slicePart(slice *log.Slice, times span) duck.Part {
	return func(ctx context.Context, columns []int) iter.Seq2[arrow.RecordBatch, error] {
		return raw.Batches(columns, func(yield func(*column.Message, error) bool) {
			for m, err := range table.Messages(ctx, []*log.Slice{slice}) {
				if (err != nil || times.contains(m.TimestampMs)) && !yield(m, err) {
					return
				}
			}
		})
	}
}
