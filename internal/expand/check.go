package expand

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// MisfitError says why a message does not fit a table.
type MisfitError struct {
	// Reason is what the message's _error would hold. It names the columns.
	Reason string
}

func (e *MisfitError) Error() string { return e.Reason }

// Checker tells whether messages fit a table, for one that rejects those that
// do not. It is for one goroutine at a time, and worth reusing.
//
// It remembers the columns that the messages it passed would add, so that the
// next ones must fit those too. Discard it if such messages are not stored after all.
type Checker struct {
	format Format
	schema column.Schema
}

// NewChecker returns a Checker that starts from schema.
func (f Format) NewChecker(schema column.Schema) *Checker { return &Checker{f, schema} }

// Check returns a *MisfitError if m's row would be marked. Any other error is
// the Decoder's, and says nothing of the message.
func (c *Checker) Check(ctx context.Context, m *column.Message) error {
	in := c.format.NewInferrer(c.schema)
	if err := in.ObserveMessage(ctx, m); err != nil {
		return err
	}
	schema := in.Schema()
	all := schema.Columns()
	var rows arrow.RecordBatch
	var err error
	for rows, err = range c.format.Batches(ctx, schema, all[len(all)-1:], func(yield func(*column.Message, error) bool) { yield(m, nil) }) {
		if err == nil && column.Misfits(rows) > 0 {
			return &MisfitError{rows.Column(0).ValueStr(0)}
		}
	}
	c.schema = schema
	return err
}
