package expand

import (
	"context"
	"errors"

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
type Checker struct{ expander *expander }

// NewChecker returns a Checker that starts from schema.
func (f Format) NewChecker(schema column.Schema) *Checker {
	all := schema.Columns()
	return &Checker{newExpander(f, schema, column.NewBuilder(all[len(all)-1:]))} // only _error
}

// SchemaVersion rises whenever the checker remembers a new or wider column.
func (c *Checker) SchemaVersion() int { return c.expander.schema.Version }

// Check returns a *MisfitError if m's row would be marked. Any other error is
// the Decoder's, and says nothing of the message.
func (c *Checker) Check(ctx context.Context, m *column.Message) error {
	e := c.expander
	e.builder.Reset()
	switch err := e.append(ctx, m); {
	case errors.Is(err, ErrUnsettled):
		return c.checkUnsettled(ctx, m)
	case err != nil:
		return err
	case e.leftovers.reason.Len() > 0:
		return &MisfitError{string(e.leftovers.text)}
	default:
		return nil
	}
}

func (c *Checker) checkUnsettled(ctx context.Context, m *column.Message) error {
	format := c.expander.format
	in := format.NewInferrer(c.expander.schema)
	if err := in.ObserveMessage(ctx, m); err != nil {
		return err
	}
	if !in.Changed() {
		return ErrUnsettled // only if a decoder changes its mind
	}
	next := format.NewChecker(in.Schema())
	err := next.Check(ctx, m)
	if err == nil {
		*c = *next
	}
	return err
}
