package expression

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

func lookUp(r *record.Record, name string) any {
	v, found := r.Get(name)
	switch {
	case found:
		return native(v)
	case name == "_key" && r.Key != nil:
		return string(r.Key)
	case (name == "_value" || name == record.ValueField && !r.Parsed) && r.Value != nil:
		return string(r.Value)
	default:
		return nil
	}
}

func native(v record.Value) any {
	switch v.Kind() {
	case record.KindBool:
		return v.Bool()
	case record.KindInt:
		return int(v.Int())
	case record.KindFloat:
		return v.Float()
	case record.KindText, record.KindBytes:
		return string(v.Data())
	case record.KindJSON:
		if c := v.Data()[0]; c == '-' || c >= '0' && c <= '9' {
			return number(string(v.Data()))
		}
		var decoded any
		decoder := json.NewDecoder(bytes.NewReader(v.Data()))
		decoder.UseNumber()
		_ = decoder.Decode(&decoded) // it is valid
		return withNumbers(decoded)
	default:
		return nil
	}
}

// number keeps a whole number whole, since a float would round a large id. One that is
// too large for an int keeps its digits and fails in arithmetic, which would wrap it round.
func number(spelled string) any {
	if n, err := strconv.Atoi(spelled); err == nil {
		return n
	}
	if !strings.ContainsAny(spelled, ".eE") {
		return json.Number(spelled)
	}
	f, _ := strconv.ParseFloat(spelled, 64) // beyond a float's range it is infinite
	return f
}

func withNumbers(decoded any) any {
	switch v := decoded.(type) {
	case json.Number:
		return number(string(v))
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	}
	return decoded
}

func valueOf(b *record.Batch, result any) (record.Value, error) {
	switch v := result.(type) {
	case nil:
		return record.Value{}, nil
	case bool:
		return record.Bool(v), nil
	case int:
		return record.Int(v), nil
	case float64:
		return record.Float(v), nil
	case string:
		return record.TextOrBytes(b.String(v).Data()), nil
	case time.Time:
		return b.Time(v), nil
	case time.Duration:
		return record.Float(v.Seconds()), nil
	}
	spelled, err := json.Marshal(result)
	if err != nil {
		return record.Value{}, fmt.Errorf("the result has no JSON: %w", err)
	}
	return record.JSON(b.Copy(spelled)), nil
}
