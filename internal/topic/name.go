package topic

import (
	"fmt"
	"strings"
)

const maxNameBytes = 249

// CheckName returns ErrInvalidName, with the reason, for a name that Kafka would refuse.
func CheckName(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: it is empty", ErrInvalidName)
	case name == "." || name == "..":
		return fmt.Errorf("%w: it cannot be %q", ErrInvalidName, name)
	case len(name) > maxNameBytes:
		return fmt.Errorf("%w: it is %d bytes long and the limit is %d", ErrInvalidName, len(name), maxNameBytes)
	case strings.ContainsFunc(name, illegalInName):
		return fmt.Errorf("%w %q: use only ASCII letters, digits, '.', '_' and '-'", ErrInvalidName, name)
	}
	return nil
}

func illegalInName(c rune) bool {
	legal := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
	return !legal
}

// foldName gives one spelling to the names that collide in Kafka, whose metric
// names cannot tell a dot from an underscore.
func foldName(name string) string { return strings.ReplaceAll(name, ".", "_") }
