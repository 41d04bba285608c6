package table

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/topic"
)

// Inspect is called before a batch is appended. It returns a *batch.CulpritsError
// if a table that rejects misfits would mark any of its records.
func (t *Tables) Inspect(ctx context.Context, source *topic.Topic, b batch.Batch) error {
	if err := t.roster.meet(ctx, t.Catalog, source.ID); err != nil {
		return fmt.Errorf("list the tables of topic %s: %w", source.Name, err)
	}
	var taught []*keeper
	for name, m := range t.roster.of(source.ID) {
		if !m.Rejects {
			continue
		}
		k := t.keeper(name)
		learnt, err := k.inspect(ctx, source.ID, b)
		if errors.As(err, new(*batch.CulpritsError)) && k.dropStaleCheckers(ctx) {
			learnt, err = k.inspect(ctx, source.ID, b)
		}
		if learnt {
			taught = append(taught, k)
		}
		if err != nil && !errors.Is(err, ErrUnknown) {
			for _, k := range taught {
				k.gate.reset() // it has learnt from records that will not be stored
			}
			return err
		}
	}
	return nil
}

// gate has a table's checkers between uses. They are made again when the table changes.
type gate struct {
	current atomic.Pointer[checkers]
}

type checkers struct {
	topic   topic.ID
	version catalog.Version // of the table's state
	rejects bool

	// A table with fixed columns has a checker for each producer that is being checked.
	pool sync.Pool
	// Any other has one, which has seen its tail and so knows the columns that it is about to have.
	mu     sync.Mutex
	single *expand.Checker
}

func (g *gate) reset() { g.current.Store(nil) }

func (g *gate) notice(version catalog.Version) {
	if c := g.current.Load(); c != nil && c.version != version {
		g.reset()
	}
}

// dropStaleCheckers keeps a batch from being refused by rules that another broker has just changed.
func (k *keeper) dropStaleCheckers(ctx context.Context) (dropped bool) {
	if state, err := catalog.GetOne(ctx, k.tables.Catalog, stateKey(k.name)); err == nil {
		k.gate.notice(state.Version)
	}
	return k.gate.current.Load() == nil
}

// inspect also reports whether the batch would change the table's columns.
func (k *keeper) inspect(ctx context.Context, source topic.ID, b batch.Batch) (learnt bool, err error) {
	c := k.gate.current.Load()
	if c == nil || c.topic != source {
		if c, err = k.newCheckers(ctx); err != nil {
			return false, fmt.Errorf("check a batch against table %s: %w", k.name, err)
		}
		k.gate.current.Store(c)
	}
	if !c.rejects || c.topic != source {
		return false, nil
	}
	if c.single == nil {
		checker := c.pool.Get().(*expand.Checker)
		defer c.pool.Put(checker)
		return false, k.checkRecords(ctx, checker, b)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.single.SchemaVersion()
	err = k.checkRecords(ctx, c.single, b)
	return c.single.SchemaVersion() != before, err
}

func (k *keeper) newCheckers(ctx context.Context) (*checkers, error) {
	defer k.tables.Files.Pin()()
	v, err := k.tables.viewOne(ctx, k.name)
	if err != nil {
		return nil, err
	}
	c := &checkers{topic: v.state.Topic, version: v.state.version, rejects: v.Reject}
	schema, format := v.Schema, v.format
	if schema.Closed {
		c.pool.New = func() any { return format.NewChecker(schema) }
		return c, nil
	}
	inferrer := format.NewInferrer(schema)
	for m, err := range Messages(ctx, v.unchecked) {
		if err == nil {
			err = inferrer.ObserveMessage(ctx, m)
		}
		if err != nil {
			return nil, err
		}
	}
	if !inferrer.Changed() && !inferrer.Provisional() && !v.tooLong {
		k.settled.advance(v.Contents, v.stable())
	}
	c.single = format.NewChecker(inferrer.Schema())
	return c, nil
}

func (k *keeper) checkRecords(ctx context.Context, checker *expand.Checker, b batch.Batch) error {
	var culprits batch.CulpritsError
	var m column.Message
	var index int32
	for record, err := range b.Records() {
		if err == nil {
			m.TimestampMs, m.Key, m.Value, m.Headers = record.Timestamp, record.Key, record.Value, record.Headers
			err = checker.Check(ctx, &m)
		}
		if misfit, refused := errors.AsType[*expand.MisfitError](err); refused {
			culprits.AddUnfit(index, k.name, misfit)
		} else if err != nil {
			return fmt.Errorf("check record %d against table %s: %w", index, k.name, err)
		}
		index++
	}
	if len(culprits.Indexes) > 0 {
		return &culprits
	}
	return nil
}
