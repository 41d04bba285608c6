package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/txn"
)

// txnOffsetCommit serves TxnOffsetCommit v0-5, on the group's coordinator. From v5 it adds the group to the transaction itself.
func (s *Server) txnOffsetCommit(ctx context.Context, req *kmsg.TxnOffsetCommitRequest) kmsg.Response {
	commit := group.CommitRequest{Identity: memberIdentity(req.MemberID, req.InstanceID), Generation: classic.Generation(req.Generation)}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			commit.Offsets = append(commit.Offsets, group.Commit{Committed: group.Committed{
				Partition: group.Partition{Topic: t.Topic, Index: p.Partition},
				Position:  group.Position{Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: emptyIfNull(p.Metadata)},
			}})
		}
	}
	producer := txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}
	denied := cmp.Or(may(ctx).transaction(req.TransactionalID), may(ctx).group(req.Group))
	errs := s.commitAllowed(ctx, denied, commit, func(allowed group.CommitRequest) []error {
		return s.Transactions.CommitOffsets(ctx, req.TransactionalID, producer, req.Group, req.Version >= 5, allowed)
	})

	resp := req.ResponseKind().(*kmsg.TxnOffsetCommitResponse)
	for _, t := range req.Topics {
		result := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic}
		for i, p := range t.Partitions {
			result.Partitions = append(result.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{
				Partition: p.Partition, ErrorCode: fenceAwareCode(errs[i], false),
			})
		}
		resp.Topics, errs = append(resp.Topics, result), errs[len(t.Partitions):]
	}
	return resp
}
