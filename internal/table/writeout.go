package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/log"
)

// demand is what a write-out is asked to do.
type demand struct {
	id         tableID
	target     offsets // nothing past it is written
	inputBytes int64
	holder     string // of the table's claim, if the caller has it
}

// flush returns once all that the tail has now is in files.
func (k *keeper) flush(ctx context.Context, holder string) error {
	s, t, err := k.readTail(ctx)
	if err != nil {
		return err
	}
	return k.reach(ctx, demand{s.ID, t.ends(), k.tables.fileInputBytes(), holder})
}

// reach writes out until the target is reached, or the table is gone.
func (k *keeper) reach(ctx context.Context, d demand) error {
	for {
		if done, err := k.writeOut(ctx, d); done || errors.Is(err, ErrUnknown) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// writeOut moves about inputBytes of the tail into files. It reports done,
// instead, if the table with that id has nothing to move.
func (k *keeper) writeOut(ctx context.Context, d demand) (done bool, err error) {
	err = whileClaimed(ctx, func() (err error) {
		done, err = k.tryWriteOut(ctx, d)
		return err
	})
	if errors.Is(err, errOvertaken) {
		return false, nil
	}
	return done, err
}

func (k *keeper) tryWriteOut(ctx context.Context, d demand) (done bool, err error) {
	for _, slots := range []chan struct{}{k.writing, k.tables.writeOuts} {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	defer k.tables.Files.Pin()()

	c := &chunk{keeper: k, demand: d}
	c.inputBytes = max(c.inputBytes, 1)
	err = k.tables.Catalog.View(ctx, func(r catalog.Reader) error { return c.choose(ctx, r) })
	switch {
	case err != nil || c.state.ID != d.id || !slices.ContainsFunc(c.slices, isDecided):
		return err == nil, err
	case c.state.Paused:
		return false, refuse(ErrPaused, "table %[1]s is paused; `penstock table resume %[1]s` lets it write out its tail", k.name)
	case c.claimed:
		return false, errClaimed
	}
	if c.format, err = k.format(c.Encoding); err != nil {
		return false, err
	}
	defer func() { c.edit.Discard() }()
	if err := c.write(ctx); err != nil {
		return false, fmt.Errorf("write out table %s: %w", k.name, err)
	}
	if err = c.commit(ctx); errors.Is(err, ErrUnknown) {
		return false, errOvertaken // it may have been rebuilt, which the next look will show
	}
	k.untidy.Store(true)
	return false, err
}

func (c *chunk) choose(ctx context.Context, r catalog.Reader) (err error) {
	t := c.keeper.tables
	if c.state, c.Definition, err = readTable(ctx, r, c.keeper.name); err != nil {
		return err
	}
	if c.tail, err = c.state.tail(ctx, r); err != nil {
		return err
	}
	c.ranges = c.state.withPending(c.tail.front(c.inputBytes, c.target))
	if c.slices, err = t.Log.Slices(ctx, r, c.state.Topic, c.ranges); err != nil || !c.Latest {
		return err
	}
	held, err := readClaim(ctx, r, c.state.ID)
	if c.claimed = held.excludes(c.holder); err != nil || c.claimed {
		return err
	}
	if c.overtaking, err = t.overtaking(ctx, r, c.state, c.slices); err == nil {
		c.Files, err = readFiles(ctx, r, c.state.ID, 0)
	}
	return err
}

func (t *Tables) overtaking(ctx context.Context, r catalog.Reader, s state, slices []*log.Slice) ([]*log.Slice, error) {
	ranges := s.overtaking(slices)
	if ranges == nil {
		return nil, nil
	}
	return t.Log.Slices(ctx, r, s.Topic, ranges)
}
