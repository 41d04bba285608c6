package input

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// kind is the JSON type that a CSV cell can take without changing.
type kind int

const (
	empty kind = iota
	number
	boolean
	text
)

// amount matches what a person would take for a number: $5, (20.25), 12 %.
var amount = regexp.MustCompile(`^[-−+(\p{Sc} ]*\p{Nd}[\p{Nd},.．]*[-)%\p{Sc} ]*$`)

// readCell returns a cell's kind and, unless that is text, its JSON.
func readCell(cell string, decimal Decimal) (kind, string) {
	cell = strings.TrimSpace(cell)
	switch {
	case cell == "":
		return empty, "null"
	case strings.EqualFold(cell, "true"):
		return boolean, "true"
	case strings.EqualFold(cell, "false"):
		return boolean, "false"
	}
	if spelled, ok := decimal.number(cell); ok {
		return number, spelled
	}
	return text, ""
}

// A column writes one CSV column's cells as JSON fields.
type column struct {
	name    string
	prefix  []byte // "name":
	unnamed bool
	decimal Decimal
	text    bool // every cell is a string, since some must be: 10001 beside 00501
}

// newColumns gives each column a name of its own.
func newColumns(header []string, decimal Decimal) []column {
	names := make([]string, len(header))
	written := map[string]bool{}
	for i := range header {
		names[i] = strings.TrimSpace(header[i])
		written[names[i]] = true
	}
	columns := make([]column, len(header))
	taken := map[string]bool{}
	for i, base := range names {
		if base == "" {
			base = fmt.Sprintf("column_%d", i+1)
		}
		name := base
		for n := 2; taken[name] || name != names[i] && written[name]; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		taken[name] = true
		columns[i] = column{name: name, prefix: append(appendString(nil, name), ':'), unnamed: names[i] == "", decimal: decimal}
	}
	return columns
}

// learn types the column by a sample of its filled cells. The note says why a
// column that looks like numbers is text.
func (c *column) learn(cells []string) (note string, err error) {
	odd, hasOdd := firstNotOf(number, cells, c.decimal)
	_, hasNonBoolean := firstNotOf(boolean, cells, c.decimal)
	if c.text = hasOdd && hasNonBoolean; !c.text {
		return "", nil
	}
	if groupedNumber[c.decimal] == nil {
		_, notPoint := firstNotOf(number, cells, DecimalPoint)
		_, notComma := firstNotOf(number, cells, DecimalComma)
		if !notPoint || !notComma {
			return "", fmt.Errorf("column %s holds numbers such as %q: say how to read them, with --decimal point (1,234.5) or --decimal comma (1.234,5)", c.name, odd)
		}
	}
	if amounts := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return !amount.MatchString(cell) }); 2*len(amounts) > len(cells) {
		return fmt.Sprintf("Column %s is sent as text, since %.40q is not a plain number.", c.name, odd), nil
	}
	return "", nil
}

func firstNotOf(want kind, cells []string, decimal Decimal) (cell string, found bool) {
	for _, cell := range cells {
		if k, _ := readCell(cell, decimal); k != want {
			return cell, true
		}
	}
	return "", false
}

func (c *column) appendField(dst []byte, cell string) []byte {
	dst = append(dst, c.prefix...)
	if c.text && cell != "" {
		return appendString(dst, cell)
	}
	if k, spelled := readCell(cell, c.decimal); k != text {
		return append(dst, spelled...)
	}
	return appendString(dst, cell)
}

// appendString writes valid UTF-8 as a JSON string, escaping only what it must.
func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
