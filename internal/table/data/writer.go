package data

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/order"
	"github.com/penstock-io/penstock/internal/table/partition"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

const (
	// sortBytes bounds the rows that are sorted at once. Each such load makes runs of its own.
	sortBytes = 128 << 20
	// sortRowBytes is what sorting takes for a row, apart from its values.
	sortRowBytes = 56
	// sortedGroupRows is the size of a sorted table's row groups: what a look-up by key reads of a run.
	sortedGroupRows = 16 << 10
	// maxPartitions bounds the partitions that one load of rows is divided among.
	// The rows of any others share an outdated file, which upkeep divides later.
	maxPartitions = 256
	// undivided is the arrangement of such a file. No shape has it.
	undivided = "undivided"
)

// Writer makes files of one shape. They are garbage until a commit adds them.
// Rows have the shape's columns, in order, and any after those are left out.
type Writer struct {
	*Shape
	Files *files.Manager
	// FileBytes is the size at which a run goes on in another file.
	FileBytes int64
	// Sequence is given to files of new rows.
	Sequence int64

	Written []File
}

// Discard gives up the files written so far.
func (w *Writer) Discard() {
	for _, f := range w.Written {
		w.Files.Discard(f.Stored)
	}
	w.Written = nil
}

// Add writes rows that are in any order and of any partitions.
func (w *Writer) Add(ctx context.Context, rows order.Rows) error {
	if w.arrangement == "" {
		return w.writeRun(ctx, File{Sequence: w.Sequence}, rows, w.FileBytes)
	}
	var load []arrow.RecordBatch
	var loadBytes int64
	for batch, err := range rows {
		if err != nil {
			return err
		}
		kept, size := order.Clone(batch)
		if load, loadBytes = append(load, kept), loadBytes+size+sortRowBytes*kept.NumRows(); loadBytes >= sortBytes {
			if err := w.addLoad(ctx, load); err != nil {
				return err
			}
			load, loadBytes = nil, 0
		}
	}
	return w.addLoad(ctx, load)
}

// share is the rows of a load that belong to one partition.
type share struct {
	values partition.Values
	refs   []order.Ref
}

func (w *Writer) addLoad(ctx context.Context, load []arrow.RecordBatch) error {
	shares, rest := w.divide(load)
	for _, each := range shares {
		w.key.Sort(load, each.refs)
		if err := w.writeRun(ctx, File{Sequence: w.Sequence, Partition: each.values}, order.Pick(load, each.refs), w.FileBytes); err != nil {
			return err
		}
	}
	return w.writeRun(ctx, File{Sequence: w.Sequence, Arrangement: undivided}, order.Pick(load, rest), w.FileBytes)
}

func (s *Shape) divide(load []arrow.RecordBatch) (shares []*share, rest []order.Ref) {
	byKey, values := map[string]*share{}, make(partition.Values, len(s.sources))
	var key []byte
	for source, batch := range load {
		for row := range int(batch.NumRows()) {
			for i, c := range s.sources {
				if c >= 0 {
					values[i] = s.PartitionBy[i].Apply(batch.Column(c).DataType(), scalar.At(batch.Column(c), row))
				}
			}
			key = values.AppendKey(key[:0])
			to, ref := byKey[string(key)], order.Ref{Source: int32(source), Row: int32(row)}
			if to == nil {
				if len(shares) == maxPartitions {
					rest = append(rest, ref)
					continue
				}
				to = new(share)
				for _, v := range values {
					to.values = append(to.values, bytes.Clone(v))
				}
				byKey[string(key)], shares = to, append(shares, to)
			}
			to.refs = append(to.refs, ref)
		}
	}
	return shares, rest
}

// Rewrite writes some or all of the rows of old, in their order, to take its place.
func (w *Writer) Rewrite(ctx context.Context, old File, rows order.Rows) error {
	if w.Arranged(old) {
		return w.writeRun(ctx, old, rows, math.MaxInt64)
	}
	anew := *w
	anew.Sequence = old.Sequence
	err := anew.Add(ctx, rows)
	w.Written = anew.Written
	return err
}

// writeRun writes rows in their order. The first file is like next, in a new run unless that has one.
func (w *Writer) writeRun(ctx context.Context, next File, rows order.Rows, fileBytes int64) error {
	pull, stop := iter.Pull2(rows)
	defer stop()
	for {
		first, err, more := pull()
		if err != nil || !more {
			return err
		}
		next.Rows, next.SchemaVersion, next.Arrangement = 0, w.Schema.Version, cmp.Or(next.Arrangement, w.arrangement)
		next.Stored, err = w.Files.Write(ctx, files.Table, func(out io.Writer) error { return w.encode(out, &next, first, pull, fileBytes) })
		if err != nil {
			return err
		}
		if next.Run == (files.ID{}) {
			next.Run = next.Stored.ID
		}
		w.Written = append(w.Written, next)
		next.Place++
	}
}

// encode writes batch and those after it until the file is full, and notes in f what they held.
func (w *Writer) encode(out io.Writer, f *File, batch arrow.RecordBatch, pull func() (arrow.RecordBatch, error, bool), fileBytes int64) error {
	file, tally := parquetfile.NewWriter(out, w.Columns), w.newTally()
	if file.Show = tally.include; w.Sorted() {
		file.GroupRows = sortedGroupRows
	}
	for more := true; more; {
		err := file.Write(batch)
		if err != nil {
			return err
		}
		tally.countNulls(batch)
		if f.Rows += batch.NumRows(); file.Size() >= fileBytes {
			break
		}
		if batch, err, more = pull(); err != nil {
			return err
		}
	}
	err := file.Close()
	f.Stats = tally.stats()
	return err
}
