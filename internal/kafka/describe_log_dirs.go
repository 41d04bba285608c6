package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// describeLogDirs serves DescribeLogDirs v0-5. The store is the one directory.
// Tools add up what all brokers say, so each lists only the partitions that it
// leads. As in Kafka, a partition that does not exist is left out.
func (s *Server) describeLogDirs(ctx context.Context, req *kmsg.DescribeLogDirsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeLogDirsResponse)
	if err := may(ctx).cluster(); err != nil {
		resp.ErrorCode = wireCode(err)
		return resp
	}
	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir = s.Store.String()
	space, spaceErr := s.Store.Space()
	topics, sizesErr := s.partitionSizes(ctx, req.Topics)
	if err := errors.Join(spaceErr, sizesErr); err != nil {
		s.Logger.Warn("cannot describe the store", "error", err)
		dir.ErrorCode = kerr.KafkaStorageError.Code
	} else {
		dir.Topics = topics
		if space.TotalBytes > 0 {
			dir.TotalBytes, dir.UsableBytes = space.TotalBytes, space.FreeBytes
		}
	}
	resp.Dirs = []kmsg.DescribeLogDirsResponseDir{dir}
	return resp
}

// partitionSizes describes the partitions asked for, or all of them for a null list.
func (s *Server) partitionSizes(ctx context.Context, asked []kmsg.DescribeLogDirsRequestTopic) (topics []kmsg.DescribeLogDirsResponseDirTopic, err error) {
	if err := s.Topics.Refresh(ctx); err != nil {
		return nil, err
	}
	router := s.routerOf(clientFrom(ctx))
	named := map[string][]int32{}
	for _, t := range asked {
		named[t.Topic] = append(named[t.Topic], t.Partitions...)
	}
	for _, t := range s.Topics.All() {
		indexes := slices.Sorted(slices.Values(named[t.Name]))
		var partitions []log.Partition
		for index := range t.Partitions {
			_, found := slices.BinarySearch(indexes, index)
			if (found || asked == nil) && router.leader(t, index, router.client.Rack) == router.self.ID {
				partitions = append(partitions, log.Partition{Topic: t.ID, Index: index})
			}
		}
		if len(partitions) == 0 {
			continue
		}
		bounds, err := s.Log.BoundsOf(ctx, partitions)
		if err != nil {
			return nil, err
		}
		result := kmsg.DescribeLogDirsResponseDirTopic{Topic: t.Name}
		for i, p := range partitions {
			result.Partitions = append(result.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: p.Index, Size: bounds[i].Bytes})
		}
		topics = append(topics, result)
	}
	return topics, nil
}
