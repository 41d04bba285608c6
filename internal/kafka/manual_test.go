package kafka

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/topic"
)

// manualSection returns what docs/kafka.md has between a heading and the next.
func manualSection(t *testing.T, heading string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(check.Must(os.ReadFile("../../docs/kafka.md"))), "# "+heading+"\n")
	check.Equal(t, "the manual has the heading "+heading, found, true)
	section, _, _ := strings.Cut(rest, "\n#")
	return section
}

// tableRows returns the first cells of each row in the body of a section's table.
func tableRows(section string, cells int) (rows []string) {
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "|") {
			rows = append(rows, strings.Join(strings.Fields(strings.Join(strings.Split(line, "|")[1:1+cells], " ")), " "))
		}
	}
	return rows[2:]
}

func TestTheManualListsTheRequestsThatAreServed(t *testing.T) {
	var want []string
	served := servedAPIs()
	for _, key := range slices.Sorted(maps.Keys(served)) {
		a := served[key]
		row := fmt.Sprintf("%s %d %d", kmsg.NameForKey(key), key, a.minVersion)
		if a.maxVersion > a.minVersion {
			row += fmt.Sprintf("-%d", a.maxVersion)
		}
		want = append(want, row)
	}
	check.Same(t, "requests", tableRows(manualSection(t, "Requests"), 3), want)
}

func TestTheManualSaysWhichConfigsHaveAnEffect(t *testing.T) {
	var effective, idle []string
	for c := range topic.Configs() {
		if c.Effect == "" {
			idle = append(idle, "`"+c.Name+"`")
		} else {
			effective = append(effective, strings.TrimSpace(c.Name+" "+c.Default))
		}
	}
	check.Same(t, "configs with an effect", tableRows(strings.ReplaceAll(manualSection(t, "Topic configs"), "`", ""), 2), effective)
	check.Same(t, "configs with none", regexp.MustCompile("`[^`]+`").FindAllString(manualSection(t, "Configs with no effect"), -1), idle)
}
