package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
)

// describeTransactions serves DescribeTransactions v0, on any broker.
func (s *Server) describeTransactions(ctx context.Context, req *kmsg.DescribeTransactionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeTransactionsResponse)
	for _, id := range req.TransactionalIDs {
		state, err := s.Transactions.Describe(ctx, id)
		resp.TransactionStates = append(resp.TransactionStates, kmsg.DescribeTransactionsResponseTransactionState{
			ErrorCode: wireCode(err), TransactionalID: id, State: string(state.Phase), TimeoutMillis: state.TimeoutMs,
			StartTimestamp: cmp.Or(state.StartedMs, -1), ProducerID: state.Producer.ID, ProducerEpoch: state.Producer.Epoch,
			Topics: s.enlistedTopics(ctx, state.Partitions),
		})
	}
	return resp
}

// enlistedTopics gathers each run of one topic's partitions, and leaves out topics that have been deleted.
func (s *Server) enlistedTopics(ctx context.Context, partitions []log.Partition) (topics []kmsg.DescribeTransactionsResponseTransactionStateTopic) {
	for _, p := range partitions {
		found := s.lookUpID(ctx, p.Topic)
		if found.err != nil {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != found.topic.Name {
			topics = append(topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: found.topic.Name})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}
