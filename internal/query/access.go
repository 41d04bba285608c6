package query

import "context"

// Use is what a statement does with a topic, or with a table of it.
type Use int

// The uses. A change also reads its table.
const (
	// List is seeing a name and its columns. What may not be listed seems not to exist.
	List Use = iota
	Read
	Change
)

// Authorizer returns why the author of a statement, whom ctx stands for, may not use
// a topic or its tables in that way. It is asked before anything is read or written.
type Authorizer func(ctx context.Context, topic string, use Use) error

func (e *Engine) authorize(ctx context.Context, topic string, use Use) error {
	if e.config.Authorize == nil {
		return nil
	}
	return e.config.Authorize(ctx, topic, use)
}
