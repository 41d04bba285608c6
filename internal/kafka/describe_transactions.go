package kafka

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/txn"
)

// describeTransactions serves DescribeTransactions v0, on any broker.
func (s *Server) describeTransactions(ctx context.Context, req *kmsg.DescribeTransactionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.DescribeTransactionsResponse)
	for _, id := range req.TransactionalIDs {
		var state txn.State
		err := may(ctx).transaction(id)
		if err == nil {
			state, err = s.Transactions.Describe(ctx, id)
		}
		resp.TransactionStates = append(resp.TransactionStates, kmsg.DescribeTransactionsResponseTransactionState{
			ErrorCode: wireCode(err), TransactionalID: id, State: string(state.Phase), TimeoutMillis: state.TimeoutMs,
			StartTimestamp: cmp.Or(state.StartedMs, -1), ProducerID: state.Producer.ID, ProducerEpoch: state.Producer.Epoch,
			Topics: s.enlistedTopics(ctx, state.Partitions),
		})
	}
	return resp
}

// enlistedTopics gathers each run of one topic's partitions, and leaves out topics that are deleted or hidden.
func (s *Server) enlistedTopics(ctx context.Context, partitions []log.Partition) (topics []kmsg.DescribeTransactionsResponseTransactionStateTopic) {
	for _, p := range partitions {
		t, err := s.Topics.GetByID(ctx, p.Topic)
		if err != nil || !may(ctx).seesTopic(t.Name) {
			continue
		}
		if len(topics) == 0 || topics[len(topics)-1].Topic != t.Name {
			topics = append(topics, kmsg.DescribeTransactionsResponseTransactionStateTopic{Topic: t.Name})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}
