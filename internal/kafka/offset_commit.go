package kafka

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
)

// offsetCommit serves OffsetCommit v0-10. Kafka keeps the offsets of v0 apart, in
// ZooKeeper; here they are commits from outside the group.
func (s *Server) offsetCommit(ctx context.Context, req *kmsg.OffsetCommitRequest) kmsg.Response {
	commit := group.CommitRequest{
		Identity:   memberIdentity(req.MemberID, req.InstanceID),
		Generation: classic.Generation(req.Generation),
	}
	expires := offsetExpiry(time.Now(), req.RetentionTimeMillis)
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			commit.Offsets = append(commit.Offsets, group.Commit{
				Committed: group.Committed{
					Partition: group.Partition{Topic: t.Topic, TopicID: t.TopicID, Index: p.Partition},
					Position:  group.Position{Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: emptyIfNull(p.Metadata)},
				},
				AtMillis:      max(p.Timestamp, 0), // only v1 has one
				ExpiresMillis: expires,
			})
		}
	}
	errs := s.commitAllowed(ctx, may(ctx).group(req.Group), commit, func(allowed group.CommitRequest) []error {
		return s.Groups.CommitOffsets(ctx, req.Group, allowed)
	})

	resp := req.ResponseKind().(*kmsg.OffsetCommitResponse)
	for _, t := range req.Topics {
		result := kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for i, p := range t.Partitions {
			result.Partitions = append(result.Partitions, kmsg.OffsetCommitResponseTopicPartition{
				Partition: p.Partition, ErrorCode: wireCode(errs[i]),
			})
		}
		errs = errs[len(t.Partitions):]
		resp.Topics = append(resp.Topics, result)
	}
	return resp
}

// commitAllowed leaves out the offsets whose topics are denied, or all of them if the request is.
func (s *Server) commitAllowed(ctx context.Context, denied error, req group.CommitRequest, commit func(group.CommitRequest) []error) []error {
	if denied != nil {
		return slices.Repeat([]error{denied}, len(req.Offsets))
	}
	return withAllowed(req.Offsets, func(c group.Commit) error { return s.mayUseOffset(ctx, c.Partition) }, func(allowed []group.Commit) []error {
		req.Offsets = allowed
		return commit(req)
	})
}

// offsetExpiry turns the retention that v2-4 may send into Unix milliseconds,
// or zero for the broker's own. A very long one must not wrap into the past.
func offsetExpiry(now time.Time, retentionMillis int64) int64 {
	if retentionMillis < 0 {
		return 0
	}
	return now.UnixMilli() + min(retentionMillis, math.MaxInt64-now.UnixMilli())
}
