package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/txn"
)

var txnAPIs = []api{
	serve(0, 5, (*Server).initProducerID, rule{acl.TransactionalID: acl.Write, acl.Cluster: acl.IdempotentWrite}),
	serve(0, 3, (*Server).addPartitionsToTxn, rule{acl.TransactionalID: acl.Write, acl.Topic: acl.Write}), // later versions are between Kafka's brokers
	serve(0, 4, (*Server).addOffsetsToTxn, rule{acl.TransactionalID: acl.Write, acl.Group: acl.Read}),
	serve(0, 5, (*Server).endTxn, rule{acl.TransactionalID: acl.Write}),
	serve(0, 5, (*Server).txnOffsetCommit, rule{acl.TransactionalID: acl.Write, acl.Group: acl.Read, acl.Topic: acl.Read}),
	serve(0, 0, (*Server).describeProducers, rule{acl.Topic: acl.Read}),
	serve(0, 0, (*Server).describeTransactions, rule{acl.TransactionalID: acl.Describe}),
	serve(0, 2, (*Server).listTransactions, rule{acl.TransactionalID: acl.Describe}),
}

var txnCodes = []errorCode{
	// After this one, every client finds its coordinator again and repeats the request.
	{txn.ErrUnavailable, kerr.CoordinatorNotAvailable},
	{txn.ErrFenced, kerr.ProducerFenced},
	{txn.ErrUnknownProducer, kerr.InvalidProducerIDMapping},
	{txn.ErrState, kerr.InvalidTxnState},
	{txn.ErrInvalidID, kerr.InvalidRequest},
	{txn.ErrInvalidTimeout, kerr.InvalidTransactionTimeout},
	{txn.ErrNotFound, kerr.TransactionalIDNotFound},
}

// fenceAwareCode is wireCode for a request whose early versions predate PRODUCER_FENCED.
func fenceAwareCode(err error, aware bool) int16 {
	if errors.Is(err, txn.ErrFenced) && !aware {
		return kerr.InvalidProducerEpoch.Code
	}
	return wireCode(err)
}
