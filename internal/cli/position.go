package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// position is a flag for a place in each of a topic's partitions.
type position struct {
	text   string
	offset int64     // moved into each partition's range
	time   time.Time // if not zero, it replaces offset
}

const endOffset = math.MaxInt64

var localTimeLayouts = []string{"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

func parsePosition(text string, now time.Time) (position, error) {
	switch text {
	case "start":
		return position{text: text}, nil
	case "end":
		return position{text: text, offset: endOffset}, nil
	}
	if offset, err := strconv.ParseUint(text, 10, 63); err == nil {
		return position{text: text, offset: int64(offset)}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return position{text: text, time: now.Add(-ago.Abs())}, nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil {
		return position{text: text, time: now.AddDate(0, 0, -int(days))}, nil
	}
	for _, layout := range localTimeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return position{text: text, time: t}, nil
		}
	}
	return position{}, errors.New("expected start, end, an offset, a time such as 2026-03-01T09:00:00Z, or an age such as 15m")
}

func (p *position) Set(text string) (err error) {
	*p, err = parsePosition(text, time.Now())
	return err
}

func (p *position) String() string { return p.text }

func (*position) Type() string { return "start|end|OFFSET|TIME" }

// span is a range of one partition's offsets.
type span struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start_offset"`
	End       int64 `json:"end_offset"`
}

// spans returns the range of each partition of some topics, indexed by partition.
func (c *connection) spans(ctx context.Context, topics ...string) (map[string][]span, error) {
	starts, err := listed(c.admin.ListStartOffsets(ctx, topics...))
	if err != nil {
		return nil, err
	}
	ends, err := listed(c.admin.ListCommittedOffsets(ctx, topics...))
	if err != nil {
		return nil, err
	}
	spans := map[string][]span{}
	for topic, partitions := range ends {
		for p := range int32(len(partitions)) {
			spans[topic] = append(spans[topic], span{p, starts[topic][p].Offset, partitions[p].Offset})
		}
	}
	return spans, nil
}

// spansFrom returns each partition's range from a position to its end.
func (c *connection) spansFrom(ctx context.Context, topic string, from position) ([]span, error) {
	if _, err := c.topic(ctx, topic); err != nil {
		return nil, err
	}
	all, err := c.spans(ctx, topic)
	if err != nil {
		return nil, topicError(topic, err, "")
	}
	var byTime kadm.ListedOffsets
	if !from.time.IsZero() {
		if byTime, err = listed(c.admin.ListOffsetsAfterMilli(ctx, max(from.time.UnixMilli(), 0), topic)); err != nil {
			return nil, topicError(topic, err, "")
		}
	}
	spans, highest := all[topic], int64(0)
	for i, s := range spans {
		offset := from.offset
		if found, ok := byTime.Lookup(topic, s.Partition); ok {
			offset = found.Offset
		}
		spans[i].Start = min(max(offset, s.Start), s.End)
		highest = max(highest, s.End)
	}
	if from.offset > highest && from.offset != endOffset {
		return nil, fmt.Errorf("topic %s has no offset %d: it ends at %d", topic, from.offset, highest)
	}
	return spans, nil
}

// listed makes any partition's failure the whole request's.
func listed(offsets kadm.ListedOffsets, err error) (kadm.ListedOffsets, error) {
	if err != nil {
		return nil, err
	}
	return offsets, offsets.Error()
}
