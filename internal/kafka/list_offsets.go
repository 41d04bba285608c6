package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// The timestamps that ask for something other than a time.
const (
	latestOffset        = -1
	earliestOffset      = -2
	newestTimestamp     = -3
	earliestLocalOffset = -4
	latestTieredOffset  = -5
)

// listOffsets serves ListOffsets v0-10, from the catalog. Version 0 gives one
// offset, where Kafka would give the start of each segment.
func (s *Server) listOffsets(ctx context.Context, req *kmsg.ListOffsetsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ListOffsetsResponse)
	for _, t := range req.Topics {
		indexes := make([]int32, len(t.Partitions))
		for i, asked := range t.Partitions {
			indexes[i] = asked.Partition
		}
		repeated := repeatedKeys(indexes, func(index int32) int32 { return index })
		listed := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for i, found := range s.boundsOf(ctx, t.Topic, indexes) {
			result := kmsg.NewListOffsetsResponseTopicPartition()
			result.Partition = found.Index
			if repeated[found.Index] && req.Version > 0 {
				found.err = errRepeated
			}
			if req.IsolationLevel == readCommitted {
				found.End = found.Stable
			}
			mark, err := s.findOffset(ctx, found, t.Partitions[i].Timestamp)
			if result.ErrorCode = wireCode(err); err == nil {
				result.Offset, result.Timestamp = int64(mark.Offset), mark.Timestamp
				if mark.Offset >= 0 && t.Partitions[i].MaxNumOffsets > 0 {
					result.OldStyleOffsets = []int64{result.Offset}
				}
			}
			listed.Partitions = append(listed.Partitions, result)
		}
		resp.Topics = append(resp.Topics, listed)
	}
	return resp
}

func (s *Server) findOffset(ctx context.Context, p boundedPartition, timestamp int64) (log.Mark, error) {
	if p.err != nil {
		return log.Mark{}, p.err
	}
	switch timestamp {
	case latestOffset:
		return log.Mark{Offset: p.End, Timestamp: -1}, nil
	case earliestOffset, earliestLocalOffset:
		return log.Mark{Offset: p.Start, Timestamp: -1}, nil
	case latestTieredOffset:
		return log.Mark{Offset: -1, Timestamp: -1}, nil
	case newestTimestamp:
		return s.Log.FindNewest(ctx, p.Partition)
	}
	mark, err := s.Log.FindTime(ctx, p.Partition, timestamp)
	if mark.Offset >= p.End {
		mark = log.Mark{Offset: -1, Timestamp: -1}
	}
	return mark, err
}

// boundedPartition is a partition and its bounds, or why there are none.
type boundedPartition struct {
	log.Partition
	log.Bounds
	err error
}

// boundsOf reads the bounds of some of a topic's partitions, in one read.
func (s *Server) boundsOf(ctx context.Context, name string, indexes []int32) []boundedPartition {
	found := s.lookUp(ctx, name)
	results := make([]boundedPartition, len(indexes))
	names := make([]log.Partition, len(indexes))
	for i, index := range indexes {
		names[i], results[i].err = found.partition(ctx, index)
		results[i].Partition = names[i]
	}
	bounds, err := s.Log.BoundsOf(ctx, names)
	for i := range results {
		if err != nil {
			results[i].err = err
		} else {
			results[i].Bounds = bounds[i]
		}
	}
	return results
}
