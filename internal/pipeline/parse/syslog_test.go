package parse

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

func parsed(p Parser, data string) string {
	var b record.Batch
	r := b.Append()
	r.Parsed = true
	if err := p(&b, r, []byte(data)); err != nil {
		return err.Error()
	}
	return string(b.Encoded(r))
}

func newYearsSyslog() Parser {
	return NewSyslog(time.FixedZone("", 3600), func() time.Time { return time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC) })
}

func TestSyslog(t *testing.T) {
	for line, want := range map[string]string{
		`<165>1 2026-01-01T22:14:15.003-07:00 web app 8 ID4 [a@1 x="q\"\]\n" y=""][b] ` + "\ufeffhello\n": `{"facility":20,"severity":5,` +
			`"time":"2026-01-02T05:14:15.003Z","host":"web","app":"app","pid":"8","message_id":"ID4","data":{"a@1":{"x":"q\"]\\n","y":""},"b":{}},"message":"hello"}`,
		"<0>1 - - - - - -":                         `{"facility":0,"severity":0,"message":""}`,
		"<34>Dec 31 23:00:00 db su[7]: it: failed": `{"facility":4,"severity":2,"time":"2025-12-31T22:00:00Z","host":"db","app":"su","pid":"7","message":"it: failed"}`,
		"<13>Jan 1 01:00:00 cron: ran":             `{"facility":1,"severity":5,"time":"2026-01-01T00:00:00Z","app":"cron","message":"ran"}`,
		"Feb 29 01:00:00 db last message repeated": `{"time":"2024-02-29T00:00:00Z","host":"db","message":"last message repeated"}`,
		"2026-01-01T00:00:00+01:00 db kernel: up":  `{"time":"2025-12-31T23:00:00Z","host":"db","app":"kernel","message":"up"}`,
		"<13>just words":                           `{"facility":1,"severity":5,"message":"just words"}`,
		"just words":                               "not syslog: it begins with neither",
		"<192>x":                                   "not syslog: the priority",
		"<13>1 - web":                              "the syslog header ends at its host",
		"<13>1 noon - - - - -":                     "the syslog time is not",
		`<13>1 - - - - - [a x="`:                   "the syslog structured data",
		"<13>caf\xe9":                              "the text is not UTF-8",
	} {
		if got := parsed(newYearsSyslog(), line); !strings.HasPrefix(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAnyInputGivesJSONOrAnError(t *testing.T) {
	parts := []string{"<13>", "1 ", "- - - - - ", "[a", ` b="`, `"`, `\`, "]", "{", "}", `"k":`, "1", ",", " ", "Jan  1 00:00:00", ":", "\n", "é", "null"}
	parsers := []Parser{newYearsSyslog(), NewJSON(), NewCSV([]string{"a", "b"}, ',')}
	rapid.Check(t, func(t *rapid.T) {
		for _, pieces := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 10), 50, 50).Draw(t, "inputs") {
			for _, p := range parsers {
				if got := parsed(p, strings.Join(pieces, "")); got[0] == '{' && !json.Valid([]byte(got)) {
					t.Fatalf("%q gave %s", pieces, got)
				}
			}
		}
	})
}
