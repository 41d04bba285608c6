package expand

import (
	"strings"
	"testing"
)

func TestNumbers(t *testing.T) {
	const (
		roundedByDouble = "36028797018963969" // 2^55 + 1
		exactInDouble   = "36028797018963968"
	)
	nines := strings.Repeat("9", 38)
	runExamples(t, []example{
		{"BIGINT reaches both its ends", each("0", "-9223372036854775808", "9223372036854775807"), "v BIGINT",
			[]row{{"v": "0"}, {"v": "-9223372036854775808"}, {"v": "9223372036854775807"}}},
		{"one past either end widens to DECIMAL", each("3", "9223372036854775808", "-9223372036854775809"), "v DECIMAL(38,0)",
			[]row{{"v": "3"}, {"v": "9223372036854775808"}, {"v": "-9223372036854775809"}}},
		{"DECIMAL takes 38 digits and no more", each(nines, "-"+nines, nines+"9"), "v DECIMAL(38,0)",
			[]row{{"v": nines}, {"v": "-" + nines}, misfit("v", nines+"9")}},
		{"DECIMAL takes no fraction", each("20000000000000000000", "0.5"), "v DECIMAL(38,0)",
			[]row{{"v": "20000000000000000000"}, misfit("v", "0.5")}},
		{"a fraction widens exact values to DOUBLE", each("-4", exactInDouble, "0.125"), "v DOUBLE",
			[]row{{"v": "-4"}, {"v": "3.602879701896397e+16"}, {"v": "0.125"}}},
		{"a value that a double would round stops that", each(roundedByDouble, "0.1250"), "v BIGINT",
			[]row{{"v": roundedByDouble}, misfit("v", "0.1250")}},
		{"a point or an exponent makes a DOUBLE", each("2.0", "3E2", "25e-1", "7"), "v DOUBLE",
			[]row{{"v": "2"}, {"v": "300"}, {"v": "2.5"}, {"v": "7"}}},
		{"DOUBLE refuses a whole number that it would round", each("0.5", roundedByDouble, "1180591620717411303424", "1180591620717411303425"), "v DOUBLE",
			[]row{{"v": "0.5"}, misfit("v", roundedByDouble), {"v": "1.1805916207174113e+21"}, misfit("v", "1180591620717411303425")}},
		{"a number beyond every type is kept as spelled", each("1e400", nines+"9"), "v DOUBLE",
			[]row{misfit("v", "1e400"), misfit("v", nines+"9")}},
		{"a string is not a number", each("1", `"2"`, "true", "[3]"), "v BIGINT",
			[]row{{"v": "1"}, misfit("v", `"2"`), misfit("v", "true"), misfit("v", "[3]")}},
	})
}

func TestStringsAndBooleans(t *testing.T) {
	runExamples(t, []example{
		{"BOOLEAN takes nothing else", each("false", "true", "1", `"true"`), "v BOOLEAN",
			[]row{{"v": "false"}, {"v": "true"}, misfit("v", "1"), misfit("v", `"true"`)}},
		{"VARCHAR keeps what it is given as spelled", each(`"007"`, "1E+02", "-0.10", "false", `"2031-05-06T07:08:09+02:00"`, `""`, `["a"]`), "v VARCHAR",
			[]row{{"v": "007"}, {"v": "1E+02"}, {"v": "-0.10"}, {"v": "false"}, {"v": "2031-05-06T07:08:09+02:00"}, {"v": ""}, misfit("v", `["a"]`)}},
		{"escapes are read", each(`"\"\\\/\b\f\n\r\t\u00e9\u0000\uD83E\uDD86"`), "v VARCHAR",
			[]row{{"v": "\"\\/\b\f\n\r\té\x00🦆"}}},
		{"half a surrogate pair is replaced", each(`"\udd86\ud83e"`, `"\ud83e\u0041"`), "v VARCHAR",
			[]row{{"v": "\uFFFD\uFFFD"}, {"v": "\uFFFDA"}}},
		{"and so it is in _extra", each("1", `"\u0041\ud83e"`), "v BIGINT",
			[]row{{"v": "1"}, misfit("v", `"\u0041\ufffd"`)}},
	})
}

