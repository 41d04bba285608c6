package query

import (
	"cmp"
	"slices"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/table/raw"
)

// pruner finds which records a WHERE clause could accept. DuckDB still applies
// the clause, so the answer may be too wide, and is whenever there is doubt.
type pruner struct {
	tableName string // folded, as the clause would qualify a column
	constants constants
}

// prune returns windows that hold every record that a mention of a topic needs.
func prune(session *duck.Session, stmt *statement, ref reference) []window {
	p, ok := newPruner(session, stmt, ref)
	if !ok {
		return []window{everything}
	}
	return p.accepted(ref.owner.child("where_clause"))
}

// newPruner reports whether the WHERE clause of a mention's SELECT can limit what it reads.
func newPruner(session *duck.Session, stmt *statement, ref reference) (pruner, bool) {
	// Renamed columns may swap meanings, and a sample is drawn before the clause applies.
	if len(ref.table.list("column_name_alias")) > 0 || ref.table["sample"] != nil || ref.owner["sample"] != nil {
		return pruner{}, false
	}
	return pruner{
		tableName: fold(cmp.Or(ref.table.text("alias"), ref.table.text("table_name"))),
		constants: constants{session: session, clockWords: clockWordsAreSafe(stmt, ref)},
	}, true
}

// mirrored gives each comparison that bounds a column with its sides swapped.
var mirrored = map[string]string{
	"COMPARE_EQUAL":                "COMPARE_EQUAL",
	"COMPARE_LESSTHAN":             "COMPARE_GREATERTHAN",
	"COMPARE_GREATERTHAN":          "COMPARE_LESSTHAN",
	"COMPARE_LESSTHANOREQUALTO":    "COMPARE_GREATERTHANOREQUALTO",
	"COMPARE_GREATERTHANOREQUALTO": "COMPARE_LESSTHANOREQUALTO",
}

func (p *pruner) accepted(condition node) []window {
	var windows []window
	switch kind, children := condition.kind(), condition.list("children"); kind {
	case "CONJUNCTION_AND":
		windows = []window{everything}
		for _, child := range children {
			windows = both(windows, p.accepted(asNode(child)))
		}
	case "CONJUNCTION_OR":
		for _, child := range children {
			windows = either(windows, p.accepted(asNode(child)))
		}
	case "COMPARE_IN":
		windows = p.compare(asNode(children[0]), "COMPARE_EQUAL", children[1:]...)
	case "COMPARE_BETWEEN":
		windows = p.between(condition)
	default:
		windows = both(
			p.compare(condition.child("left"), kind, condition["right"]),
			p.compare(condition.child("right"), mirrored[kind], condition["left"]))
	}
	return windows
}

// compare returns the windows in which column compares so with any of operands.
func (p *pruner) compare(column node, comparison string, operands ...any) []window {
	index, values := p.operands(column, operands)
	if values == nil || mirrored[comparison] == "" {
		return []window{everything}
	}
	var windows []window
	for _, value := range values {
		w := everything
		switch comparison {
		case "COMPARE_EQUAL":
			w[index] = value
		case "COMPARE_LESSTHAN":
			w[index].high = value.high - 1
		case "COMPARE_LESSTHANOREQUALTO":
			w[index].high = value.high
		case "COMPARE_GREATERTHAN":
			w[index].low = value.low + 1
		case "COMPARE_GREATERTHANOREQUALTO":
			w[index].low = value.low
		}
		windows = either(windows, []window{w})
	}
	return windows
}

func (p *pruner) between(condition node) []window {
	w := everything
	if index, ends := p.operands(condition.child("input"), []any{condition["lower"], condition["upper"]}); ends != nil {
		w[index] = span{ends[0].low, ends[1].high}
	}
	return []window{w}
}

// operands returns which of the bounding columns column is, and the values of
// the expressions that it is compared with. It returns no values unless it
// knows them all, because one operand can change the type that all are compared in.
func (p *pruner) operands(column node, expressions []any) (int, []span) {
	name, _ := p.columnName(column)
	index := slices.Index(boundingColumns, name)
	if index < 0 {
		return 0, nil
	}
	values := make([]span, len(expressions))
	for i, expression := range expressions {
		var ok bool
		if values[i], ok = p.constants.value(asNode(expression), index == raw.Timestamp); !ok {
			return 0, nil
		}
	}
	return index, values
}

// columnName returns the folded name that expression would have as a column of the table.
func (p *pruner) columnName(expression node) (string, bool) {
	names := columnNames(expression)
	if len(names) == 2 && names[0] == p.tableName {
		names = names[1:]
	}
	if len(names) != 1 {
		return "", false
	}
	return names[0], true
}

// boundingColumns names the dimensions of a window.
var boundingColumns = []string{raw.Partition: "_partition", raw.Offset: "_offset", raw.Timestamp: "_timestamp"}

// columnNames returns the folded parts of a column's name, or none if expression is not one.
func columnNames(expression node) []string {
	var names []string
	for _, part := range expression.list("column_names") {
		name, _ := part.(string)
		names = append(names, fold(name))
	}
	return names
}
