package column

import (
	"strconv"
	"strings"
)

// Delimiter joins the keys of a path into a name.
const Delimiter = "__"

// Names is the names that a table has given out, in lower case.
type Names map[string]bool

// Names returns the names of all the table's columns.
func (s Schema) Names() Names {
	names := Names{"": true}
	for _, c := range s.Columns() {
		names[strings.ToLower(c.Name)] = true
	}
	return names
}

// Claim names the column for path, with the first free suffix if need be.
func (n Names) Claim(path []string) string {
	// SQL cannot spell a name with a NUL in it.
	plain := strings.ReplaceAll(strings.Join(path, Delimiter), "\x00", "\uFFFD")
	name := plain
	for suffix := 2; n[strings.ToLower(name)]; suffix++ {
		name = plain + "_" + strconv.Itoa(suffix)
	}
	n[strings.ToLower(name)] = true
	return name
}
