package expand

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// Batches yields the rows of messages, with some of schema's columns, in
// batches that are valid until the next. It fails with ErrUnsettled at a message
// for which schema is not settled; to be sure of that, ask for _extra or _error.
// column.Deleted and column.Unchanged may be among the columns.
func (f Format) Batches(ctx context.Context, schema column.Schema, columns []column.Column, messages iter.Seq2[*column.Message, error]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		builder := column.NewBuilder(columns)
		e := newExpander(f, schema, builder)
		for m, err := range messages {
			if err == nil {
				err = e.append(ctx, m)
			}
			if err == nil && builder.Full() {
				if !yield(builder.Take(), nil) {
					return
				}
				err = ctx.Err()
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		if builder.Rows() > 0 {
			yield(builder.Take(), nil)
		}
	}
}
