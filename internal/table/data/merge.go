package data

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/expand/parquetfile"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/order"
)

// Merge writes one run with the rows of inputs, which are arranged and of one
// partition. It holds a row group of each of their runs at a time.
func (w *Writer) Merge(ctx context.Context, inputs []File, paths map[files.ID]string) error {
	like := File{Sequence: slices.MinFunc(inputs, Compare).Sequence, Partition: inputs[0].Partition}
	if w.Sorted() {
		var streams []order.Rows
		for _, r := range runsOf(inputs) {
			streams = append(streams, w.readAll(ctx, r.files, paths))
		}
		return w.writeRun(ctx, like, w.key.Merge(streams), w.FileBytes)
	}
	if slices.ContainsFunc(inputs, func(f File) bool { return f.weight() < largeBytes || f.SchemaVersion != w.Schema.Version }) {
		return w.writeRun(ctx, like, w.readAll(ctx, inputs, paths), w.FileBytes)
	}
	return w.concatenate(ctx, like, inputs, paths)
}

func (s *Shape) readAll(ctx context.Context, inputs []File, paths map[files.ID]string) order.Rows {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, f := range inputs {
			for batch, err := range s.Read(ctx, f, paths[f.Stored.ID]) {
				if !yield(batch, err) || err != nil {
					return
				}
			}
		}
	}
}

// concatenate copies row groups as they are.
func (w *Writer) concatenate(ctx context.Context, output File, inputs []File, pathOf map[files.ID]string) (err error) {
	paths := make([]string, len(inputs))
	for i, f := range inputs {
		paths[i] = pathOf[f.Stored.ID]
		output.Rows += f.Rows
	}
	output.SchemaVersion, output.Arrangement, output.Stats = w.Schema.Version, w.arrangement, w.joinStats(inputs)
	output.Stored, err = w.Files.Write(ctx, files.Table, func(out io.Writer) error { return parquetfile.Concatenate(ctx, out, paths) })
	if err == nil {
		output.Run = output.Stored.ID
		w.Written = append(w.Written, output)
	}
	return err
}
