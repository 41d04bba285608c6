package table

import (
	"context"
	"errors"
	"iter"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/latest"
	"github.com/penstock-io/penstock/internal/table/order"
)

// chunk is the front of a tail, on its way into files.
type chunk struct {
	keeper *keeper
	demand
	Contents // with Files only for a table of latest rows
	format   expand.Format
	claimed  bool // by another, and the write-out would replace files

	tail       tail
	ranges     []log.Range
	slices     []*log.Slice
	overtaking []*log.Slice

	newSchema bool
	edit      *edit
}

// messages yields the chunk's messages, the same ones each time. Compressed
// ones may use up the budget early, and the ranges are then cut to match.
func (c *chunk) messages(ctx context.Context) iter.Seq2[*column.Message, error] {
	return func(yield func(*column.Message, error) bool) {
		var usedBytes int64
		for i := range c.ranges {
			for m, err := range Messages(ctx, c.slices[i:i+1]) {
				if err == nil && usedBytes >= c.inputBytes {
					c.ranges[i].To, c.ranges = log.Offset(m.Offset), c.ranges[:i+1]
					return
				}
				if !yield(m, err) || err != nil {
					return
				}
				usedBytes += int64(data.RowBytes + len(m.Key) + len(m.Value))
			}
		}
	}
}

// write makes the files. Schemas seldom change, so it infers only after finding that it must.
func (c *chunk) write(ctx context.Context) error {
	err := c.encode(ctx)
	if !errors.Is(err, expand.ErrUnsettled) {
		return err
	}
	c.edit.Discard()
	if err := c.infer(ctx); err != nil {
		return err
	}
	return c.encode(ctx)
}

func (c *chunk) infer(ctx context.Context) error {
	inferrer := c.format.NewInferrer(c.Schema)
	for m, err := range c.messages(ctx) {
		if err == nil {
			err = inferrer.ObserveMessage(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	c.Schema, c.newSchema = inferrer.Schema(), true
	return nil
}

func (c *chunk) encode(ctx context.Context) error {
	c.edit = c.keeper.tables.newEdit(c.state, c.Definition)
	if isCopy(c.state.Name) {
		return c.edit.Add(ctx, copyRows(c.messages(ctx)))
	}
	if !c.Latest {
		return c.edit.Add(ctx, c.format.Batches(ctx, c.Schema, c.edit.Columns, c.messages(ctx)))
	}
	changes := &latest.Changes{KeepRows: true}
	if err := gather(ctx, changes, c.format.Batches(ctx, c.Schema, latest.With(c.edit.Columns), c.messages(ctx)), c.overtaking); err != nil {
		return err
	}
	replaced := removal{columns: data.LogColumns, picks: changes.Replaces}
	if changes.HasPlaceholders() {
		replaced.taken = changes.Inherit
	}
	for _, f := range c.Files {
		if changes.MayTouch(f) {
			if err := c.edit.remove(ctx, f, replaced); err != nil {
				return err
			}
		}
	}
	return c.edit.Add(ctx, changes.Rows())
}

// gather adds rows to changes, but for those that an overtaking message has made stale.
func gather(ctx context.Context, changes *latest.Changes, rows order.Rows, overtaking []*log.Slice) error {
	for batch, err := range rows {
		if err != nil {
			return err
		}
		changes.Add(batch)
	}
	for m, err := range Messages(ctx, overtaking) {
		if err != nil {
			return err
		}
		changes.Overtake(m)
	}
	return nil
}

// next returns the table's state once the chunk's ranges are written out.
func (c *chunk) next() state {
	next := c.state
	next.WriteOuts++
	next.Written, next.Pending = make([]position, len(c.tail)), nil
	for partition, s := range c.tail {
		next.Written[partition] = s.from
	}
	for i, r := range c.ranges {
		for _, undecided := range c.slices[i].Undecided(r.To) {
			next.Pending = addPending(next.Pending, undecided)
		}
		if !r.Only {
			next.Written[r.Partition] = c.tail[r.Partition].at(r.To)
		} else if whole := c.state.Pending[i]; r.To < whole.To {
			whole.From = r.To
			next.Pending = append(next.Pending, whole)
		}
	}
	if reached := len(c.ranges); reached < len(c.state.Pending) {
		next.Pending = append(next.Pending, c.state.Pending[reached:]...)
	}
	// What came during a backfill is no more the producers' fault than what came before it.
	written := offsetsOf(next.Written)
	if rows, bytes := c.tail.after(written).size(); next.Backfill != nil && written.reach(next.Backfill) && bytes > c.keeper.tables.fileInputBytes() {
		next.Backfill, next.BackfillRows = c.tail.ends(), next.BackfillRows+rows
	}
	return next
}

// commit moves the files, the schema, the offsets and the hold together.
func (c *chunk) commit(ctx context.Context) error {
	next := c.next()
	key := stateKey(next.Name)
	return c.edit.commit(ctx, []string{key, log.HoldKey(next.Topic)}, func(r catalog.Reader, change *files.Change) error {
		current, err := catalog.GetOne(ctx, r, key)
		if err != nil {
			return err
		}
		if current.Version != next.version {
			return errOvertaken
		}
		if c.Latest {
			if err := respectClaim(ctx, r, &change.Batch, next.ID, c.holder); err != nil {
				return err
			}
		}
		if c.newSchema {
			change.Put(next.ID.definitionKey(), codec.Marshal(format, c.Definition))
		}
		return next.save(ctx, r, &change.Batch)
	})
}
