package decode

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// jsonCodec takes the types of columns from a JSON Schema. It checks no message against it.
type jsonCodec struct{ shape shape }

func compileJSON(s *schema.JSON) *jsonCodec {
	c := new(jsonCodec)
	c.shape.wrapped = s.Root.Types&schema.Object == 0
	c.shape.unfold = func(u *unfolder) column.Type { return unfoldJSON(u, s.Root) }
	return c
}

func (c *jsonCodec) decode(out *output, payload []byte, _ []int) (*shape, error) {
	// A table checks any other as it parses it, but wrapping could hide a fault.
	if c.shape.wrapped && !json.Valid(payload) {
		return nil, errors.New("it is not JSON")
	}
	out.text = append(out.text, payload...)
	return &c.shape, nil
}

var stringFormats = map[string]column.Kind{"date-time": column.Timestamp, "date": column.Date, "uuid": column.UUID}

func unfoldJSON(u *unfolder, n *schema.Node) column.Type {
	parts := partsOf(n)
	types := schema.AllTypes &^ schema.Null
	for _, part := range parts {
		types &= part.Types
	}
	// Many schemas give properties and leave out "type": "object".
	hasProperties := slices.ContainsFunc(parts, func(part *schema.Node) bool { return len(part.Names) > 0 })
	last := parts[len(parts)-1]
	switch {
	case hasProperties && (types == schema.Object || types == schema.AllTypes&^schema.Null):
		return unfoldProperties(u, parts)
	case types == schema.Boolean:
		return column.Type{Kind: column.Boolean}
	case types == schema.Integer:
		return column.Type{Kind: column.BigInt}
	case types == schema.Number:
		return column.Type{Kind: column.Double}
	case types == schema.String:
		if kind, ok := stringFormats[last.Format]; ok {
			return column.Type{Kind: kind}
		}
		return textType
	case types == schema.Array && last.Prefix == nil:
		return u.nest(last, 1, func() column.Type { return column.ListOf(unfoldJSON(u, last.Items)) })
	case types == schema.Object && last.Patterns == nil:
		return u.nest(last, 1, func() column.Type {
			if values := unfoldJSON(u, last.Additional); values.Kind != column.JSON {
				return column.MapOf(textType, values)
			}
			return jsonType
		})
	}
	return jsonType
}

// maxParts bounds the schemas that are merged for one value.
const maxParts = 64

// partsOf returns the schemas that a value must all match, unless it is null:
// n, its allOf, and its one alternative to null.
func partsOf(n *schema.Node) []*schema.Node {
	parts := []*schema.Node{n}
	for i := 0; i < len(parts); i++ {
		more := parts[i].AllOf
		if choice := parts[i].AnyOf; len(choice) <= 2 {
			others := slices.DeleteFunc(slices.Clone(choice), func(a *schema.Node) bool { return a.Types == schema.Null })
			if len(others) == 1 {
				more = append(others, more[:min(len(more), maxParts)]...)
			}
		}
		for _, part := range more[:min(len(more), maxParts-len(parts))] {
			if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

func unfoldProperties(u *unfolder, parts []*schema.Node) column.Type {
	if u.types > maxTypes {
		return jsonType
	}
	var names []string
	var owner *schema.Node
	properties := map[string]*schema.Node{}
	for _, part := range parts {
		for _, name := range part.Names {
			if owner == nil {
				owner = part
			}
			if properties[name] == nil {
				names, properties[name] = append(names, name), part.Properties[name]
			}
		}
	}
	t := u.record(owner, len(names), func(i int) (string, column.Type) { return names[i], unfoldJSON(u, properties[names[i]]) })
	if t.Kind == column.JSON {
		u.types += len(names) // merging them was work too
	}
	return t
}
