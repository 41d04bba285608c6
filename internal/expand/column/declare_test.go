package column

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestParseColumns(t *testing.T) {
	for text, want := range map[string]string{
		"a bigint not null":                                `a BIGINT $.a true`,
		`"a ""b""" double precision,`:                      `a "b" DOUBLE $."a \"b\"" false`,
		`b varchar(20) PATH "$.x.y"`:                       `b VARCHAR $.x.y false`,
		`b numeric(5) path '$["x y"].it''s[2].z' NOT NULL`: `b DECIMAL(5,0) $."x y"."it's"[2].z true`,
		"path TIMESTAMP WITH TIME ZONE UNIT 'ms' EXTRA":    `path TIMESTAMPTZ  false`,
		"e FLOAT[3][]":                                     `e FLOAT[3][] $.e false`,
		"s STRUCT<l: LIST(INT), m MAP(INT, UUID[])>":       `s STRUCT("l" INTEGER[], "m" MAP(INTEGER, UUID[])) $.s false`,
	} {
		c := check.Must(ParseColumns(text))[0]
		check.Equal(t, text, fmt.Sprintf("%s %s %s %t", c.Name, c.Type, c.JSONPath(), c.Required), want)
		check.Equal(t, "the type, spelled and read", check.Must(ParseType(c.Type.String())).Equal(c.Type), true)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "expected a column's name at the end",
		"a, b INT":                           `column a: expected a type at ", b INT"`,
		"a INT b INT":                        `column a: expected a comma, NOT NULL, PATH or EXTRA at "b INT"`,
		"a BIGNT":                            "column a: there is no type BIGNT; the types are BOOLEAN",
		"a INT, A INT":                       "column A is declared twice",
		"_key INT":                           "add PATH '$._key'",
		"user.id INT":                        "a nested field needs a name and a path",
		"a DECIMAL":                          "as in DECIMAL(12,2)",
		"a DECIMAL(39,0)":                    "the precision, from 1 to 38",
		"a DECIMAL(3,4)":                     "the scale, from 0 to 3",
		"a INT[3]":                           "only FLOAT arrays have a fixed size",
		"a FLOAT[0]":                         "the array's size, from 1 to",
		"a STRUCT(b STRUCT(c))":              "column a: field b: field c: expected a type",
		"a STRUCT(b INT":                     `expected ")" at the end`,
		"a MAP(DOUBLE, INT)":                 "a map's keys must be",
		"a INT UNIT ms":                      "only dates and times have a UNIT",
		"a INT PATH '$.a":                    "expected a quoted path",
		"a INT PATH 'a.b'":                   "it must start with $",
		"a INT PATH '$.a[*]'":                "or [index] at [*]",
		"a INT NOT NULL EXTRA":               "an EXTRA column cannot be NOT NULL",
		"a INT" + strings.Repeat("[]", 99):   "nested more than 24 levels",
		"a " + strings.Repeat("LIST(", 9999): "nested more than 24 levels",
	} {
		if _, err := ParseColumns(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}
