package log

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	// producerExpiry is Kafka's producer.id.expiration.ms.
	producerExpiry = 24 * time.Hour
	// producerIDsPerCommit is how many ids a broker takes for itself at once.
	producerIDsPerCommit = 1000
)

// producerIDs is the ids that this broker has taken and not yet given out.
type producerIDs struct {
	mu        sync.Mutex
	next, end int64
}

// NewProducerID returns an id that no producer of this cluster has had.
func (l *Log) NewProducerID(ctx context.Context) (int64, error) {
	ids := &l.producerIDs
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.next == ids.end {
		var first int64
		_, err := catalog.Update(ctx, l.config.Catalog, []string{producerIDsKey}, func(r catalog.Reader, b *catalog.Batch) error {
			e, err := catalog.GetOne(ctx, r, producerIDsKey)
			if first = 0; err == nil && e.Exists() {
				err = codec.Unmarshal(e.Value, format, &first)
			}
			b.Check(producerIDsKey, e.Version)
			b.Put(producerIDsKey, codec.Marshal(format, first+producerIDsPerCommit))
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("take producer ids: %w", err)
		}
		ids.next, ids.end = first, first+producerIDsPerCommit
	}
	ids.next++
	return ids.next - 1, nil
}

func decodeSpilledProducer(e catalog.Entry) (producer, error) {
	r := codec.NewReader(e.Value, format)
	p := decodeProducer(r)
	if err := r.Close(); err != nil {
		return p, fmt.Errorf("a producer of %s: %w", partitionOf(e.Key), err)
	}
	return p, nil
}

// expireProducers forgets the producers outside the heads that have long been silent.
func (l *Log) expireProducers(ctx context.Context, now time.Time) error {
	var b catalog.Batch
	commit := func() error {
		_, err := l.config.Catalog.Commit(ctx, &b)
		if b = (catalog.Batch{}); errors.Is(err, catalog.ErrConflict) {
			return nil // one of them has been heard from; the rest go next time
		}
		return err
	}
	for e, err := range catalog.Walk(ctx, l.config.Catalog, catalog.Prefix(producerPrefix)) {
		if err != nil {
			return err
		}
		p, err := decodeSpilledProducer(e)
		if err != nil {
			return err
		}
		if now.Sub(time.UnixMilli(p.seenAt)) > producerExpiry {
			b.Check(e.Key, e.Version)
			b.Delete(e.Key)
		}
		if len(b.Writes) == keysPerCommit {
			if err := commit(); err != nil {
				return err
			}
		}
	}
	if b.Empty() {
		return nil
	}
	return commit()
}
