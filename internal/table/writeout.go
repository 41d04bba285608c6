package table

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/expand"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
)

// rowBytes is what a row counts for in a file's budget and weight, apart from its key and value.
const rowBytes = 16

// errOvertaken means that the table changed while a file was being written for it.
var errOvertaken = errors.New("the table has changed")

// writeOut moves about inputBytes of the tail, none of it past target, into a
// file. It reports done, instead, if the table with that id has nothing to move.
func (k *keeper) writeOut(ctx context.Context, id tableID, target offsets, inputBytes int64) (done bool, err error) {
	for _, slots := range []chan struct{}{k.writing, k.tables.writeOuts} {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	defer k.tables.Files.Pin()()

	c := &chunk{tables: k.tables, inputBytes: max(inputBytes, 1)}
	err = k.tables.Catalog.View(ctx, func(r catalog.Reader) error { return c.choose(ctx, r, k.name, target) })
	if err != nil || c.state.ID != id || !slices.ContainsFunc(c.slices, isDecided) {
		return err == nil, err
	}
	if err := c.write(ctx); err != nil {
		return false, err
	}
	if err = c.commit(ctx); err != nil || c.file.Rows == 0 {
		k.tables.Files.Discard(c.file.File)
	}
	if errors.Is(err, errOvertaken) {
		return false, nil
	}
	k.newFiles.Store(true)
	return false, err
}

// chunk is the front of a tail, on its way into one file.
type chunk struct {
	tables     *Tables
	inputBytes int64

	state  state
	tail   tail
	ranges []log.Range
	slices []*log.Slice

	schema    column.Schema
	newSchema bool
	file      dataFile
}

func (c *chunk) choose(ctx context.Context, r catalog.Reader, name string, target offsets) (err error) {
	if c.state, c.tail, err = readTail(ctx, r, name); err != nil {
		return err
	}
	if c.schema, err = readSchema(ctx, r, c.state.ID); err != nil {
		return err
	}
	c.ranges = c.state.withPending(c.tail.front(c.inputBytes, target))
	c.slices, err = c.tables.Log.Slices(ctx, r, c.state.Topic, c.ranges)
	return err
}

// messages yields the chunk's messages, the same ones each time. Compressed
// ones may use up the budget early, and the ranges are then cut to match.
func (c *chunk) messages(ctx context.Context) iter.Seq2[*column.Message, error] {
	return func(yield func(*column.Message, error) bool) {
		left := c.inputBytes
		for i := range c.slices {
			for m, err := range messages(ctx, c.slices[i:i+1]) {
				if err == nil && left <= 0 {
					c.ranges[i].To, c.ranges = log.Offset(m.Offset), c.ranges[:i+1]
					return
				}
				if !yield(m, err) || err != nil {
					return
				}
				left -= int64(rowBytes + len(m.Key) + len(m.Value))
			}
		}
	}
}

// write makes the file. Schemas seldom change, so it infers only after finding that it must.
func (c *chunk) write(ctx context.Context) (err error) {
	fill := func(out io.Writer) error { return c.encode(ctx, out) }
	if c.file.File, err = c.tables.Files.Write(ctx, files.Table, fill); !errors.Is(err, expand.ErrUnsettled) {
		return err
	}
	inferrer := expand.NewInferrer(c.schema)
	for m, err := range c.messages(ctx) {
		if err != nil {
			return err
		}
		inferrer.Observe(m.Value)
	}
	c.schema, c.newSchema = inferrer.Schema(), true
	c.file.File, err = c.tables.Files.Write(ctx, files.Table, fill)
	return err
}

func (c *chunk) encode(ctx context.Context, out io.Writer) error {
	c.file.Rows, c.file.SchemaVersion, c.file.Fields = 0, c.schema.Version, len(c.schema.Fields)
	columns := c.schema.Columns()
	w := parquetfile.NewWriter(out, columns)
	for rows, err := range expand.Batches(ctx, c.schema, columns, c.messages(ctx)) {
		if err != nil {
			return err
		}
		if err := w.Write(rows); err != nil {
			return err
		}
		c.file.Rows += rows.NumRows()
	}
	return w.Close()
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
	return next
}

// commit moves the file, the schema, the offsets and the hold together.
func (c *chunk) commit(ctx context.Context) error {
	next := c.next()
	var writes catalog.Batch
	if c.file.Rows > 0 {
		writes.Put(next.ID.fileKey(next.WriteOuts), codec.Marshal(format, c.file))
	}
	if c.newSchema {
		writes.Put(next.ID.schemaKey(), codec.Marshal(format, c.schema))
	}
	key := stateKey(next.Name)
	_, err := c.tables.Files.Update(ctx, []string{key, log.HoldKey(next.Topic)}, func(r catalog.Reader, change *files.Change) error {
		current, err := catalog.GetOne(ctx, r, key)
		if err != nil {
			return err
		}
		if current.Version != next.version {
			return errOvertaken
		}
		if change.Include(&writes); c.file.Rows > 0 {
			change.Add(c.file.File)
		}
		return next.save(ctx, r, &change.Batch)
	})
	return err
}
