package table

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/order"
)

// InsertedPartition is the _partition of a row that has no message. Its _offset counts such rows.
const InsertedPartition = -1

var (
	// ErrChangedTwice means that a change gave one row two fates.
	ErrChangedTwice = errors.New("a row is matched more than once")
	// ErrInterrupted means that a change was not made, because the table changed under it.
	ErrInterrupted = errors.New("the table was changed by another broker meanwhile; nothing was changed, so try again")
)

// Change removes and adds rows of one table, all at once or not at all. From its
// start to its end, all of the table's rows that it may touch stay in their files.
type Change struct {
	tables *Tables
	state  state
	holder string

	stop    context.CancelFunc
	keeping sync.WaitGroup

	edit     *edit
	doomed   rowSet
	inserted int64
}

// BeginChange waits for any other change to a table, and writes out its tail.
// The caller then reads the table with a Request for FilesOnly, and closes the change.
func (t *Tables) BeginChange(ctx context.Context, name string) (*Change, error) {
	s, err := readState(ctx, t.Catalog, name)
	if err != nil {
		return nil, err
	}
	c := &Change{tables: t, state: s, holder: rand.Text(), doomed: rowSet{}}
	if err := t.takeClaim(ctx, s, c.holder); err != nil {
		return nil, err
	}
	var held context.Context
	held, c.stop = context.WithCancel(ctx)
	c.keeping.Go(func() { t.keepClaim(held, s.ID, c.holder) })
	if err := t.keeper(name).flush(ctx, c.holder); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the change, which has no effect unless it was committed.
func (c *Change) Close() {
	if c.edit != nil {
		c.edit.Discard()
	}
	c.stop()
	c.keeping.Wait()
}

// Apply writes what a statement made of the source. Its rows have the table's
// columns, and then a boolean that is true for a row to delete. Any other takes
// the place of the row with its _partition and _offset, or is new if its
// _partition is InsertedPartition and its _offset is at least source.Inserted.
// Apply returns how many rows there were.
func (c *Change) Apply(ctx context.Context, source *Source, rows order.Rows) (count int64, err error) {
	if source.contents.state.ID != c.state.ID {
		return 0, ErrInterrupted
	}
	c.state, c.edit = source.contents.state, c.tables.newEdit(source.contents.state, source.contents.Definition)
	own := len(c.edit.Columns)
	updated := rowSet{}
	var twice error
	kept := data.Only(rows, func(batch arrow.RecordBatch, row int) bool {
		id, deleted := idOf(batch, row), batch.Column(own).(*array.Boolean).Value(row)
		switch {
		case id.partition == InsertedPartition && id.offset >= c.state.Inserted:
			c.inserted = max(c.inserted, id.offset+1)
		case c.doomed.add(id):
			if !deleted {
				updated.add(id)
			}
		case deleted && !updated.has(id):
			return false // deleting a row twice is no contradiction
		default:
			twice = fmt.Errorf("%w: that of partition %d, offset %d; nothing was changed", ErrChangedTwice, id.partition, id.offset)
		}
		count++
		return !deleted
	})
	err = c.edit.Add(ctx, kept)
	return count, errors.Join(err, twice)
}

// Commit rewrites the files that hold the old rows, and makes the change. The
// caller has closed its snapshot, since the cache may not have room for both.
func (c *Change) Commit(ctx context.Context) error {
	if len(c.doomed) == 0 && len(c.edit.Written) == 0 {
		return nil
	}
	defer c.tables.Files.Pin()()
	stored, err := readFiles(ctx, c.tables.Catalog, c.state.ID, 0)
	low, high := c.doomed.offsets()
	for _, f := range stored {
		if offsets, _ := f.Column(column.OffsetID); err == nil && offsets.Low.Int() <= high && low <= offsets.High.Int() {
			err = c.edit.remove(ctx, f, removal{columns: data.OffsetColumn + 1, picks: func(rows arrow.RecordBatch, row int) bool {
				return c.doomed.has(idOf(rows, row))
			}})
		}
	}
	if err == nil {
		err = c.edit.commit(ctx, []string{c.state.ID.claimKey(), stateKey(c.state.Name)}, func(r catalog.Reader, change *files.Change) error {
			return c.conclude(ctx, r, &change.Batch)
		})
	}
	if errors.Is(err, errOvertaken) || errors.Is(err, ErrUnknown) {
		return ErrInterrupted
	}
	c.tables.keeper(c.state.Name).untidy.Store(true)
	return err
}

func (c *Change) conclude(ctx context.Context, r catalog.Reader, b *catalog.Batch) error {
	if err := ownClaim(ctx, r, b, c.state.ID, c.holder); err != nil {
		return err
	}
	if b.Delete(c.state.ID.claimKey()); c.inserted == 0 {
		return nil
	}
	next, err := readState(ctx, r, c.state.Name)
	if err != nil {
		return err
	}
	next.Inserted = c.inserted
	return next.save(ctx, r, b)
}

// rowID tells a row from all others of its table.
type rowID struct {
	partition int32
	offset    int64
}

func idOf(rows arrow.RecordBatch, row int) rowID {
	return rowID{rows.Column(data.PartitionColumn).(*array.Int32).Value(row), rows.Column(data.OffsetColumn).(*array.Int64).Value(row)}
}

// rowSet has a bit for each row, in words of 64 offsets.
type rowSet map[rowID]uint64

func (id rowID) bit() (word rowID, mask uint64) {
	return rowID{id.partition, id.offset &^ 63}, 1 << (id.offset & 63)
}

// add reports whether the row is new to the set.
func (s rowSet) add(id rowID) bool {
	word, mask := id.bit()
	before := s[word]
	s[word] = before | mask
	return before&mask == 0
}

func (s rowSet) has(id rowID) bool {
	word, mask := id.bit()
	return s[word]&mask != 0
}

// offsets bounds the offsets in the set.
func (s rowSet) offsets() (low, high int64) {
	low, high = math.MaxInt64, -1
	for word := range s {
		low, high = min(low, word.offset), max(high, word.offset+63)
	}
	return low, high
}
