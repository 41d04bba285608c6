package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/txn"
)

// From this version a transactional Produce adds its partitions to the transaction itself (KIP-890).
const firstProduceThatEnlists = 12

// enlist adds to their producer's transaction those of the writes' partitions that are not known to be in it.
func (c *conn) enlist(ctx context.Context, p *production) {
	var producer txn.Producer
	var writes []*log.Write
	var partitions []log.Partition
	for i := range p.writes {
		w := &p.writes[i]
		b, _, err := batch.Cut(w.Batch)
		if w.Err != nil || err != nil || !b.Transactional() {
			continue
		}
		name, sender := log.Partition{Topic: w.Topic.ID, Index: w.Partition}, txn.Producer{ID: b.Origin().ProducerID, Epoch: b.Origin().Epoch}
		// The log refuses the batches of any other producer in the same request.
		if (len(writes) == 0 || sender == producer) && !c.server.Log.HasBegun(name, sender.ID, sender.Epoch) {
			producer, writes, partitions = sender, append(writes, w), append(partitions, name)
		}
	}
	if len(writes) == 0 {
		return
	}
	err := c.server.Transactions.AddPartitions(ctx, p.transactionalID, producer, partitions)
	switch {
	case err == nil:
		return
	case errors.Is(err, txn.ErrFenced):
		err = refusef(kerr.InvalidProducerEpoch, "%v", err)
	case errors.Is(err, txn.ErrUnavailable):
		err = refusef(kerr.NotEnoughReplicas, "%v", err) // as in Kafka: producers retry it, and do not know a coordinator's codes
	}
	for _, w := range writes {
		c.stream.Postpone(w, err)
	}
}
