package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
)

const auditPause = time.Second

// auditor is a read_committed consumer of the ledger.
type auditor struct {
	mu   sync.Mutex
	rows [partitions][]message
}

// startLedger starts the transactors, and those who read what they write.
func (w *workload) startLedger() {
	topicID := w.createTopic(ledgerTopic)
	w.startClientTransactor()
	w.startRoamingTransactor(topicID)
	consumer := w.newClient(impatient(
		kgo.ConsumeTopics(ledgerTopic), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	w.readers.run(func(ctx context.Context) {
		for fetches := consumer.PollFetches(ctx); ctx.Err() == nil; fetches = consumer.PollFetches(ctx) {
			w.auditor.mu.Lock()
			fetches.EachRecord(func(r *kgo.Record) {
				w.auditor.rows[r.Partition] = append(w.auditor.rows[r.Partition], parseMessage(r.Value))
			})
			w.auditor.mu.Unlock()
		}
	})
	w.askers.run(func(ctx context.Context) {
		for n := 0; pause(ctx, auditPause); n++ {
			ctx, cancel := context.WithTimeout(ctx, transactionPatience)
			_ = w.viewLedger(ctx, w.brokers[n%len(w.brokers)]) // a fault may be in the way
			cancel()
		}
	})
}

// viewLedger records the rows of the ledger's table, if the query succeeds.
func (w *workload) viewLedger(ctx context.Context, b *broker) error {
	v := view{Reader: asker + "-on-" + b.name, Began: w.now()}
	err := scan(ctx, b, "SELECT _partition, _offset, writer, n FROM tables."+ledgerTopic, func(p int32, _ int64, m message) {
		v.Rows[p] = append(v.Rows[p], m)
	})
	if err == nil {
		w.with(func(h *history) { h.Ledger.Views = append(h.Ledger.Views, v) })
	}
	return err
}

// closeLedger takes the last views, once the transactors have stopped: the table's, and the consumer's when it has as many rows.
func (w *workload) closeLedger(b *broker) {
	check.OK(w.t, w.viewLedger(w.t.Context(), b))
	var table view
	w.with(func(h *history) { table = h.Ledger.Views[len(h.Ledger.Views)-1] })
	consumed := view{Reader: "read-committed-consumer", Began: w.now()}
	caughtUp := func() bool {
		w.auditor.mu.Lock()
		defer w.auditor.mu.Unlock()
		consumed.Rows = w.auditor.rows
		return slices.EqualFunc(consumed.Rows[:], table.Rows[:], func(got, want []message) bool { return len(got) >= len(want) })
	}
	// The checker names what it still lacks after this.
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	for !caughtUp() && pause(ctx, writePause) {
	}
	w.with(func(h *history) {
		h.Ledger.Views = append(h.Ledger.Views, consumed, table)
		check.Equal(w.t, "an EndTxn came late, and an offset was read", slices.ContainsFunc(h.Ledger.Transactions, func(t transaction) bool {
			return t.Late == failed && t.Follows != nil && *t.Follows >= 0
		}), true)
	})
}
