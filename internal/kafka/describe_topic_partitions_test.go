package kafka

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func TestDescribeTopicPartitions(t *testing.T) {
	type cursor = kmsg.DescribeTopicPartitionsRequestCursor
	b := startBroker(t)
	b.Env.Topic("b", 3)
	b.Env.Topic("c", maxDescribedPartitions+1)
	a, conn := b.Env.Topic("a", 2), b.dial()
	describe := func(limit int32, from *cursor, names ...string) *kmsg.DescribeTopicPartitionsResponse {
		req := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit, Cursor: from}
		for _, name := range names {
			req.Topics = append(req.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
		}
		return call[*kmsg.DescribeTopicPartitionsResponse](conn, req)
	}
	pages := func(limit int32, names ...string) (pages []string) {
		for from := (*cursor)(nil); ; {
			resp, page := describe(limit, from, names...), ""
			for _, described := range resp.Topics {
				ps := described.Partitions
				page += fmt.Sprintf("%s%d-%d ", *described.Topic, ps[0].Partition, ps[len(ps)-1].Partition)
			}
			if pages = append(pages, page); resp.NextCursor == nil {
				return pages
			}
			from = (*cursor)(resp.NextCursor)
		}
	}
	check.Same(t, "pages that end with a topic", pages(2, "b", "a", "a"), []string{"a0-1 ", "b0-1 ", "b2-2 "})
	check.Same(t, "pages that cross one", pages(3, "b", "a"), []string{"a0-1 b0-0 ", "b1-2 "})
	check.Same(t, "no limit is one", pages(0, "a"), []string{"a0-0 ", "a1-1 "})
	check.Same(t, "all, at the broker's limit", pages(1<<30), []string{"a0-1 b0-2 c0-1994 ", "c1995-2000 "})

	mixed := describe(9, nil, "a", "a b", "absent").Topics
	check.Equal(t, "id", mixed[0].TopicID, a.ID)
	check.Same(t, "replicas", mixed[0].Partitions[1].Replicas, []int32{mixed[0].Partitions[1].LeaderID})
	hasCode(t, "a bad name", mixed[1].ErrorCode, kerr.InvalidTopicException)
	hasCode(t, "an unknown topic", mixed[2].ErrorCode, kerr.UnknownTopicOrPartition)
	hasCode(t, "a cursor outside the list", describe(9, &cursor{Topic: "b"}, "a").Topics[0].ErrorCode, kerr.InvalidRequest)
	hasCode(t, "a negative cursor", describe(9, &cursor{Topic: "a", Partition: -1}, "a").Topics[0].ErrorCode, kerr.InvalidRequest)
	check.Equal(t, "partitions past the end", len(describe(9, &cursor{Topic: "a", Partition: 1<<31 - 1}, "a").Topics[0].Partitions), 0)
}
