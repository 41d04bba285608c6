package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
)

// offsetFetch serves OffsetFetch v0-9, on any broker. From v8 a request has many
// groups (KIP-709). Without transactions, every offset is stable.
func (s *Server) offsetFetch(ctx context.Context, req *kmsg.OffsetFetchRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetFetchResponse)
	if req.Version < 8 {
		s.offsetFetchOneGroup(ctx, req, resp)
		return resp
	}
	for _, g := range req.Groups {
		var wanted []group.Partition
		for _, t := range g.Topics {
			wanted = appendGroupPartitions(wanted, t.Topic, t.Partitions)
		}
		committed, err := s.committedOffsets(ctx, g.Group, g.Topics == nil, wanted)
		resp.Groups = append(resp.Groups, kmsg.OffsetFetchResponseGroup{
			Group: g.Group, ErrorCode: wireCode(err), Topics: offsetsByTopic(committed),
		})
	}
	return resp
}

// offsetFetchOneGroup answers in the layout from before v8.
func (s *Server) offsetFetchOneGroup(ctx context.Context, req *kmsg.OffsetFetchRequest, resp *kmsg.OffsetFetchResponse) {
	var wanted []group.Partition
	for _, t := range req.Topics {
		wanted = appendGroupPartitions(wanted, t.Topic, t.Partitions)
	}
	committed, err := s.committedOffsets(ctx, req.Group, req.Version >= 2 && req.Topics == nil, wanted)
	resp.ErrorCode = wireCode(err)
	if err != nil && req.Version < 2 { // only partitions have error codes yet
		for _, p := range wanted {
			committed = append(committed, group.Committed{Partition: p, Position: group.NoPosition})
		}
	}
	for _, t := range offsetsByTopic(committed) {
		result := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			p.ErrorCode = resp.ErrorCode
			result.Partitions = append(result.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, result)
	}
}

// committedOffsets returns those wanted, or all of them for a null list of topics.
func (s *Server) committedOffsets(ctx context.Context, id string, all bool, wanted []group.Partition) ([]group.Committed, error) {
	if all {
		return s.Groups.FetchAllOffsets(ctx, id)
	}
	return s.Groups.FetchOffsets(ctx, id, wanted)
}

func appendGroupPartitions(partitions []group.Partition, topic string, indexes []int32) []group.Partition {
	for _, index := range indexes {
		partitions = append(partitions, group.Partition{Topic: topic, Index: index})
	}
	return partitions
}

// offsetsByTopic gathers each run of one topic's offsets.
func offsetsByTopic(committed []group.Committed) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for i, c := range committed {
		if i == 0 || c.Topic != committed[i-1].Topic {
			topics = append(topics, kmsg.OffsetFetchResponseGroupTopic{Topic: c.Topic})
		}
		t := &topics[len(topics)-1]
		t.Partitions = append(t.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
			Partition: c.Index, Offset: c.Offset, LeaderEpoch: c.LeaderEpoch, Metadata: &c.Metadata,
		})
	}
	return topics
}
