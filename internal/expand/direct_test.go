package expand

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// order is a message like the last, but for one value in forty, and damaged one time in ten.
func (g generator) order() string {
	field := func(key string, usual ...string) string {
		value := g.pick(usual...)
		if g.IntN(40) == 0 {
			value = g.pick("null", "{}", "[]", g.value(1), value+`,"`+key+`":`+g.pick(usual...))
		}
		return `"` + key + `"` + g.space() + ":" + g.space() + value
	}
	object := func(fields ...string) string {
		if g.IntN(5) == 0 {
			g.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
			fields = fields[1:]
		}
		return "{" + strings.Join(fields, g.space()+","+g.space()) + g.space() + "}"
	}
	m := object(
		field("id", "0", "-0", "-7", "120", "999999999999999", "-9007199254740991"),
		field("total", "0.5", "-0.0", "-12.25", "3", "-0", "1e3", "2.5E-7", "0.1234567890123", "0.12345678901234567"),
		field("a key of more than sixteen bytes", `""`, `"plain words"`, `"a\nb"`, `"é🦆"`, "12"),
		field("user", object(field("id", "1", "22"), field("ids", "[1,2]", "[]", "[null]"), field("place", object(field("lat", "1.5"), field("on", "true", "false"))))),
		field("at", `"2031-05-06T07:08:09Z"`, `"2031-05-06T23:59:60.5+01:00"`, `"2032-02-29T00:00:00Z"`),
	)
	if at := g.IntN(len(m)); g.IntN(10) == 0 {
		return m[:at] + g.pick("", `"`, `\`, ",", ":", "}", "0", "-", ".", "e", "\x00", "\xc3") + m[at+g.IntN(2):]
	}
	return m
}

func forOrders(t *testing.T, test func(t *testing.T, g generator, messages []string)) {
	for seed := range uint64(150) {
		g, messages := generator{rand.New(rand.NewPCG(seed, 1))}, make([]string, 40)
		for i := range messages {
			messages[i] = g.order()
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, g, messages) })
	}
}

func TestLikeMessagesAgreeWithEncodingJSON(t *testing.T) {
	forOrders(t, func(t *testing.T, _ generator, messages []string) { compareWithReference(t, messages) })
}

func TestLikeMessagesReadTheSameNestedOrInPart(t *testing.T) {
	forOrders(t, compareNestedWithFlattened)
	forOrders(t, compareSomeColumnsWithAll)
}

func TestOnlySurprisesNeedTheTape(t *testing.T) {
	const usual = `{"n":1,"d":1.5,"s":"x","o":{"l":[1],"t":"2031-05-06T07:08:09Z"}}`
	schema := infer(column.Schema{}, usual)
	for message, want := range map[string]bool{
		usual: true,
		` { "\u0073" : "\n", "o": {}, "d": -2, "n": null } `: true,
		`{"s":"x","s":"y"}`:         false,
		`{"s":"x","o":{"new":1}}`:   false,
		`{"o":{"l":[2]},"n":"one"}`: false,
		`{"d":1.5,"n":1.5}`:         false,
		`{"s":"x","n":01}`:          false,
		`{"s":"x","d":1.}`:          false,
		`{"s":"x"} {}`:              false,
	} {
		b := column.NewBuilder(schema.Columns())
		e := newExpander(Format{}, schema, b)
		e.choosePlan(nil)
		check.Equal(t, "filled directly: "+message, e.fillDirectly([]byte(message), 0), want)
		for _, c := range schema.Fields {
			check.Equal(t, c.Name+" is left with a value of "+message, !want && b.Vector(c.ID).Len() > 0, false)
		}
	}
}
