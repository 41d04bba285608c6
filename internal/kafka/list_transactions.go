package kafka

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/txn"
)

// transactionStates are Kafka's, some of which never occur here.
var transactionStates = []string{
	string(txn.Empty), string(txn.Ongoing), string(txn.Committed), string(txn.Aborted), "PrepareCommit", "PrepareAbort", "PrepareEpochFence", "Dead",
}

// listTransactions serves ListTransactions v0-2, for the ids that this broker is preferred for.
func (s *Server) listTransactions(ctx context.Context, req *kmsg.ListTransactionsRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.ListTransactionsResponse)
	pattern := "(?s:.*)"
	if given := req.TransactionalIDPattern; given != nil && *given != "" {
		pattern = *given
	}
	ids, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		resp.ErrorCode = kerr.InvalidRegularExpression.Code
		return resp
	}
	for _, name := range req.StateFilters {
		if !slices.Contains(transactionStates, name) {
			resp.UnknownStateFilters = append(resp.UnknownStateFilters, name)
		}
	}
	states, err := s.Transactions.List(ctx)
	resp.ErrorCode = wireCode(err)
	for _, each := range states {
		longEnough := req.Version == 0 || req.DurationFilterMillis < 0 ||
			each.Phase == txn.Ongoing && time.Now().UnixMilli()-each.StartedMs > req.DurationFilterMillis
		if longEnough && may(ctx).has(acl.Describe, acl.TransactionalID, each.ID) &&
			ids.MatchString(each.ID) && passesFilter(req.StateFilters, string(each.Phase)) &&
			(len(req.ProducerIDFilters) == 0 || slices.Contains(req.ProducerIDFilters, each.Producer.ID)) {
			resp.TransactionStates = append(resp.TransactionStates, kmsg.ListTransactionsResponseTransactionState{
				TransactionalID: each.ID, ProducerID: each.Producer.ID, TransactionState: string(each.Phase),
			})
		}
	}
	return resp
}
