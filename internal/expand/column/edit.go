package column

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxDelimiterBytes = 8

// NewSchema returns the first schema of a table. columns is as for
// ParseColumns, or empty. A table is Closed if a message fills any of them, so
// one that is given only extra columns still infers the rest.
func NewSchema(layout Layout, columns string) (Schema, error) {
	if d := layout.Delimiter; len(d) > maxDelimiterBytes || !utf8.ValidString(d) || strings.Contains(d, "\x00") {
		return Schema{}, fmt.Errorf("the delimiter must be text of up to %d bytes, and %q is not", maxDelimiterBytes, d)
	}
	s := Schema{Layout: layout}
	if strings.TrimSpace(columns) == "" {
		return s, nil
	}
	declared, err := ParseColumns(columns)
	if err != nil {
		return Schema{}, err
	}
	s.Closed = s.Closed || slices.ContainsFunc(declared, func(c Column) bool { return c.Path != nil })
	return s.Add(declared...)
}

// Add returns the schema with more columns, which come from ParseColumns.
func (s Schema) Add(columns ...Column) (Schema, error) {
	names := s.Names()
	for _, c := range columns {
		if names.Claim(c.Name) != c.Name {
			return s, fmt.Errorf("the table already has a column named %s", c.Name)
		}
	}
	return s.edited(slices.Concat(s.Fields, columns))
}

// Drop returns the schema without a column. Messages do not bring it back.
func (s Schema) Drop(name string) (Schema, error) {
	i, err := s.index(name)
	if err != nil {
		return s, err
	}
	next := s.Next(slices.Delete(slices.Clone(s.Fields), i, i+1))
	if c := s.Fields[i]; !s.Closed && c.Path != nil && c.Steps == nil {
		c.Was, c.Required = nil, false
		next.Dropped = append(slices.Clip(s.Dropped), c)
	}
	return next, nil
}

// Retype returns the schema with a column of another type, which comes from
// ParseType. From then on the column counts as declared.
func (s Schema) Retype(name string, to Type) (Schema, error) {
	i, err := s.index(name)
	if err != nil {
		return s, err
	}
	fields := slices.Clone(s.Fields)
	fields[i].Type, fields[i].Origin, fields[i].Inexact = to, Declared, false
	return s.edited(fields)
}

// Require returns the schema with a column that is required, or no longer so.
func (s Schema) Require(name string, required bool) (Schema, error) {
	i, err := s.index(name)
	if err != nil {
		return s, err
	}
	fields := slices.Clone(s.Fields)
	if required && fields[i].Path == nil {
		return s, fmt.Errorf("column %s: %w", name, errRequiredExtra)
	}
	fields[i].Required, fields[i].Origin = required, Declared
	return s.Next(fields), nil
}

var errRequiredExtra = errors.New("an EXTRA column cannot be NOT NULL, since no message fills it")

// index finds a column that may be edited, ignoring case as SQL does.
func (s Schema) index(name string) (int, error) {
	named := func(c Column) bool { return strings.EqualFold(c.Name, name) }
	switch i := slices.IndexFunc(s.Fields, named); {
	case i >= 0:
		return i, nil
	case slices.ContainsFunc(s.Columns(), named):
		return 0, fmt.Errorf("every table has the column %s, and it cannot be changed", name)
	default:
		return 0, fmt.Errorf("the table has no column named %s", name)
	}
}

func (s Schema) edited(fields []Column) (Schema, error) {
	next := s.Next(fields)
	if room := next.Room(); room < 0 {
		return s, fmt.Errorf("the table would have %d columns, counting those inside structs, and the limit is %d", MaxColumns-room, MaxColumns)
	}
	return next, nil
}

// Next returns the version of the schema that has these fields. They are
// matched to the present ones by name, and get ids where they are new or of a
// new type. A struct keeps its id while it only gains or retypes fields.
func (s Schema) Next(fields []Column) Schema {
	s.Version++
	s.LastID = max(s.LastID, ErrorID)
	s.Fields = s.number(fields, s.Fields)
	return s
}

func (s *Schema) number(fields, before []Column) []Column {
	byName := make(map[string]Column, len(before))
	for _, c := range before {
		byName[c.Name] = c
	}
	fields = slices.Clone(fields)
	for i := range fields {
		c := &fields[i]
		old, existed := byName[c.Name]
		if existed && keepsID(old.Type, c.Type) {
			c.ID, c.Since, c.Was = old.ID, old.Since, old.Was
			c.Type.Fields = s.number(c.Type.Fields, old.Type.Fields)
			continue
		}
		s.LastID++
		if c.ID, c.Since, c.Was = s.LastID, s.Version, nil; existed {
			c.Was = &old
		}
		c.Type.Fields = s.number(c.Type.Fields, nil)
	}
	return fields
}

func keepsID(old, next Type) bool {
	if old.Kind == Struct && next.Kind == Struct {
		// A struct that lost a field is no longer the one that old files have.
		return !slices.ContainsFunc(old.Fields, func(o Column) bool {
			return !slices.ContainsFunc(next.Fields, func(n Column) bool { return n.Name == o.Name })
		})
	}
	return old.sameRoot(next) && slices.EqualFunc(old.Fields, next.Fields, func(a, b Column) bool { return keepsID(a.Type, b.Type) })
}
