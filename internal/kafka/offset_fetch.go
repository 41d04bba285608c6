package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/consumer"
)

// offsetFetch serves OffsetFetch v0-10, on any broker unless it names a member.
// From v8 a request has many groups (KIP-709), and v10 names topics by id.
func (s *Server) offsetFetch(ctx context.Context, req *kmsg.OffsetFetchRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.OffsetFetchResponse)
	if req.Version < 8 {
		s.offsetFetchOneGroup(ctx, req, resp)
		return resp
	}
	for _, g := range req.Groups {
		var wanted []group.Partition
		for _, t := range g.Topics {
			wanted = appendGroupPartitions(wanted, group.Partition{Topic: t.Topic, TopicID: t.TopicID}, t.Partitions)
		}
		committed, err := s.fetchAllowedOffsets(ctx, g.Group, group.FetchRequest{
			Partitions: wanted, All: g.Topics == nil, Stable: req.RequireStable,
			MemberID: emptyIfNull(g.MemberID), MemberEpoch: consumer.Epoch(g.MemberEpoch),
		})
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
		wanted = appendGroupPartitions(wanted, group.Partition{Topic: t.Topic}, t.Partitions)
	}
	all := req.Version >= 2 && req.Topics == nil
	committed, err := s.fetchAllowedOffsets(ctx, req.Group, group.FetchRequest{Partitions: wanted, All: all, Stable: req.RequireStable})
	resp.ErrorCode = wireCode(err)
	if err != nil && req.Version < 2 { // only partitions have error codes yet
		for _, p := range wanted {
			committed = append(committed, group.Fetched{Partition: p, Position: group.NoPosition, Err: err})
		}
	}
	for _, t := range offsetsByTopic(committed) {
		result := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			result.Partitions = append(result.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, result)
	}
}

// fetchAllowedOffsets refuses the named partitions whose topics are denied, and leaves such topics out of a list of all.
func (s *Server) fetchAllowedOffsets(ctx context.Context, id string, req group.FetchRequest) ([]group.Fetched, error) {
	if err := may(ctx).group(id); err != nil {
		return nil, err
	}
	var refused []group.Fetched
	req.Partitions = slices.DeleteFunc(slices.Clone(req.Partitions), func(p group.Partition) bool {
		err := s.mayUseOffset(ctx, p)
		if err != nil {
			refused = append(refused, group.Fetched{Partition: p, Position: group.NoPosition, Err: err})
		}
		return err != nil
	})
	fetched, err := s.Groups.FetchOffsets(ctx, id, req)
	switch {
	case err != nil:
		return nil, err
	case req.All:
		return slices.DeleteFunc(fetched, func(f group.Fetched) bool { return !may(ctx).seesTopic(f.Topic) }), nil
	}
	return append(fetched, refused...), nil
}

func appendGroupPartitions(partitions []group.Partition, p group.Partition, indexes []int32) []group.Partition {
	for _, p.Index = range indexes {
		partitions = append(partitions, p)
	}
	return partitions
}

// offsetsByTopic gathers each run of one topic's offsets.
func offsetsByTopic(committed []group.Fetched) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for i, c := range committed {
		if i == 0 || c.Topic != committed[i-1].Topic || c.TopicID != committed[i-1].TopicID {
			topics = append(topics, kmsg.OffsetFetchResponseGroupTopic{Topic: c.Topic, TopicID: c.TopicID})
		}
		t := &topics[len(topics)-1]
		t.Partitions = append(t.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
			Partition: c.Index, Offset: c.Offset, LeaderEpoch: c.LeaderEpoch, Metadata: &c.Metadata, ErrorCode: wireCode(c.Err),
		})
	}
	return topics
}
