package query

import (
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table/filter"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// sifter finds which of a table's files a WHERE clause could accept a row of.
// As with a pruner, the answer is too wide whenever there is doubt.
type sifter struct {
	pruner
	columns []column.Column
}

func filterFiles(session *duck.Session, m mention, columns []column.Column) filter.Filter {
	p, ok := newPruner(session, m.stmt, m.reference)
	if !ok {
		return filter.Any
	}
	if slices.ContainsFunc(columns, func(c column.Column) bool { return slices.Contains(clockWords, fold(c.Name)) }) {
		p.constants.clockWords = false
	}
	return sifter{p, columns}.wanted(m.owner.child("where_clause"))
}

func (s sifter) wanted(condition node) filter.Filter {
	switch kind, children := condition.kind(), condition.list("children"); kind {
	case "CONJUNCTION_AND":
		return filter.And(s.each(children)...)
	case "CONJUNCTION_OR":
		return filter.Or(s.each(children)...)
	case "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL":
		c, found := s.column(asNode(children[0]))
		switch {
		case !found:
			return filter.Any
		case kind == "OPERATOR_IS_NULL":
			return filter.IsNull(c.Name)
		default:
			return filter.NotNull(c.Name)
		}
	case "COMPARE_IN":
		if name, values := s.values(asNode(children[0]), children[1:]...); values != nil {
			return filter.In(name, values...)
		}
	case "COMPARE_BETWEEN":
		if name, ends := s.values(condition.child("input"), condition["lower"], condition["upper"]); ends != nil {
			return filter.And(filter.Above(name, ends[0], true), filter.Below(name, ends[1], true))
		}
	default:
		if mirrored[kind] != "" {
			return filter.And(s.bound(condition.child("left"), kind, condition["right"]), s.bound(condition.child("right"), mirrored[kind], condition["left"]))
		}
	}
	return filter.Any
}

func (s sifter) each(conditions []any) []filter.Filter {
	filters := make([]filter.Filter, len(conditions))
	for i, condition := range conditions {
		filters[i] = s.wanted(asNode(condition))
	}
	return filters
}

func (s sifter) bound(expression node, comparison string, operand any) filter.Filter {
	name, values := s.values(expression, operand)
	switch orEqual := strings.HasSuffix(comparison, "OREQUALTO"); {
	case values == nil:
		return filter.Any
	case comparison == "COMPARE_EQUAL":
		return filter.In(name, values[0])
	case strings.HasPrefix(comparison, "COMPARE_LESSTHAN"):
		return filter.Below(name, values[0], orEqual)
	default:
		return filter.Above(name, values[0], orEqual)
	}
}

func (s sifter) column(expression node) (column.Column, bool) {
	name, isColumn := s.columnName(expression)
	if i := slices.IndexFunc(s.columns, func(c column.Column) bool { return fold(c.Name) == name }); isColumn && i >= 0 {
		return s.columns[i], true
	}
	return column.Column{}, false
}

// values returns the column that expression is, and what it is compared with if all of that is known.
func (s sifter) values(expression node, operands ...any) (string, []scalar.Value) {
	c, found := s.column(expression)
	if !found {
		return "", nil
	}
	values := make([]scalar.Value, len(operands))
	for i, operand := range operands {
		if values[i] = s.constants.as(c.Type, asNode(operand)); values[i] == nil {
			return "", nil
		}
	}
	return c.Name, values
}

// as returns an expression as a value of type t, if it is constant and DuckDB
// would compare a column of that type with just that value. Otherwise it is nil.
func (c constants) as(t column.Type, expression node) scalar.Value {
	if !c.steady(expression) {
		return nil
	}
	literal := expression.child("value")
	text, isText := literal["value"].(string)
	isText = isText && literal.child("type").text("id") == "VARCHAR"
	cast := "v::" + t.String()
	switch t.Kind {
	case column.Varchar:
		if isText {
			return append(scalar.Value{}, text...)
		}
	case column.TinyInt, column.SmallInt, column.Integer, column.BigInt:
		if v, ok := c.value(expression, false); ok {
			return scalar.Int64(v.low)
		}
	case column.Timestamp, column.LocalTimestamp:
		return wholeValue(c.evaluate(expression, "epoch_us("+cast+")", timeTypes))
	case column.Date:
		return wholeValue(c.evaluate(expression, cast+" - DATE '1970-01-01'", []string{"DATE", "VARCHAR"}))
	case column.Boolean:
		return hexValue(c.text(expression, "if(v, '01', '00')", []string{"BOOLEAN"}))
	case column.Blob:
		return hexValue(c.text(expression, "hex("+cast+")", []string{"BLOB", "VARCHAR"}))
	case column.UUID:
		return hexValue(strings.ReplaceAll(c.text(expression, cast, []string{"UUID", "VARCHAR"}), "-", ""))
	case column.Double:
		return doubleValue(c.text(expression, cast, append([]string{"DOUBLE", "DECIMAL"}, integerTypes...)))
	case column.Decimal, column.UBigInt:
		return decimalValue(c.text(expression, "if("+cast+" = v, "+cast+", NULL)", append([]string{"DECIMAL", "HUGEINT"}, integerTypes...)))
	default:
	}
	return nil
}

func wholeValue(n int64, ok bool) scalar.Value {
	if !ok {
		return nil
	}
	return scalar.Int64(n)
}

func hexValue(text string) scalar.Value {
	bytes, err := hex.DecodeString(text)
	if err != nil || text == "" {
		return nil
	}
	return bytes
}

func doubleValue(text string) scalar.Value {
	f, err := strconv.ParseFloat(text, 64)
	return wholeValue(int64(math.Float64bits(f)), err == nil && !math.IsNaN(f))
}

// decimalValue takes a number that has all the digits of its column's scale.
func decimalValue(text string) scalar.Value {
	digits, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if !ok {
		return nil
	}
	return scalar.Decimal128(decimal128.FromBigInt(digits))
}
