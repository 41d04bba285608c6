package pipeline

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestEachMistakeIsNamedByLineAndKey(t *testing.T) {
	t.Chdir(t.TempDir())
	const start = "source: {udp: '127.0.0.1:0'}\noutput: {topic: out}\nstages:\n"
	for text, want := range map[string][]string{
		"":                               {"p.yaml is empty"},
		"just words":                     {"p.yaml:1: expected keys with values"},
		"a: 1\n---\nb: 2":                {"p.yaml:2: a second document"},
		"a: 1\nb: \"\\d\"":               {"p.yaml:2: not valid YAML: found unknown escape character; put a pattern in single quotes"},
		"sorce: {udp: ':1'}":             {"p.yaml:1: source: give one of file,", "p.yaml:1: output.topic: missing", "p.yaml:1: sorce: unknown key; expected one of name, source,"},
		start + "queue: 1":               {"p.yaml:4: queue: expected a size"},
		start + "stages: []":             {"p.yaml:4: stages: it is already set on line 3"},
		start + "- packet":               {`p.yaml:4: stages[1]: "packet" is not a stage; expected one of compress,`},
		start + "- filter: a >":          {"p.yaml:4: stages[1].filter: unexpected token EOF, at character 3"},
		start + "- filter: !a b":         {"p.yaml:4: stages[1].filter: YAML takes !a for a tag"},
		start + "- key: lenn(a)":         {"p.yaml:4: stages[1].key: there is no function lenn"},
		start + "- parse: xml":           {`p.yaml:4: stages[1].parse: "xml" is not one of json,`},
		start + "- parse: csv":           {"p.yaml:4: stages[1].parse.columns: missing"},
		start + "- entropy:\n    field:": {"p.yaml:5: stages[1].entropy.field: it has no value"},
		start + "- decrypt":              {"p.yaml:4: stages[1]: there is nothing to decrypt with"},
		start + "- opencl: {}":           {"p.yaml:4: stages[1].opencl.source: give either source"},

		start + "- compress:\n  codec: lz4":                              {"p.yaml:5: stages[1].codec: an item is one stage: indent this under compress"},
		start + "- compress:\n    levle: best":                           {"p.yaml:5: stages[1].compress.levle: unknown key; expected one of codec, level,"},
		start + "- encrypt: a\nkeys: {a: a.key}":                         {"p.yaml:5: keys.a: open a.key: no such file or directory; make a key"},
		start + "- encrypt: {key: a}":                                    {`p.yaml:4: stages[1].encrypt.key: there is no "a" under keys`},
		start + "- signal: {samples: int16, model: m}":                   {`p.yaml:4: stages[1].signal.samples: "int16" is not a type of number`, "p.yaml:4: stages[1].signal.model: open m"},
		start + "- triage: {plain: a, recovered: b c, opaque: p.dead}":   {"p.yaml:2: output.dead_letter: p.dead also takes", `p.yaml:4: stages[1].triage.recovered: "b c" cannot name a topic`},
		start + "- parse:\n    format: binary\n    layout:\n      a: u8": {`p.yaml:7: stages[1].parse.layout.a: "u8" is not a type`},
		start + "- route:\n    rules:\n    - {pattern: a, topic: a}\n    - pattern: '(b'": {
			"p.yaml:7: stages[1].route.rules[2].topic: missing", "p.yaml:7: stages[1].route.rules[2].pattern: not a valid pattern"},

		"output: {topic: a}\nsource:\n  topic: a":                   {"p.yaml:3: source.topic: the pipeline also writes this topic"},
		"output: {topic: a}\nsource:\n  file: '*.log'":              {"p.yaml:3: source.file: *.log: no such file"},
		"output: {topic: a}\nsource:\n  udp: 514\n  tcp: ':514'":    {"p.yaml:3: source.udp: expected HOST:PORT", "p.yaml:4: source.tcp: a pipeline has one source"},
		"output: {topic: a}\nsource:\n  interface: lo\n  filter: x": {`p.yaml:4: source.filter: "x" is not understood`},
	} {
		check.OK(t, os.WriteFile("p.yaml", []byte(text), 0o600))
		_, err := Load("p.yaml", Input{})
		if err == nil {
			t.Errorf("no mistake in:\n%s", text)
		} else if !slices.EqualFunc(strings.Split(err.Error(), "\n"), want, strings.HasPrefix) {
			t.Errorf("%s\n got %v\nwant %q", text, err, want)
		}
	}
}
