package quota

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format       codec.Format = 1
	entityPrefix              = "q/e/"
	countKey                  = "q/n"

	// maxEntities bounds what every broker keeps in memory, and reads after each change.
	maxEntities = 10_000
)

// Change sets some of an entity's rates, and leaves the others. A rate of zero is removed.
type Change struct {
	Entity Entity
	Rates  map[Kind]Rate
}

// Check returns why a change would be refused, whatever is in the catalog.
func (c Change) Check() error {
	for kind, rate := range c.Rates {
		if kind < 0 || kind >= kinds || rate < 0 {
			return fmt.Errorf("%w: a rate of %d, of kind %d", ErrInvalid, rate, kind)
		}
	}
	return c.Entity.check()
}

// Alter makes all the changes or none. They apply on this broker once it
// returns, and on others after their next Refresh.
func (q *Quotas) Alter(ctx context.Context, changes ...Change) error {
	keys := []string{countKey}
	for _, c := range changes {
		if err := c.Check(); err != nil {
			return err
		}
		keys = append(keys, c.Entity.key())
	}
	_, err := catalog.Update(ctx, q.catalog, []string{countKey}, func(r catalog.Reader, b *catalog.Batch) error {
		entries, err := r.Get(ctx, keys...)
		if err != nil {
			return err
		}
		return stage(b, entries[0], entries[1:], changes)
	})
	if err != nil {
		return err
	}
	return q.Refresh(ctx)
}

// stage fills b with the changes, given the entry of each. Checking the count covers them all.
func stage(b *catalog.Batch, counted catalog.Entry, entries []catalog.Entry, changes []Change) error {
	count, err := decode[int](counted)
	if err != nil {
		return err
	}
	staged := map[Entity]Quota{}
	for i, c := range changes {
		q, again := staged[c.Entity]
		if !again {
			if q, err = decode[Quota](entries[i]); err != nil {
				return err
			}
		}
		if !q.empty() {
			count--
		}
		q.Entity = c.Entity
		for kind, rate := range c.Rates {
			q.Rates[kind] = rate
		}
		if staged[c.Entity] = q; q.empty() {
			b.Delete(entries[i].Key)
		} else {
			b.Put(entries[i].Key, codec.Marshal(format, q))
			count++
		}
	}
	if count > maxEntities {
		return fmt.Errorf("%w: %d entities would have quotas, and the limit is %d; a default can stand for many", ErrInvalid, count, maxEntities)
	}
	b.Check(countKey, counted.Version)
	b.Put(countKey, codec.Marshal(format, count))
	return nil
}

// All returns the quotas as the catalog has them now.
func (q *Quotas) All(ctx context.Context) ([]Quota, error) {
	if err := q.Refresh(ctx); err != nil {
		return nil, err
	}
	return slices.Clone(q.rules.Load().quotas), nil
}

// Refresh applies every change committed before the call. When there is none, it costs one read of one key.
func (q *Quotas) Refresh(ctx context.Context) error {
	q.refreshing.Lock()
	defer q.refreshing.Unlock()
	// The count is read first, so a change that overlaps the scan is read again next time.
	counted, err := catalog.GetOne(ctx, q.catalog, countKey)
	if err != nil || counted.Version == q.rules.Load().version {
		return err
	}
	entries, err := q.catalog.Scan(ctx, catalog.Prefix(entityPrefix))
	if err != nil {
		return err
	}
	quotas := make([]Quota, len(entries))
	for i, e := range entries {
		if quotas[i], err = decode[Quota](e); err != nil {
			return err
		}
	}
	q.rules.Store(newRules(counted.Version, quotas))
	return nil
}

// decode returns the zero value for a key that does not exist.
func decode[T any](e catalog.Entry) (value T, _ error) {
	if !e.Exists() {
		return value, nil
	}
	if err := codec.Unmarshal(e.Value, format, &value); err != nil {
		return value, fmt.Errorf("catalog key %q: %w", e.Key, err)
	}
	return value, nil
}
