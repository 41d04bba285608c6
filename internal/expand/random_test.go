package expand

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// generator makes messages from few keys, so that types and names collide.
type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) space() string { return g.pick("", "", "", "", " ", "\r\n\t") }

func (g generator) several(most int, item func() string) string {
	items := make([]string, g.IntN(most+1))
	for i := range items {
		items[i] = g.space() + item() + g.space()
	}
	return strings.Join(items, ",")
}

func (g generator) number() string {
	switch g.IntN(8) {
	case 0:
		return fmt.Sprint(int64(g.Uint64()) >> g.IntN(20))
	case 1:
		return fmt.Sprintf("%d.%0*d", g.IntN(2000)-1000, g.IntN(14), g.Int64N(1e12))
	case 2:
		return g.pick("-0", "-0.0", "1e3", "2.5E-7", "1e999", "18446744073709551616", "-18446744073709551617", "1"+strings.Repeat("0", 40))
	}
	return fmt.Sprint(g.IntN(200) - 100)
}

func (g generator) text() string {
	if g.IntN(2) == 0 {
		return fmt.Sprintf(`"%04d-%02d-%02dT%02d:%02d:07%s%s"`, 1900+g.IntN(200), 1+g.IntN(12), 1+g.IntN(31), g.IntN(24), g.IntN(60),
			g.pick("", ".5", ".123456789"), g.pick("Z", "Z", "-03:30", "+14:00", ""))
	}
	piece := func() string {
		return g.pick("", "plain words", "é🦆", `\n\"\\`, `\ud83e\udd86`, `\ud83e`, `\u001F`)
	}
	return `"` + piece() + piece() + piece() + `"`
}

func (g generator) value(depth int) string {
	switch n := g.IntN(12); {
	case n < 4:
		return g.number()
	case n < 6:
		return g.text()
	case n < 8 || depth == 0:
		return g.pick("true", "false", "null")
	case n == 8:
		return "[" + g.several(3, g.number) + "]"
	case n == 9:
		return "[" + g.several(2, func() string { return g.value(depth - 1) }) + "]"
	}
	return g.object(depth - 1)
}

func (g generator) object(depth int) string {
	return "{" + g.several(5, func() string {
		return `"` + g.pick("a", "A", `\u0061`, "b", "a__b", "", "_error", `q\"`) + `"` + g.space() + ":" + g.space() + g.value(depth)
	}) + "}"
}

// message is damaged one time in four.
func (g generator) message() string {
	m := g.object(3)
	if g.IntN(4) > 0 {
		return m
	}
	at := g.IntN(len(m))
	return m[:at] + g.pick("", "", `"`, `\`, ",", ":", "}", "]", "[", "0", "-", ".", "e", "\x00", "\xc3") + m[at+g.IntN(2):]
}

func forSeeds(t *testing.T, seeds uint64, test func(t *testing.T, g generator, messages []string)) {
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			messages := make([]string, 25)
			for i := range messages {
				messages[i] = g.message()
			}
			test(t, g, messages)
		})
	}
}

func TestRowsAgreeWithEncodingJSON(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, _ generator, messages []string) { compareWithReference(t, messages) })
}

func FuzzRowsAgreeWithEncodingJSON(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(1, 1))}
	for range 20 {
		f.Add(g.message(), g.message())
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		// Shorter messages cannot reach a limit, of which the reference knows nothing.
		if both := first + second; len(both) > 600 || strings.Count(both, "[")+strings.Count(both, "{") > maxDepth || strings.Contains(both, tombstone) {
			t.Skip()
		}
		compareWithReference(t, []string{first, second})
	})
}

// A row that a query took from the log must not change when it is written out.
func TestASettledMessageKeepsItsVerdicts(t *testing.T) {
	forSeeds(t, 200, func(t *testing.T, _ generator, messages []string) {
		var schema column.Schema
		var shown []row
		for _, m := range messages {
			next := infer(schema, m)
			for _, err := range (Format{}).Batches(t.Context(), schema, schema.Columns(), stream([]string{m})) {
				check.Equal(t, "unsettled for "+m, err != nil, next.Version != schema.Version)
			}
			for i, c := range schema.Fields {
				check.Equal(t, "name", next.Fields[i].Name, c.Name)
				check.Same(t, "path", next.Fields[i].Path, c.Path)
			}
			schema = next
			shown = append(shown, rowsOf(t, schema, m)...)
		}
		for i, r := range rowsOf(t, schema, messages...) {
			check.Equal(t, "_extra of "+messages[i], r["_extra"], shown[i]["_extra"])
			check.Equal(t, "_error of "+messages[i], r["_error"], shown[i]["_error"])
		}
	})
}

func TestSomeColumnsReadAsAllDo(t *testing.T) { forSeeds(t, 200, compareSomeColumnsWithAll) }

func compareSomeColumnsWithAll(t *testing.T, g generator, messages []string) {
	schema := infer(column.Schema{}, messages...)
	some := slices.DeleteFunc(fromMessage(schema), func(column.Column) bool { return g.IntN(3) > 0 })
	slices.Reverse(some)
	all := rowsOf(t, schema, messages...)
	for i, r := range project(t, schema, some, messages) {
		for _, c := range some {
			check.Equal(t, c.Name+" of "+messages[i], r[c.Name], all[i][c.Name])
		}
	}
}
