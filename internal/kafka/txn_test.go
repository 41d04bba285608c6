package kafka

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
)

// withEitherProtocol runs a test with a producer that keeps its epoch, and with one that follows KIP-890.
func withEitherProtocol(t *testing.T, test func(*testing.T, *broker, kgo.Opt)) {
	for name, versions := range map[string]*kversion.Versions{"3.6": kversion.V3_6_0(), "4": kversion.Stable()} {
		t.Run(name, func(t *testing.T) {
			b := startBroker(t)
			b.Env.Topic("orders", 1)
			test(t, b, kgo.MaxVersions(versions))
		})
	}
}

func transact(t *testing.T, c *kgo.Client, values ...string) {
	t.Helper()
	check.OK(t, c.BeginTransaction())
	for _, value := range values {
		check.OK(t, c.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte(value)}).FirstErr())
	}
}

// readCommittedUpTo returns the values that a read_committed consumer gets, up to a last one.
func (b *broker) readCommittedUpTo(last string) (values []string) {
	c := b.client(kgo.ConsumeTopics("orders"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	for len(values) == 0 || values[len(values)-1] != last {
		fetches := c.PollFetches(ctx)
		check.OK(b.t, fetches.Err())
		for r := range fetches.RecordsAll() {
			values = append(values, string(r.Value))
		}
	}
	return values
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	withEitherProtocol(t, func(t *testing.T, b *broker, versions kgo.Opt) {
		one, other := b.client(versions, kgo.TransactionalID("one")), b.client(versions, kgo.TransactionalID("other"))
		transact(t, one, "aborted", "aborted too")
		transact(t, other, "kept")
		check.OK(t, other.EndTransaction(t.Context(), kgo.TryCommit))

		req := fetchRequest(12, "orders", 0)
		req.IsolationLevel = readCommitted
		held := fetched(b.dial(), req)
		check.Same(t, "while one is open", []int64{held.LastStableOffset, held.HighWatermark, int64(len(held.RecordBatches))}, []int64{0, 4, 0})
		stable, _ := check.Must(kadm.NewClient(one).ListCommittedOffsets(t.Context(), "orders")).Lookup("orders", 0)
		check.Equal(t, "the committed end", stable.Offset, 0)

		check.OK(t, one.EndTransaction(t.Context(), kgo.TryAbort))
		transact(t, one, "last")
		check.OK(t, one.EndTransaction(t.Context(), kgo.TryCommit))
		check.Same(t, "values", b.readCommittedUpTo("last"), []string{"kept", "last"})
	})
}

func TestANewProducerFencesTheOld(t *testing.T) {
	withEitherProtocol(t, func(t *testing.T, b *broker, versions kgo.Opt) {
		zombie, heir := b.client(versions, kgo.TransactionalID("id")), b.client(versions, kgo.TransactionalID("id"))
		transact(t, zombie, "zombie")
		transact(t, heir, "heir")
		check.Is(t, zombie.ProduceSync(t.Context(), &kgo.Record{Topic: "orders"}).FirstErr(), kerr.InvalidProducerEpoch)
		check.OK(t, heir.EndTransaction(t.Context(), kgo.TryCommit))
		check.Same(t, "values", b.readCommittedUpTo("heir"), []string{"heir"})
	})
}

func TestATransactionTimesOut(t *testing.T) {
	withEitherProtocol(t, func(t *testing.T, b *broker, versions kgo.Opt) {
		slow := b.client(versions, kgo.TransactionalID("slow"), kgo.TransactionTimeout(10*time.Minute))
		transact(t, slow, "late")
		produced(b.dial(), produceRequest(9, "orders", 0, batchOf("plain")))
		for _, later := range []time.Duration{0, 11 * time.Minute} {
			check.OK(t, b.server.Transactions.AbortOverdue(t.Context(), time.Now().Add(later)))
		}
		check.Same(t, "values", b.readCommittedUpTo("plain"), []string{"plain"})
		check.Equal(t, "the commit fails", slow.EndTransaction(t.Context(), kgo.TryCommit) != nil, true)
	})
}

func TestOffsetsCommitWithTheirTransaction(t *testing.T) {
	withEitherProtocol(t, func(t *testing.T, b *broker, versions kgo.Opt) {
		in := b.Env.Topic("in", 1)
		b.Env.Append(in, 0, batch.Record{Timestamp: time.Now().UnixMilli()})
		session := check.Must(kgo.NewGroupTransactSession(versions, kgo.SeedBrokers(b.Addr), kgo.TransactionalID("etl"),
			kgo.ConsumerGroup("etl"), kgo.ConsumeTopics("in"), kgo.FetchMaxWait(50*time.Millisecond)))
		defer session.Close()
		for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
			check.Equal(t, "records", session.PollFetches(t.Context()).NumRecords(), 1)
			transact(t, session.Client(), "out")
			check.Equal(t, "committed", check.Must(session.End(t.Context(), outcome)), bool(outcome))
			_, found := check.Must(kadm.NewClient(session.Client()).FetchOffsets(t.Context(), "etl")).Lookup("in", 0)
			check.Equal(t, "the group has an offset", found, bool(outcome))
		}
		check.Same(t, "values", b.readCommittedUpTo("out"), []string{"out"})
	})
}

func TestABatchOutsideItsTransactionIsRefused(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	conn := b.dial()
	id := call[*kmsg.InitProducerIDResponse](conn, &kmsg.InitProducerIDRequest{Version: 2, TransactionalID: new("id"), TransactionTimeoutMillis: 60_000})
	send := func(version, epoch int16, sequence int32, transactional bool) int16 {
		data := batch.Build(batch.Origin{ProducerID: id.ProducerID, Epoch: epoch, Sequence: sequence}, batch.Record{Timestamp: time.Now().UnixMilli()})
		if transactional {
			data = data.InTransaction()
		}
		req := produceRequest(version, "orders", 0, data)
		req.TransactionID = new("id")
		return produced(conn, req).ErrorCode
	}
	hasCode(t, "before its partition is added", send(11, 0, 0, true), kerr.InvalidTxnState)
	hasCode(t, "at a version that adds it", send(12, 0, 0, true), nil)
	hasCode(t, "a plain batch inside it", send(12, 0, 1, false), kerr.InvalidTxnState)
	ended := call[*kmsg.EndTxnResponse](conn, &kmsg.EndTxnRequest{Version: 5, TransactionalID: "id", ProducerID: id.ProducerID, Commit: true})
	check.Equal(t, "the next epoch", ended.ProducerEpoch, 1)
	hasCode(t, "a batch that was delayed", send(12, 0, 1, true), kerr.InvalidProducerEpoch)
	hasCode(t, "the next transaction", send(12, 1, 0, true), nil)
}

func TestTransactionsAndProducersAreDescribed(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	c := b.client(kgo.TransactionalID("id"))
	transact(t, c, "a", "b")
	admin := kadm.NewClient(c)
	check.Same(t, "ongoing", check.Must(admin.ListTransactions(t.Context(), nil, []string{"Ongoing"})).TransactionalIDs(), []string{"id"})
	check.Equal(t, "empty", len(check.Must(admin.ListTransactions(t.Context(), nil, []string{"Empty"}))), 0)
	described := check.Must(admin.DescribeTransactions(t.Context(), "id", "unknown"))
	check.Equal(t, "its partition", described["id"].Topics.Lookup("orders", 0), true)
	check.Is(t, described["unknown"].Err, kerr.TransactionalIDNotFound)
	producer := check.Must(admin.DescribeProducers(t.Context(), described["id"].Topics)).SortedProducers()[0]
	check.Same(t, "producer", []int64{int64(producer.LastSequence), producer.CurrentTxnStartOffset}, []int64{1, 0})
}

func TestATransactionOutlivesOneOfItsTopics(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	doomed, c := b.Env.Topic("doomed", 1), b.client(kgo.TransactionalID("id"))
	transact(t, c, "kept")
	check.OK(t, c.ProduceSync(t.Context(), &kgo.Record{Topic: "doomed"}).FirstErr())
	check.OK(t, b.Env.Topics.Delete(t.Context(), doomed.ID))
	check.OK(t, c.EndTransaction(t.Context(), kgo.TryCommit))
	check.Same(t, "values", b.readCommittedUpTo("kept"), []string{"kept"})
}
