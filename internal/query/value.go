package query

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query/lex"
)

// Value is a statement's argument, or a field of a row on its way to a topic.
type Value struct {
	// Name is set for the argument of a parameter such as $since.
	Name string
	// Type is as SQL spells it. Without one the text takes the type that its use implies, as a quoted literal does.
	Type string
	// Text is what casts to the type. For a list, a struct or a map it is JSON.
	Text string
	Null bool
}

// TimeValue returns a TIMESTAMPTZ.
func TimeValue(name string, t time.Time) Value {
	return Value{Name: name, Type: "TIMESTAMPTZ", Text: t.UTC().Format(time.RFC3339Nano)}
}

var (
	numberTypes = []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "FLOAT", "DOUBLE"}
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
)

func (v Value) isText() bool { return v.Type == "" || v.Type == "VARCHAR" }

func (v Value) isNumber() bool {
	return slices.Contains(numberTypes, v.Type) || strings.HasPrefix(v.Type, "DECIMAL") && !v.isNested()
}

func (v Value) isNested() bool {
	return strings.HasSuffix(v.Type, "]") || strings.HasPrefix(v.Type, "STRUCT") || strings.HasPrefix(v.Type, "MAP")
}

// literal spells the value in SQL. As a constant it prunes files just as one that the author wrote.
func (v Value) literal() string {
	switch text := duck.QuoteText(v.Text); {
	case v.Null && v.Type == "":
		return "NULL"
	case v.Null:
		return "(SELECT CAST(NULL AS " + v.Type + "))" // a function of a constant NULL would lose its own type
	case v.isText():
		return "(" + text + ")"
	case v.isNested():
		return "CAST(CAST(CAST(" + text + " AS JSON) AS " + withoutBlobs(v.Type) + ") AS " + v.Type + ")"
	default:
		return "CAST(" + text + " AS " + v.Type + ")"
	}
}

// withoutBlobs returns a type with text in their place. Straight from JSON, a BLOB would keep its escapes.
func withoutBlobs(sqlType string) string {
	var words []string
	for t := range lex.Tokens(sqlType) {
		if words = append(words, t.Text); t.Is("BLOB") {
			words[len(words)-1] = "VARCHAR"
		}
	}
	return strings.Join(words, " ")
}

// isBare reports whether the text is JSON as it stands.
func (v Value) isBare() bool {
	switch {
	case v.isNumber():
		return jsonNumber.MatchString(v.Text)
	case v.Type == "BOOLEAN":
		return v.Text == "true" || v.Text == "false"
	default:
		return (v.Type == "JSON" || v.isNested()) && json.Valid([]byte(v.Text))
	}
}

// isPlain reports whether DuckDB would only give the value back, so that a message can be made without it.
func (v Value) isPlain() bool {
	if v.Type == "TIMESTAMPTZ" {
		_, err := time.Parse(time.RFC3339Nano, v.Text)
		return v.Null || err == nil
	}
	return v.Null || v.isText() || v.Type == "BLOB" || v.isBare()
}

// AppendJSON appends the value as a result would have it.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case v.isBare():
		return append(dst, v.Text...)
	default:
		return duck.AppendJSONString(dst, []byte(v.Text))
	}
}

// values is a row.
type values []Value

func (r values) IsNull(column int) bool                   { return r[column].Null }
func (r values) AppendText(dst []byte, column int) []byte { return append(dst, r[column].Text...) }
func (r values) AppendJSON(dst []byte, column int) []byte { return r[column].AppendJSON(dst) }
