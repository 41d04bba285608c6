package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/batch"
)

// transfer is one partition's share of a round.
type transfer struct {
	source partition
	next   offset // the first offset that is neither copied nor reported lost

	targetEnd offset // when the round began
	empty     bool   // the target has no batch yet
}

func (m *Import) copyAll(ctx context.Context, pairs []pair) error {
	var transfers []*transfer
	total := m.Progress.Done.Load()
	for _, t := range pairs {
		for i, p := range t.source.partitions {
			target := t.target.partitions[i]
			if next := m.reached[p.partitionName]; target.end < p.stable {
				transfers = append(transfers, &transfer{source: p, next: next, targetEnd: target.end, empty: target.start == target.end})
				total += int64(p.stable - next)
			}
		}
	}
	m.Progress.Total.Store(total)
	// The longest go first, so that none is left to finish alone.
	slices.SortStableFunc(transfers, func(a, b *transfer) int { return cmp.Compare(b.source.stable-b.next, a.source.stable-a.next) })
	err := inParallel(m.config.Parallel, transfers, func(t *transfer) error { return m.copy(ctx, t) })
	for _, t := range transfers {
		m.reached[t.source.partitionName] = t.next
	}
	return err
}

// copy fetches each run while the one before it is appended.
func (m *Import) copy(ctx context.Context, t *transfer) error {
	if t.next > t.targetEnd {
		if err := m.config.Appender.Skip(ctx, t.source.topic, t.source.index, int64(t.next)); err != nil {
			return fmt.Errorf("start %s at offset %d: %w", t.source, t.next, err)
		}
	}
	r := reader{cluster: m.source, partition: t.source, next: t.next, until: t.source.stable}
	runs := make(chan run)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(runs)
		for !r.done() {
			found, err := r.read(ctx)
			if err != nil {
				return err
			}
			select {
			case runs <- found:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		for found := range runs {
			if err := m.append(ctx, t, found); err != nil {
				return fmt.Errorf("copy %s at offset %d: %w", t.source, t.next, err)
			}
		}
		return nil
	})
	return both.Wait()
}

func (m *Import) append(ctx context.Context, t *transfer, found run) error {
	if found.expired {
		m.report.problemf("%s: the source removed %s before the import got there", t.source, between(found.from, found.end))
	}
	batches, err := tile(found)
	for err == nil && len(batches) > 0 {
		sent := batches
		if t.empty {
			sent = batches[:1] // an empty partition takes no more at once
		}
		var end int64
		if end, err = m.config.Appender.Import(ctx, t.source.topic, t.source.index, slices.Concat(sent...)); err != nil {
			break
		} else if offset(end) <= t.next {
			return fmt.Errorf("the target took nothing, and ends at %d", end)
		}
		for ; len(batches) > 0 && batches[0].EndOffset() <= offset(end); batches = batches[1:] {
			m.Progress.Records.Add(int64(batches[0].Count()))
			m.Progress.Bytes.Add(int64(len(batches[0])))
		}
		m.Progress.Done.Add(end - int64(t.next))
		t.next, t.empty = offset(end), false
	}
	return err
}

// tile returns batches for the target that cover each of a run's offsets once.
func tile(found run) (batches []batch.Batch, err error) {
	next := found.from
	for _, b := range found.batches {
		batches, next = append(batches, batch.Holes(next, b.BaseOffset())...), max(next, b.BaseOffset())
		if b.BaseOffset() < next {
			if b, err = batch.BuildBetween(next, b.EndOffset(), b.Codec(), b.Records()); err != nil {
				return nil, err
			}
		}
		b.Disown()
		batches, next = append(batches, b), b.EndOffset()
	}
	return append(batches, batch.Holes(next, found.end)...), nil
}
