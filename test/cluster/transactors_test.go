package cluster

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	ledgerTopic = "ledger"

	// These are transactional ids. The second is also the name of a group.
	clientTransactor  = "client-transactor"
	roamingTransactor = "roaming-transactor"

	transactionPause = 300 * time.Millisecond
	// transactionPatience is how long a transactor gives one transaction before it starts afresh.
	transactionPatience = 4 * time.Second
	abortEvery          = 3
)

// transact runs a writer's transactions. It stops only after a commit, so that it leaves none open.
func (w *workload) transact(name string, run func(_ context.Context, _ *transaction, commit bool)) {
	w.expect(name, nil, noPartition)
	w.writers.run(func(ctx context.Context) {
		for n, last := 0, failed; (pause(ctx, transactionPause) || last != succeeded) && w.t.Context().Err() == nil; n++ {
			t, began := transaction{Message: message{name, n}, Outcome: failed}, w.now()
			ctx, cancel := context.WithTimeout(w.t.Context(), transactionPatience)
			run(ctx, &t, n%abortEvery != 1)
			cancel()
			w.with(func(h *history) {
				t.Ended, last = w.now(), t.Outcome
				if h.Ledger.Transactions = append(h.Ledger.Transactions, t); last == succeeded {
					w.advance(duty{name, noPartition}, began, 0)
				}
			})
		}
	})
}

// startClientTransactor is an ordinary application, which replaces its client after any error.
func (w *workload) startClientTransactor() {
	var client *kgo.Client
	w.transact(clientTransactor, func(ctx context.Context, t *transaction, commit bool) {
		if client == nil {
			client = w.newClient(impatient(kgo.TransactionalID(clientTransactor), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
		}
		// Only closing it makes the client give up on records that it has sent.
		keep := context.AfterFunc(ctx, client.Close)
		var records []*kgo.Record
		for _, p := range everyPartition {
			records = append(records, &kgo.Record{Topic: ledgerTopic, Partition: p, Value: t.Message.value()})
		}
		err := client.BeginTransaction()
		if err == nil {
			err = client.ProduceSync(ctx, records...).FirstErr()
		}
		if err == nil {
			err = client.EndTransaction(ctx, kgo.TransactionEndTry(commit))
			t.Outcome = outcomeOfEnd(commit, err)
		}
		if !keep() || err != nil {
			client.Close()
			client = nil
		}
	})
}

func outcomeOfEnd(commit bool, err error) outcome {
	switch {
	case !commit:
		return failed
	case err != nil:
		return unknown
	}
	return succeeded
}
