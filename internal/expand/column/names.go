package column

import (
	"strconv"
	"strings"
)

// Names is the names that a table or a struct has given out, in lower case.
type Names map[string]bool

// NamesOf returns the names of the fields of a struct.
func NamesOf(fields []Column) Names {
	names := Names{"": true}
	for _, c := range fields {
		names[strings.ToLower(c.Name)] = true
	}
	return names
}

// Names returns the names that no new column of the table may have.
func (s Schema) Names() Names { return NamesOf(append(s.Columns(), Deleted, Unchanged)) }

// Claim takes a name, with the first free suffix if need be.
func (n Names) Claim(wanted string) string {
	// SQL cannot spell a name with a NUL in it.
	plain := strings.ReplaceAll(wanted, "\x00", "\uFFFD")
	name := plain
	for suffix := 2; n[strings.ToLower(name)]; suffix++ {
		name = plain + "_" + strconv.Itoa(suffix)
	}
	n[strings.ToLower(name)] = true
	return name
}
