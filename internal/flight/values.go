package flight

import (
	"cmp"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// sqlTypes leaves out what is text, or has no type of its own.
var sqlTypes = map[arrow.Type]string{
	arrow.BOOL: "BOOLEAN", arrow.INT8: "TINYINT", arrow.INT16: "SMALLINT", arrow.INT32: "INTEGER", arrow.INT64: "BIGINT",
	arrow.UINT8: "UTINYINT", arrow.UINT16: "USMALLINT", arrow.UINT32: "UINTEGER", arrow.UINT64: "UBIGINT",
	arrow.FLOAT16: "FLOAT", arrow.FLOAT32: "FLOAT", arrow.FLOAT64: "DOUBLE",
	arrow.BINARY: "BLOB", arrow.LARGE_BINARY: "BLOB", arrow.BINARY_VIEW: "BLOB", arrow.FIXED_SIZE_BINARY: "BLOB",
	arrow.DATE32: "DATE", arrow.DATE64: "DATE", arrow.TIME32: "TIME", arrow.TIME64: "TIME",
	arrow.DURATION: "INTERVAL", arrow.INTERVAL_MONTH_DAY_NANO: "INTERVAL",
}

func sqlTypeOf(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return "TIMESTAMP"
		}
		return "TIMESTAMPTZ"
	case arrow.DecimalType:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.GetPrecision(), t.GetScale())
	case *extensions.JSONType:
		return "JSON"
	case *arrow.DictionaryType:
		return sqlTypeOf(t.ValueType)
	case *arrow.MapType:
		return "MAP(" + memberType(t.KeyType()) + ", " + memberType(t.ItemType()) + ")"
	case arrow.ListLikeType:
		return memberType(t.Elem()) + "[]"
	case *arrow.StructType:
		var fields []string
		for _, f := range t.Fields() {
			fields = append(fields, duck.QuoteName(f.Name)+" "+memberType(f.Type))
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	return sqlTypes[t.ID()]
}

func memberType(t arrow.DataType) string { return cmp.Or(sqlTypeOf(t), "VARCHAR") }

func columnsOf(schema *arrow.Schema) (columns []duck.Column) {
	for _, f := range schema.Fields() {
		columns = append(columns, duck.Column{Name: f.Name, Type: memberType(f.Type)})
	}
	return columns
}

// rowsOf yields the rows that a client sends.
func rowsOf(in flight.MessageReader) iter.Seq2[[]query.Value, error] {
	return func(yield func([]query.Value, error) bool) {
		for in.Next() {
			rows := in.RecordBatch()
			for i := range int(rows.NumRows()) {
				row := make([]query.Value, rows.NumCols())
				for j, column := range rows.Columns() {
					row[j] = valueAt(column, i)
				}
				if !yield(row, nil) {
					return
				}
			}
		}
		if err := in.Err(); err != nil {
			yield(nil, invalid("read the rows: %v", err))
		}
	}
}

func valueAt(column arrow.Array, i int) query.Value {
	switch a := column.(type) {
	case *array.DenseUnion:
		return valueAt(a.Field(a.ChildID(i)), int(a.ValueOffset(i)))
	case *array.SparseUnion:
		return valueAt(a.Field(a.ChildID(i)), i)
	case *array.Dictionary:
		if a.IsValid(i) {
			return valueAt(a.Dictionary(), a.GetValueIndex(i))
		}
	}
	v := query.Value{Type: sqlTypeOf(column.DataType()), Null: scalar.IsNull(column, i)}
	if !v.Null {
		v.Text = strings.Clone(textAt(column, i)) // the batch's memory is used again
	}
	return v
}

func textAt(column arrow.Array, i int) string {
	switch a := column.(type) {
	case *extensions.JSONArray:
		return string(a.ValueBytes(i))
	case interface{ Value(int) []byte }:
		return string(duck.AppendBlob(nil, a.Value(i)))
	case *array.Timestamp:
		return a.Value(i).ToTime(a.DataType().(*arrow.TimestampType).Unit).UTC().Format(time.RFC3339Nano)
	case *array.Decimal128:
		return a.Value(i).ToString(a.DataType().(arrow.DecimalType).GetScale())
	case *array.Duration:
		if unit := a.DataType().(*arrow.DurationType).Unit; unit != arrow.Nanosecond {
			return fmt.Sprint(int64(a.Value(i)), " ", unit)
		}
		return fmt.Sprint(time.Duration(a.Value(i)).Microseconds(), " us")
	case *array.MonthDayNanoInterval:
		v := a.Value(i)
		return fmt.Sprintf("%d months %d days %d microseconds", v.Months, v.Days, time.Duration(v.Nanoseconds).Microseconds())
	case *array.Map:
		from, to := a.ValueOffsets(i)
		return enclose("{}", int(to-from), func(dst []byte, n int) []byte {
			return appendMember(dst, valueAt(a.Keys(), int(from)+n).Text, valueAt(a.Items(), int(from)+n))
		})
	case array.ListLike:
		from, to := a.ValueOffsets(i)
		return enclose("[]", int(to-from), func(dst []byte, n int) []byte { return valueAt(a.ListValues(), int(from)+n).AppendJSON(dst) })
	case *array.Struct:
		return enclose("{}", a.NumField(), func(dst []byte, n int) []byte {
			return appendMember(dst, a.DataType().(*arrow.StructType).Field(n).Name, valueAt(a.Field(n), i))
		})
	}
	text := column.ValueStr(i)
	if arrow.IsFloating(column.DataType().ID()) && strings.HasSuffix(text, "Inf") {
		return strings.TrimPrefix(text, "+") + "inity"
	}
	return text
}

func enclose(brackets string, count int, item func(dst []byte, n int) []byte) string {
	dst := []byte{brackets[0]}
	for n := range count {
		if n > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, n)
	}
	return string(append(dst, brackets[1]))
}

func appendMember(dst []byte, name string, v query.Value) []byte {
	return v.AppendJSON(append(duck.AppendJSONString(dst, []byte(name)), ':'))
}
