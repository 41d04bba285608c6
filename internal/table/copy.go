package table

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/order"
	"github.com/penstock-io/penstock/internal/table/raw"
	"github.com/penstock-io/penstock/internal/topic"
)

// A topic's copy is a table of its messages as they are, for engines that read only
// Parquet. It is kept like any other, under a name that no person can give a table.

const (
	copyPrefix  = "topics/"
	copyColumns = "_value VARCHAR EXTRA, _value_bytes BLOB EXTRA, _headers STRUCT(key VARCHAR, value BLOB)[] EXTRA"
)

// ErrNoCopy means that a topic's config forbids a copy.
var ErrNoCopy = errors.New("the topic has no Parquet copy")

func isCopy(name string) bool { return strings.HasPrefix(name, copyPrefix) }

// Copy starts a topic's copy if there is none, and returns its name as a table.
func (t *Tables) Copy(ctx context.Context, of *topic.Topic) (string, error) {
	name := copyPrefix + of.Name
	if _, err := readState(ctx, t.Catalog, name); !errors.Is(err, ErrUnknown) {
		return name, err
	}
	return name, t.define(ctx, name, func(s stage) error {
		source, err := s.topic(ctx, of.ID)
		if err != nil {
			return err
		} else if source.Settings.Copy == topic.CopyNever {
			return refuse(ErrNoCopy, "topic %s has no Parquet copy, since its %s is %s", of.Name, topic.CopyConfig, topic.CopyNever)
		}
		return s.createCopy(ctx, source)
	})
}

func (s stage) createCopy(ctx context.Context, source *topic.Topic) (err error) {
	d := Definition{Encoding: Encoding{Format: topic.FormatJSON}} // which goes unused
	if d.Schema, err = column.NewSchema(column.Layout{Closed: true}, copyColumns); err != nil {
		return err
	}
	if err = s.create(ctx, state{Name: copyPrefix + source.Name}, source, d, false); errors.Is(err, ErrExists) {
		return nil
	}
	return err
}

// followCopy starts or ends a copy when its topic's config comes to say so.
func (s stage) followCopy(ctx context.Context, before, after *topic.Topic) error {
	if before != nil && before.Settings.Copy == after.Settings.Copy {
		return nil
	}
	switch after.Settings.Copy {
	case topic.CopyAlways:
		return s.createCopy(ctx, after)
	case topic.CopyNever:
		if err := s.drop(ctx, copyPrefix+after.Name); !errors.Is(err, ErrUnknown) {
			return err
		}
	}
	return nil
}

// copyRows lays messages out in the order of a copy's columns. No row has an _extra or an _error.
func copyRows(messages iter.Seq2[*column.Message, error]) order.Rows {
	positions := []int{raw.Partition, raw.Offset, raw.Timestamp, raw.Key, raw.KeyBytes, raw.Value, raw.ValueBytes, raw.Headers}
	marks := column.ArrowSchema(column.Schema{}.Columns()[data.LogColumns:]).Fields()
	return func(yield func(arrow.RecordBatch, error) bool) {
		for rows, err := range raw.Batches(positions, messages) {
			if err == nil {
				none := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.BinaryTypes.String, int(rows.NumRows()))
				schema := arrow.NewSchema(slices.Concat(rows.Schema().Fields(), marks), nil)
				rows = array.NewRecordBatch(schema, append(slices.Clip(rows.Columns()), none, none), rows.NumRows())
			}
			if !yield(rows, err) {
				return
			}
		}
	}
}

// trimMark is the files of a copy that are known to have no row before some starts.
type trimMark struct {
	mu     sync.Mutex
	starts offsets
	clean  map[files.ID]bool
}

// trimCopy takes out of a copy the messages that retention or DeleteRecords has taken from its topic.
func trimCopy(ctx context.Context, e *edit, c Contents) error {
	if !isCopy(c.state.Name) {
		return nil
	}
	starts, err := readStarts(ctx, e.tables.Catalog, c.state.Topic)
	if err != nil {
		return err
	}
	mark := &e.tables.keeper(c.state.Name).trimmed
	mark.mu.Lock()
	defer mark.mu.Unlock()
	if !slices.Equal(starts, mark.starts) {
		mark.starts, mark.clean = starts, map[files.ID]bool{}
	}
	gone := removal{columns: data.LogColumns, picks: func(rows arrow.RecordBatch, row int) bool {
		partition := rows.Column(data.PartitionColumn).(*array.Int32).Value(row)
		return log.Offset(rows.Column(data.OffsetColumn).(*array.Int64).Value(row)) < starts.at(int(partition))
	}}
	for _, f := range c.Files {
		held, _ := f.Column(column.OffsetID)
		if mark.clean[f.Stored.ID] || log.Offset(held.Low.Int()) >= slices.Max(starts) {
			continue
		}
		if err := e.remove(ctx, f, gone); err != nil || len(e.removed) > 0 {
			return err
		}
		mark.clean[f.Stored.ID] = true
	}
	return nil
}

func readStarts(ctx context.Context, r catalog.Reader, id topic.ID) (starts offsets, _ error) {
	source, err := topic.Read(ctx, r, id)
	if errors.Is(err, topic.ErrUnknown) {
		return nil, ErrUnknown
	} else if err != nil {
		return nil, err
	}
	bounds, err := log.ReadBounds(ctx, r, source)
	for _, b := range bounds {
		starts = append(starts, b.Start)
	}
	return starts, err
}
