package expand

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// compareWithReference requires that each row holds just what encoding/json
// finds in its message: every value in its column, or else in _extra.
func compareWithReference(t *testing.T, messages []string) {
	schema := infer(column.Schema{}, messages...)
	var seen int
	for batch, err := range (Format{}).Batches(t.Context(), schema, fromMessage(schema), stream(messages)) {
		check.OK(t, err)
		for i, r := range appendRows(nil, batch) {
			if err := compareRow(messages[seen], schema, batch, i, r); err != nil {
				t.Fatalf("%v\nmessage %q\nrow %q", err, messages[seen], r)
			}
			seen++
		}
	}
	check.Equal(t, "rows", seen, len(messages))
}

func compareRow(message string, schema column.Schema, batch arrow.RecordBatch, i int, r row) error {
	extra, _ := decode(r["_extra"]).(map[string]any)
	fields, isObject := decode(strings.TrimPrefix(message, byteOrderMark)).(map[string]any)
	if !isObject {
		if len(r) != 2 || r["_error"] == "" || utf8.ValidString(message) && extra["_value"] != message {
			return fmt.Errorf("it is not kept and marked: _extra is %v", extra)
		}
		return nil
	}
	leaves := map[string]any{}
	flatten(leaves, nil, fields)
	for c, field := range schema.Fields {
		path, values := fmt.Sprintf("%q", field.Path), batch.Column(c)
		want := leaves[path]
		kept, misfits := extra[field.Name]
		switch {
		case misfits && (values.IsValid(i) || !reflect.DeepEqual(kept, want) || !strings.Contains(r["_error"], field.Name)):
			return fmt.Errorf("%s is not kept and marked", field.Name)
		case !misfits && !holds(values, i, shapeOf(field).Kind, want) && (values.IsValid(i) || !isEmptyArray(want)):
			return fmt.Errorf("%s should be %v", field.Name, want)
		}
		delete(leaves, path)
		delete(extra, field.Name)
	}
	for path, value := range leaves {
		if value != nil && !isEmptyArray(value) {
			return fmt.Errorf("%s is lost", path)
		}
	}
	if len(extra) > 0 || (r["_error"] == "") != (r["_extra"] == "") {
		return fmt.Errorf("it is marked for no reason: %v", extra)
	}
	return nil
}

// decode returns nil for what is not JSON.
func decode(text string) (value any) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if !utf8.ValidString(text) || !json.Valid([]byte(text)) || d.Decode(&value) != nil {
		return nil
	}
	return value
}

func flatten(leaves map[string]any, path []string, value any) {
	fields, isObject := value.(map[string]any)
	if !isObject {
		leaves[fmt.Sprintf("%q", path)] = value
	}
	for key, inner := range fields {
		flatten(leaves, append(path, key), inner)
	}
}

func isEmptyArray(value any) bool { return reflect.DeepEqual(value, []any{}) }

func holds(values arrow.Array, i int, kind column.Kind, want any) bool {
	if values.IsNull(i) || want == nil {
		return values.IsNull(i) && want == nil
	}
	number, _ := want.(json.Number)
	whole, isWhole := new(big.Int).SetString(string(number), 10)
	switch a := values.(type) {
	case *array.List:
		elements, same := want.([]any)
		start, end := a.ValueOffsets(i)
		same = same && len(elements) == int(end-start)
		for j, element := range elements {
			same = same && holds(a.ListValues(), int(start)+j, kind, element)
		}
		return same
	case *array.Boolean:
		return want == a.Value(i)
	case *array.Int64:
		return isWhole && whole.Cmp(big.NewInt(a.Value(i))) == 0
	case *array.Decimal128:
		return isWhole && whole.Cmp(a.Value(i).BigInt()) == 0
	case *array.Float64:
		nearest, err := number.Float64()
		exact, _ := big.NewFloat(a.Value(i)).Int(nil)
		return err == nil && nearest == a.Value(i) && (!isWhole || whole.Cmp(exact) == 0)
	case *array.Timestamp:
		return isTime(want, int64(a.Value(i)))
	}
	if kind == column.JSON {
		return reflect.DeepEqual(decode(values.ValueStr(i)), want)
	}
	return values.ValueStr(i) == fmt.Sprint(want)
}

func isTime(want any, micros int64) bool {
	text := strings.ToUpper(strings.Replace(fmt.Sprint(want), " ", "T", 1))
	if len(text) >= dateAndClockBytes && text[17:19] == "60" { // package time has no leap seconds
		text, micros = text[:17]+"59"+text[19:], micros-microsPerSecond
	}
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		parsed, err = time.Parse(time.RFC3339, text+"Z")
	}
	return err == nil && parsed.UnixMicro() == micros
}
