package expand

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// Kafka Connect has few types, and names that say what else one stands for.
const (
	connectDecimal         = "org.apache.kafka.connect.data.Decimal"
	connectVariableDecimal = "io.debezium.data.VariableScaleDecimal"
	connectJSON            = "io.debezium.data.Json"
	connectUUID            = "io.debezium.data.Uuid"
	connectZonedTimestamp  = "io.debezium.time.ZonedTimestamp"

	day = 24 * time.Hour
	// maxDecimalBytes bounds a decimal's bytes and its scale, since spelling one
	// takes more than linear time. PostgreSQL's scale stops just short of it.
	maxDecimalBytes = 1 << 14
)

// connectTimes has the names for whole numbers that count time.
var connectTimes = map[string]column.Type{
	"org.apache.kafka.connect.data.Date":      {Kind: column.Date, Unit: day},
	"org.apache.kafka.connect.data.Time":      {Kind: column.Time, Unit: time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {Kind: column.LocalTimestamp, Unit: time.Millisecond},
	"io.debezium.time.Date":                   {Kind: column.Date, Unit: day},
	"io.debezium.time.Time":                   {Kind: column.Time, Unit: time.Millisecond},
	"io.debezium.time.MicroTime":              {Kind: column.Time, Unit: time.Microsecond},
	"io.debezium.time.NanoTime":               {Kind: column.Time, Unit: time.Nanosecond},
	"io.debezium.time.Timestamp":              {Kind: column.LocalTimestamp, Unit: time.Millisecond},
	"io.debezium.time.MicroTimestamp":         {Kind: column.LocalTimestamp, Unit: time.Microsecond},
	"io.debezium.time.NanoTimestamp":          {Kind: column.NanoTimestamp, Unit: time.Nanosecond},
}

var connectKinds = map[string]column.Kind{
	"boolean": column.Boolean, "int8": column.TinyInt, "int16": column.SmallInt, "int32": column.Integer, "int64": column.BigInt,
	"float": column.Float, "double": column.Double, "string": column.Varchar, "bytes": column.Blob,
}

// connectSchema is a schema as Connect's JsonConverter spells it.
type connectSchema struct {
	Type       string            `json:"type"`
	Name       string            `json:"name"`
	Field      string            `json:"field"`
	Parameters map[string]string `json:"parameters"`
	Fields     []*connectSchema  `json:"fields"`
	Items      *connectSchema    `json:"items"`
	Keys       *connectSchema    `json:"keys"`
	Values     *connectSchema    `json:"values"`
}

func parseConnectSchema(text []byte) (*column.Writer, error) {
	var s connectSchema
	if json.Unmarshal(text, &s) != nil || s.Type != "struct" {
		return nil, errors.New(`the change event's "schema" is not a Kafka Connect struct`)
	}
	return &column.Writer{Fields: s.columnType().Fields}, nil
}

// columnType returns the type as it is sent. A decimal is a Blob with a scale.
func (s *connectSchema) columnType() (t column.Type) {
	switch {
	case s == nil:
		return column.Type{Kind: column.JSON}
	case s.Type == "struct":
		t.Kind = column.Struct
		for _, f := range s.Fields {
			if f != nil {
				t.Fields = append(t.Fields, column.Column{Name: f.Field, Type: f.columnType()})
			}
		}
	case s.Type == "array":
		t = column.ListOf(s.Items.columnType())
	case s.Type == "map" && s.Keys != nil && s.Keys.Type == "string": // any other is an array of pairs
		t = column.MapOf(column.Type{Kind: column.Varchar}, s.Values.columnType())
	case s.Type == "bytes" && s.Name == connectDecimal:
		t.Kind = column.Blob
		t.Scale, _ = strconv.Atoi(s.Parameters["scale"])
		if t.Precision, _ = strconv.Atoi(s.Parameters["connect.decimal.precision"]); t.Precision <= 0 {
			t.Precision = column.DecimalDigits
		}
	case connectKinds[s.Type] != 0:
		t.Kind = connectKinds[s.Type]
	default:
		t.Kind = column.JSON
	}
	t.ConnectName = s.Name
	return t
}

// meaning returns the type that t's name stands for. There is none if the
// decoder has already seen to it.
func meaning(t column.Type) (_ column.Type, named bool) {
	switch name := t.ConnectName; {
	case name == "":
		return t, false
	case t.Kind == column.Integer || t.Kind == column.BigInt:
		meant, named := connectTimes[name]
		return meant, named
	case name == connectDecimal && t.Kind == column.Blob && t.Precision > 0:
		if 0 <= t.Scale && t.Scale <= t.Precision && t.Precision <= column.DecimalDigits {
			return column.DecimalOf(t.Precision, t.Scale), true
		}
		return column.Type{Kind: column.Varchar}, true
	case name == connectVariableDecimal && t.Kind == column.Struct:
		return column.Type{Kind: column.Varchar}, true
	case name == connectJSON:
		return column.Type{Kind: column.JSON}, t.Kind == column.Varchar
	case name == connectUUID:
		return column.Type{Kind: column.UUID}, t.Kind == column.Varchar
	default:
		return column.Type{Kind: column.Timestamp}, name == connectZonedTimestamp && t.Kind == column.Varchar
	}
}

// sqlType returns t with what its names stand for. Past a budget of fields, the rest is JSON.
func sqlType(t column.Type, budget *int) column.Type {
	if meant, named := meaning(t); named {
		meant.Unit = 0
		return meant
	}
	if *budget -= len(t.Fields); *budget < 0 && t.Nested() {
		return column.Type{Kind: column.JSON}
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = sqlType(f.Type, budget)
	}
	return t
}

// connectValues spells Connect's values the way their SQL types take them. One
// that makes no sense is left as it is, to be a misfit.
type connectValues struct{ scalar }

func (c *connectValues) append(dst []byte, t column.Type, m member) []byte {
	meant, named := meaning(t)
	isString := m.token == tokenString || m.token == tokenEscaped
	switch {
	case !named && t.Kind == column.List && m.token == tokenArray:
		separator := byte('[')
		for token, raw := range elements(m.raw) {
			dst, separator = c.append(append(dst, separator), t.Element(), member{token: token, raw: raw}), ','
		}
		return append(dst, ']')
	case !named && (t.Kind == column.Struct || t.Kind == column.Map) && m.token == tokenObject:
		return c.appendObject(dst, t, m.raw)
	case !named:
	case meant.Unit != 0 && m.token == tokenWhole:
		if count, err := strconv.ParseInt(string(m.raw), 10, 64); err == nil {
			return appendTime(dst, meant, count)
		}
	case t.ConnectName == connectDecimal && isString:
		return appendDecimal(dst, c.text(m.token, m.raw), t.Scale, m.raw)
	case t.ConnectName == connectVariableDecimal:
		var d struct {
			Scale int
			Value string
		}
		if m.token == tokenObject && json.Unmarshal(m.raw, &d) == nil {
			return appendDecimal(dst, []byte(d.Value), d.Scale, m.raw)
		}
	case t.ConnectName == connectJSON && isString:
		if inner, err := scanMessage(c.text(m.token, m.raw)); err == nil {
			return append(dst, inner.raw...)
		}
	}
	return append(dst, m.raw...)
}

func (c *connectValues) appendObject(dst []byte, t column.Type, object []byte) []byte {
	dst = append(dst, '{')
	next := 0 // members come in the order of their schema, or else are left as they are
	for key, m := range members(object, new([]byte)) {
		var inner column.Type
		if t.Kind == column.Map {
			inner = t.Element()
		} else if i := slices.IndexFunc(t.Fields[next:], func(f column.Column) bool { return f.Name == string(key) }); i >= 0 {
			inner, next = t.Fields[next+i].Type, next+i+1
		} else {
			next = len(t.Fields)
		}
		dst = c.append(appendKey(dst, key), inner, m)
	}
	return append(dst, '}')
}

func appendTime(dst []byte, t column.Type, count int64) []byte {
	var at time.Time
	if perSecond := int64(time.Second / t.Unit); perSecond > 0 {
		at = time.Unix(count/perSecond, count%perSecond*int64(t.Unit)).UTC()
	} else {
		at = time.Unix(count*int64(day/time.Second), 0).UTC()
	}
	switch sinceMidnight := at.Sub(time.Unix(0, 0)); {
	case t.Kind == column.Date && count == int64(int32(count)):
		return at.AppendFormat(dst, `"2006-01-02"`)
	case t.Kind == column.LocalTimestamp || t.Kind == column.NanoTimestamp:
		return at.AppendFormat(dst, `"2006-01-02T15:04:05.999999999"`)
	case t.Kind == column.Time && sinceMidnight == day:
		return append(dst, `"24:00:00"`...)
	case t.Kind == column.Time && sinceMidnight >= 0 && sinceMidnight < day:
		return at.AppendFormat(dst, `"15:04:05.999999999"`)
	default:
		return strconv.AppendInt(dst, count, 10)
	}
}

// appendDecimal spells an unscaled number, which is big-endian two's complement
// in base64, or else appends raw.
func appendDecimal(dst, encoded []byte, scale int, raw []byte) []byte {
	bytes, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(bytes) == 0 || len(bytes) > maxDecimalBytes || scale > maxDecimalBytes || scale < -maxDecimalBytes {
		return append(dst, raw...)
	}
	n := new(big.Int).SetBytes(bytes)
	if bytes[0] >= 0x80 {
		dst = append(dst, '-')
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))), n)
	}
	digits := n.Append(nil, 10)
	switch point := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0 || point < -column.DecimalDigits:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10)
	case point <= 0:
		return append(append(append(dst, "0."...), slices.Repeat([]byte{'0'}, -point)...), digits...)
	default:
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
}
