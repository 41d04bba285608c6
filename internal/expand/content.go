package expand

import (
	"context"
	"errors"
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// content is what a message says, whatever its format.
type content struct {
	json   []byte // nil for a tombstone
	writer *column.Writer
	fault  error // why it has no fields; json is then what to keep

	deletes   bool
	unchanged []string // the keys that had placeholders
}

// excuses reports whether a required column at one of nodes may lack its value.
func (c *content) excuses(nodes []*node) bool {
	return c.deletes || slices.ContainsFunc(nodes, func(n *node) bool { return slices.Contains(c.unchanged, n.path()[0]) })
}

// reader decodes messages, one at a time.
type reader struct {
	format  Format
	content content // of the last message
	decoded []byte
	changes changeReader
}

// read fails only if the decoder cannot tell what the message says.
func (r *reader) read(ctx context.Context, m *column.Message) error {
	c := &r.content
	c.json, c.writer, c.fault, c.deletes, c.unchanged = m.Value, nil, nil, m.Value == nil, c.unchanged[:0]
	if m.Value == nil || len(m.Value) > maxMessageBytes {
		return nil
	}
	if r.format.Decoder != nil {
		decoded, writer, err := r.format.Decoder.Decode(ctx, r.decoded[:0], m.Value, m.Headers)
		if errors.Is(err, ErrUndecodable) {
			c.fault = err
			return nil
		} else if err != nil {
			return err
		}
		c.json, c.writer, r.decoded = decoded, writer, decoded
	}
	if r.format.Debezium {
		c.fault = r.changes.unwrap(c, m.Key != nil)
	}
	return nil
}
