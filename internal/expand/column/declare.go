package column

import (
	"fmt"
	"strings"
)

// ParseColumns reads a list of declared columns, which have no ids yet:
//
//	id BIGINT NOT NULL, city VARCHAR PATH '$.address.city', note VARCHAR EXTRA
func ParseColumns(text string) (columns []Column, err error) {
	l := &lexer{rest: text}
	for names := (Schema{}).Names(); ; {
		c, err := l.column()
		if err != nil {
			return nil, err
		}
		if names.Claim(c.Name) != c.Name {
			return nil, nameTaken(c)
		}
		columns = append(columns, c)
		if more := l.take(","); l.done() {
			return columns, nil
		} else if !more {
			return nil, fmt.Errorf("column %s: %w", c.Name, l.expected("a comma, NOT NULL, PATH or EXTRA"))
		}
	}
}

func nameTaken(c Column) error {
	if (Schema{}).Names()[strings.ToLower(c.Name)] {
		return fmt.Errorf("column %s: every table has that name already; choose another, and add PATH '%s'", c.Name, Column{Path: []string{c.Name}}.JSONPath())
	}
	return fmt.Errorf("column %s is declared twice (names ignore case)", c.Name)
}

func (l *lexer) column() (c Column, err error) {
	if c.Name, err = l.name("a column's name"); err != nil {
		return c, err
	}
	c.Origin, c.Path, c.ByName = Declared, []string{c.Name}, true
	if strings.HasPrefix(l.rest, ".") {
		return c, fmt.Errorf("column %s: a nested field needs a name and a path, as in user_id BIGINT PATH '$.user.id'", c.Name)
	}
	if c.Type, err = l.typ(0); err == nil {
		err = l.options(&c)
	}
	if err != nil {
		return c, fmt.Errorf("column %s: %w", c.Name, err)
	}
	return c, nil
}

func (l *lexer) options(c *Column) (err error) {
	for err == nil {
		switch {
		case l.take("NOT"):
			c.Required, err = true, l.need("NULL")
		case l.take("NULL"):
		case c.ByName && l.take("PATH"):
			err = l.path(c)
		case c.ByName && l.take("EXTRA"):
			c.Path, c.ByName = nil, false
		case c.Required && c.Path == nil:
			return errRequiredExtra
		default:
			return nil
		}
	}
	return err
}

func (l *lexer) path(c *Column) (err error) {
	text, found := l.quoted(`'"`)
	if !found {
		return l.expected("a quoted path such as '$.user.id'")
	}
	c.ByName = false
	if c.Path, c.Steps, err = parsePath(text); err != nil {
		return fmt.Errorf("path %q: %w", text, err)
	}
	return nil
}
