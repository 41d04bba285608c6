package spec

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/penstock-io/penstock/internal/render"
)

// Value is what a key holds. Its readers return their fallback when it is absent or wrong.
type Value struct {
	file *File
	node *yaml.Node
	line int
	key  string // as in stages[2].route.default
}

// Present reports whether there is a value.
func (v Value) Present() bool { return !isNull(v.node) }

// Single reports whether the value is one word, number or text.
func (v Value) Single() bool { return v.Present() && v.node.Kind == yaml.ScalarNode }

// Failf reports a mistake in the value.
func (v Value) Failf(format string, args ...any) {
	v.file.report(problem{v.line, v.key, fmt.Sprintf(format, args...)})
}

// Check reports err, if there is one, as a mistake in the value. It returns whether all is well.
func (v Value) Check(err error) bool {
	if err != nil {
		v.Failf("%v", err)
	}
	return err == nil
}

// Under returns a section in which the value has the given key: the long form of a setting that has a short one.
func (v Value) Under(name string) *Section {
	s := Value{file: v.file, line: v.line, key: v.key}.Section()
	s.names, s.values[name] = []string{name}, v
	return s
}

// Absent returns a value in the same place that is not there.
func (v Value) Absent() Value {
	v.node = nil
	return v
}

// Text returns the value as it is written.
func (v Value) Text(fallback string) string {
	if !v.Present() {
		if v.node != nil {
			v.Failf("it has no value; give one, or take the key out")
		}
		return fallback
	}
	if !v.Single() {
		v.Failf("expected a single value; quote one that begins with [ or { or holds a colon")
		return fallback
	}
	if !strings.HasPrefix(v.node.Tag, "!!") {
		v.Failf("YAML takes %s for a tag; quote the value", v.node.Tag)
	}
	return v.node.Value
}

// List returns the items of a list. Anything else is a list of one.
func (v Value) List() []Value {
	if !v.Present() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = Value{file: v.file, node: resolve(n), line: n.Line, key: fmt.Sprintf("%s[%d]", v.key, i+1)}
	}
	return items
}

// Texts returns a list of texts.
func (v Value) Texts() (texts []string) {
	for _, item := range v.List() {
		texts = append(texts, item.Text(""))
	}
	return texts
}

// Choice returns one of some words. The first is the fallback.
func (v Value) Choice(words ...string) string {
	word := v.Text(words[0])
	if !slices.Contains(words, strings.ToLower(word)) {
		v.Failf("%q is not one of %s", word, strings.Join(words, ", "))
		return words[0]
	}
	return strings.ToLower(word)
}

// Bool returns true or false, which is the fallback.
func (v Value) Bool() bool {
	return slices.Contains([]string{"true", "yes"}, v.Choice("false", "true", "no", "yes"))
}

// Int returns a whole number within bounds.
func (v Value) Int(fallback, least, most int) int {
	return bounded(v, fallback, least, most, strconv.Atoi, fmt.Sprintf("a whole number from %d to %d", least, most))
}

// Float returns a number within bounds.
func (v Value) Float(fallback, least, most float64) float64 {
	parse := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	return bounded(v, fallback, least, most, parse, fmt.Sprintf("a number from %g to %g", least, most))
}

// Duration returns a length of time within bounds.
func (v Value) Duration(fallback, least, most time.Duration) time.Duration {
	return bounded(v, fallback, least, most, time.ParseDuration, fmt.Sprintf("a time such as 50ms, from %v to %v", least, most))
}

// Size returns a number of bytes within bounds. KB, MB and GB are powers of 1,024.
func (v Value) Size(fallback, least, most int) int {
	expected := fmt.Sprintf("a size such as 4096 or 2MB, from %s to %s", render.Bytes(int64(least)), render.Bytes(int64(most)))
	return bounded(v, fallback, least, most, parseSize, expected)
}

func bounded[T cmp.Ordered](v Value, fallback, least, most T, parse func(string) (T, error), expected string) T {
	if !v.Present() {
		return fallback
	}
	n, err := parse(v.Text(""))
	if err == nil && n >= least && n <= most {
		return n
	}
	v.Failf("expected %s, not %q", expected, v.node.Value)
	return fallback
}

var sizePattern = regexp.MustCompile(`^(\d{1,10}(?:\.\d+)?) ?(?:([KMG])I?)?B?$`)

func parseSize(text string) (int, error) {
	parts := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return 0, strconv.ErrSyntax
	}
	n, err := strconv.ParseFloat(parts[1], 64)
	return int(min(math.Ldexp(n, 10*slices.Index([]string{"", "K", "M", "G"}, parts[2])), 1<<62)), err
}

// Path returns a file's name. A relative one starts from the folder of the pipeline's file.
func (v Value) Path() string {
	path := v.Text("")
	if path == "" || path == "-" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(v.file.path), path)
}

// Address returns HOST:PORT.
func (v Value) Address() string {
	address := v.Text("")
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		v.Failf("expected HOST:PORT, as in 127.0.0.1:5140, not %q", address)
	}
	return address
}

var topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Topic returns a name that Kafka allows a topic.
func (v Value) Topic(fallback string) string {
	name := v.Text(fallback)
	if v.Present() && (!topicPattern.MatchString(name) || name == "." || name == "..") {
		v.Failf("%q cannot name a topic: use up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return name
}
