package decode

import (
	"slices"
	"sync"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxTypes bounds the unfolding of a schema, which doubles at each level if
// every record has two of the next. Records past it are JSON.
const maxTypes = 4 * column.MaxColumns

var (
	jsonType = column.Type{Kind: column.JSON}
	textType = column.Type{Kind: column.Varchar}
)

// shape is one type of whole message. Its columns are worked out when a table first needs them.
type shape struct {
	// wrapped is set if the message is not an object, and so is put in valueField.
	wrapped bool
	unfold  func(*unfolder) column.Type // nil if it has no columns

	once    sync.Once
	columns *column.Writer
}

// writer returns nil if the schema says too little, and types are to be inferred.
func (s *shape) writer(c *cache) *column.Writer {
	s.once.Do(func() {
		if s.unfold == nil {
			return
		}
		var u unfolder
		switch t := s.unfold(&u); {
		case s.wrapped:
			s.columns = &column.Writer{Fields: []column.Column{{Name: valueField, Type: t}}}
		case t.Kind == column.Struct:
			s.columns = &column.Writer{Fields: t.Fields}
		}
		c.charge(u.types * bytesPerType)
	})
	return s.columns
}

// unfolder makes a tree of a schema's graph of types.
type unfolder struct {
	inside []any
	types  int
}

// nest returns what build makes of a node that has others inside, or JSON if
// it has none, contains itself, or is past the limits.
func (u *unfolder) nest(node any, children int, build func() column.Type) column.Type {
	if children == 0 || u.types > maxTypes || len(u.inside) >= column.MaxTypeDepth || slices.Contains(u.inside, node) {
		return jsonType
	}
	u.inside, u.types = append(u.inside, node), u.types+children
	defer func() { u.inside = u.inside[:len(u.inside)-1] }()
	return build()
}

// record is nest for a struct of count fields.
func (u *unfolder) record(node any, count int, field func(i int) (string, column.Type)) column.Type {
	return u.nest(node, count, func() column.Type {
		fields := make([]column.Column, count)
		for i := range fields {
			fields[i].Name, fields[i].Type = field(i)
		}
		return column.StructOf(fields...)
	})
}
