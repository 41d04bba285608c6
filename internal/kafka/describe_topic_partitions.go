package kafka

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/topic"
)

// maxDescribedPartitions is Kafka's max.request.partition.size.limit.
const maxDescribedPartitions = 2000

// describeTopicPartitions serves DescribeTopicPartitions v0 (KIP-966): topics
// in order of their names, a page at a time. It creates none.
func (s *Server) describeTopicPartitions(ctx context.Context, req *kmsg.DescribeTopicPartitionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeTopicPartitionsResponse)
	topics := s.currentTopics(ctx)
	names, err := namesToDescribe(ctx, req, topics)
	if err != nil {
		for _, name := range names {
			resp.Topics = append(resp.Topics, undescribedTopic(name, err))
		}
		return resp
	}
	router, room := s.routerOf(clientFrom(ctx)), min(max(req.ResponsePartitionLimit, 1), maxDescribedPartitions)
	for _, name := range names {
		if room == 0 {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			break
		}
		t, err := topics.named(name)
		if err = cmp.Or(may(ctx).topic(name), err); err != nil {
			resp.Topics = append(resp.Topics, undescribedTopic(name, err))
			continue
		}
		var from int32
		if req.Cursor != nil && req.Cursor.Topic == name {
			from = min(req.Cursor.Partition, t.Partitions)
		}
		to := min(from+room, t.Partitions)
		resp.Topics, room = append(resp.Topics, router.describePage(t, from, to)), room-(to-from)
		if to < t.Partitions {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: to}
			break
		}
	}
	return resp
}

// namesToDescribe returns the names from the cursor on. With an error it returns them all, since only a topic can carry one.
func namesToDescribe(ctx context.Context, req *kmsg.DescribeTopicPartitionsRequest, topics topicList) (names []string, _ error) {
	for _, asked := range req.Topics {
		names = append(names, asked.Topic)
	}
	if len(req.Topics) == 0 {
		for _, t := range topics.all {
			if may(ctx).seesTopic(t.Name) {
				names = append(names, t.Name)
			}
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); req.Cursor == nil {
		return names, nil
	}
	first, listed := slices.BinarySearch(names, req.Cursor.Topic)
	if req.Cursor.Partition < 0 || !listed && len(req.Topics) > 0 {
		return names, kerr.InvalidRequest
	}
	return names[first:], nil
}

func undescribedTopic(name string, err error) kmsg.DescribeTopicPartitionsResponseTopic {
	result := kmsg.NewDescribeTopicPartitionsResponseTopic()
	result.Topic, result.ErrorCode = &name, wireCode(err)
	return result
}

func (r router) describePage(t *topic.Topic, from, to int32) kmsg.DescribeTopicPartitionsResponseTopic {
	page := kmsg.DescribeTopicPartitionsResponseTopic{Topic: &t.Name, TopicID: t.ID, AuthorizedOperations: r.client.operations(acl.Topic, t.Name)}
	racks := r.routes.Racks(r.client.Listener)
	for index := from; index < to; index++ {
		replicas := r.replicas(t, index, racks)
		page.Partitions = append(page.Partitions, kmsg.DescribeTopicPartitionsResponseTopicPartition{
			Partition: index, LeaderID: replicas[0], LeaderEpoch: noEpoch, Replicas: replicas, ISR: replicas,
			EligibleLeaderReplicas: []int32{}, LastKnownELR: []int32{}, // the Java client cannot take null
		})
	}
	return page
}