func TestTimes(t *testing.T) {
	noon := row{"v": "2031-05-06T12:00:00Z"}
	runExamples(t, []example{
		{"each is parsed alone", each(`"2031-05-06T12:00:00Z"`, `"2031-05-06t06:30:00-05:30"`, `"2031-05-06 12:00:00z"`, `"2031-05-06T12:00:00"`), "v TIMESTAMPTZ",
			[]row{noon, noon, noon, noon}},
		{"digits past the microsecond are dropped", each(`"1969-12-31T23:59:59.123456789Z"`), "v TIMESTAMPTZ",
			[]row{{"v": "1969-12-31T23:59:59.123456Z"}}},
		{"leap days and seconds", each(`"2016-12-31T23:59:60Z"`, `"2032-02-29T00:00:00Z"`, `"2031-02-29T00:00:00Z"`), "v TIMESTAMPTZ",
			[]row{{"v": "2017-01-01T00:00:00Z"}, {"v": "2032-02-29T00:00:00Z"}, misfit("v", `"2031-02-29T00:00:00Z"`)}},
		{"other spellings do not fit", each(`"2031-05-06T12:00:00Z"`, `"2031-05-06"`, "1935835200", `"2031-05-06T24:00:00Z"`, `"2031-05-06T12:00:00.Z"`), "v TIMESTAMPTZ",
			[]row{noon, misfit("v", `"2031-05-06"`), misfit("v", "1935835200"), misfit("v", `"2031-05-06T24:00:00Z"`), misfit("v", `"2031-05-06T12:00:00.Z"`)}},
		{"a first time with no zone is text", each(`"2031-05-06T12:00:00"`), "v VARCHAR",
			[]row{{"v": "2031-05-06T12:00:00"}}},
	})
}

func TestArrays(t *testing.T) {
	runExamples(t, []example{
		{"null elements and empty lists stay", each("[ null , 4 ]", "[]", "null", "[null]"), "v BIGINT[]",
			[]row{{"v": "[null,4]"}, {"v": "[]"}, {}, {"v": "[null]"}}},
		{"a list widens to DOUBLE", each("[1]", "[2,0.5]"), "v DOUBLE[]", []row{{"v": "[1]"}, {"v": "[2,0.5]"}}},
		{"a list widens to DECIMAL", each("[1]", "[9223372036854775808]"), "v DECIMAL(38,0)[]",
			[]row{{"v": `["1"]`}, {"v": `["9223372036854775808"]`}}},
		{"a list that does not fit leaves nothing behind", each("[true]", "[false,null,2]", "false", "[true,false]"), "v BOOLEAN[]",
			[]row{{"v": "[true]"}, misfit("v", "[false,null,2]"), misfit("v", "false"), {"v": "[true,false]"}}},
		{"a list of strings keeps spellings", each(`["a"]`, "[1.0,true]", `["b",[]]`), "v VARCHAR[]",
			[]row{{"v": `["a"]`}, {"v": `["1.0","true"]`}, misfit("v", `["b",[]]`)}},
		{"a list of times", each(`["2031-05-06T13:00:00+01:00"]`), "v TIMESTAMPTZ[]", []row{{"v": `["2031-05-06T12:00:00Z"]`}}},
		{"objects in an array are JSON", each(`[{"a": 1.0}]`, "5", `"x"`), "v JSON", []row{{"v": `[{"a": 1.0}]`}, {"v": "5"}, {"v": `"x"`}}},
		{"so are arrays in an array", each("[[1]]"), "v JSON", []row{{"v": "[[1]]"}}},
		{"so are mixed elements", each(`[1,"a"]`), "v JSON", []row{{"v": `[1,"a"]`}}},
	})
}

func TestValuesWithNoType(t *testing.T) {
	runExamples(t, []example{
		{"they make no column", each("null", "{}", "[ ]", `{"a":{"b":null}}`), "", []row{{}, {}, {}, {}}},
		{"they are no misfits", each("null", "{}", "[]", "1"), "v BIGINT", []row{{}, {}, {}, {"v": "1"}}},
	})
}
