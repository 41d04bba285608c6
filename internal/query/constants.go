package query

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/penstock-io/penstock/internal/duck"
)

// constants evaluates the expressions that a bounding column is compared with.
// DuckDB does it, in the query's own transaction, so now() is the query's.
type constants struct {
	session    *duck.Session
	clockWords bool // whether they are sure to mean the clock
}

// steadyFunctions give the same value throughout a query. An INTERVAL literal parses as some of them.
var steadyFunctions = []string{
	"+", "-", "*", "//", "date_trunc", "epoch_ms", "now", "today", "trunc", "to_timestamp",
	"to_years", "to_months", "to_weeks", "to_days", "to_hours", "to_minutes", "to_seconds", "to_milliseconds",
}

// clockWords parse as column names, and mean the clock unless something has that name.
var clockWords = []string{"current_date", "current_timestamp"}

// The types that DuckDB compares with a bounding column without rounding the column.
var (
	integerTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
	timeTypes    = []string{"TIMESTAMP WITH TIME ZONE", "TIMESTAMP", "DATE", "VARCHAR"}
)

var decimalArguments = regexp.MustCompile(`\(\d+,\d+\)$`)

// clockWordsAreSafe holds for the outermost SELECT, if it uses none as an alias.
// In a subquery they could be an outer table's columns.
func clockWordsAreSafe(stmt *statement, ref reference) bool {
	outer := stmt.root.child("from_table")
	return outer.kind() == "BASE_TABLE" && outer["query_location"] == ref.table["query_location"] &&
		!slices.Contains(clockWords, fold(ref.table.text("alias"))) &&
		!slices.ContainsFunc(stmt.root.list("select_list"), func(item any) bool {
			return slices.Contains(clockWords, fold(asNode(item).text("alias")))
		})
}

// value returns the whole numbers between which expression lies: itself for an
// integer, and milliseconds for a time.
func (c constants) value(expression node, isTime bool) (span, bool) {
	if !c.steady(expression) {
		return span{}, false
	}
	if isTime {
		millis, ok := c.evaluate(expression, "epoch_ms(v::TIMESTAMPTZ)", timeTypes)
		return span{millis - 1, millis + 1}, ok
	}
	literal := expression.child("value")
	if number, ok := literal["value"].(json.Number); ok && slices.Contains(integerTypes, literal.child("type").text("id")) {
		v, ok := parseBound(number.String())
		return span{v, v}, ok
	}
	v, ok := c.evaluate(expression, "v", integerTypes)
	return span{v, v}, ok
}

func (c constants) steady(expression node) bool {
	switch expression.text("class") {
	case "CONSTANT":
		return true
	case "CAST":
		return c.steady(expression.child("child"))
	case "COLUMN_REF":
		names := columnNames(expression)
		return c.clockWords && len(names) == 1 && slices.Contains(clockWords, names[0])
	case "FUNCTION":
		// A qualified call such as x.trunc() may be a method of a column, and an
		// ORDER BY or a FILTER could hide any expression.
		return slices.Contains(steadyFunctions, fold(expression.text("function_name"))) &&
			expression.text("schema") == "" && expression["filter"] == nil && len(expression.child("order_bys").list("orders")) == 0 &&
			!slices.ContainsFunc(expression.list("children"), func(child any) bool { return !c.steady(asNode(child)) })
	default:
		return false
	}
}

// evaluate returns conversion, in which v stands for expression, if expression
// has one of types. A failure is left for the query itself to report; TRY keeps
// it from aborting the transaction.
func (c constants) evaluate(expression node, conversion string, types []string) (int64, bool) {
	return parseBound(c.text(expression, conversion, types))
}

// text is evaluate for any result. It is empty for a failure.
func (c constants) text(expression node, conversion string, types []string) string {
	attempt := node{"class": "OPERATOR", "type": "OPERATOR_TRY", "children": []node{expression}}
	sql, err := unparse(c.session, node{
		"type": "SELECT_NODE", "select_list": []node{attempt}, "from_table": node{"type": "EMPTY"},
		"cte_map": node{}, "aggregate_handling": "STANDARD_HANDLING",
	})
	if err != nil {
		return ""
	}
	values, err := c.session.Values("SELECT typeof(v), TRY(" + conversion + ") FROM (" + sql + ") AS t(v)")
	if err != nil {
		return ""
	}
	if name := decimalArguments.ReplaceAllString(values[0], ""); !slices.Contains(types, name) {
		return ""
	}
	return values[1]
}

// parseBound refuses numbers so large that adding to them could overflow.
func parseBound(text string) (int64, bool) {
	v, err := strconv.ParseInt(text, 10, 64)
	return v, err == nil && math.MinInt64/2 < v && v < math.MaxInt64/2
}
