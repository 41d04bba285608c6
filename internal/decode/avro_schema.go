package decode

import (
	"slices"
	"time"

	"github.com/twmb/avro"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// avroKind is how a value is read and spelled.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBoolean
	avroInt
	avroLong
	avroFloat
	avroDouble
	avroBytes
	avroString
	avroEnum
	avroRecord
	avroArray
	avroMap
	avroUnion
	avroDate
	avroTime
	avroTimestamp
	avroLocalTimestamp
	avroDecimal
	avroBigDecimal
	avroUUID
	avroDuration
)

// avroType is a node of a compiled schema. Records may form cycles.
type avroType struct {
	kind   avroKind
	scalar column.Type // for a kind with nothing inside; its ConnectName holds for all

	fixed   bool
	size    int
	unit    time.Duration
	scale   int
	symbols []string    // quoted
	names   []string    // of a record's fields
	keys    []string    // the same, quoted, with a colon
	inner   []*avroType // fields, branches, or the one type of the items
}

func avroScalar(kind avroKind, sql column.Kind, unit time.Duration) avroType {
	return avroType{kind: kind, scalar: column.Type{Kind: sql}, unit: unit}
}

// avroScalars is by type, or by type and logical type. As the specification
// asks, a logical type that does not suit its type is ignored.
var avroScalars = map[[2]string]avroType{
	{"null"}:    avroScalar(avroNull, column.JSON, 0),
	{"boolean"}: avroScalar(avroBoolean, column.Boolean, 0),
	{"int"}:     avroScalar(avroInt, column.Integer, 0),
	{"long"}:    avroScalar(avroLong, column.BigInt, 0),
	{"float"}:   avroScalar(avroFloat, column.Float, 0),
	{"double"}:  avroScalar(avroDouble, column.Double, 0),
	{"bytes"}:   avroScalar(avroBytes, column.Blob, 0),
	{"fixed"}:   avroScalar(avroBytes, column.Blob, 0),
	{"string"}:  avroScalar(avroString, column.Varchar, 0),
	{"enum"}:    avroScalar(avroEnum, column.Varchar, 0),
	{"record"}:  {kind: avroRecord},
	{"error"}:   {kind: avroRecord},
	{"array"}:   {kind: avroArray},
	{"map"}:     {kind: avroMap},
	{"union"}:   {kind: avroUnion},

	{"string", "uuid"}:                 avroScalar(avroString, column.UUID, 0),
	{"bytes", "big-decimal"}:           avroScalar(avroBigDecimal, column.Varchar, 0),
	{"int", "date"}:                    avroScalar(avroDate, column.Date, 0),
	{"int", "time-millis"}:             avroScalar(avroTime, column.Time, time.Millisecond),
	{"long", "time-micros"}:            avroScalar(avroTime, column.Time, time.Microsecond),
	{"long", "timestamp-millis"}:       avroScalar(avroTimestamp, column.Timestamp, time.Millisecond),
	{"long", "timestamp-micros"}:       avroScalar(avroTimestamp, column.Timestamp, time.Microsecond),
	{"long", "timestamp-nanos"}:        avroScalar(avroTimestamp, column.Timestamp, time.Nanosecond),
	{"long", "local-timestamp-millis"}: avroScalar(avroLocalTimestamp, column.LocalTimestamp, time.Millisecond),
	{"long", "local-timestamp-micros"}: avroScalar(avroLocalTimestamp, column.LocalTimestamp, time.Microsecond),
	{"long", "local-timestamp-nanos"}:  avroScalar(avroLocalTimestamp, column.NanoTimestamp, time.Nanosecond),
}

var durationParts = []string{"months", "days", "milliseconds"}

// avroCompiler compiles each type of one schema once.
type avroCompiler struct {
	schema *schema.Avro
	types  map[*avro.SchemaNode]*avroType
}

func compileAvro(s *schema.Avro) *avroCodec {
	c := avroCompiler{s, map[*avro.SchemaNode]*avroType{}}
	return newAvroCodec(c.compile(s.Root))
}

func (c *avroCompiler) compile(n *avro.SchemaNode) *avroType {
	if n = c.schema.Define(n); c.types[n] != nil {
		return c.types[n]
	}
	t := new(withLogicalType(avroScalars[[2]string{n.Type}], n))
	c.types[n], t.fixed, t.size = t, n.Type == "fixed", n.Size
	t.scalar.ConnectName, _ = n.Props["connect.name"].(string)
	switch t.kind {
	case avroEnum:
		for _, symbol := range n.Symbols {
			t.symbols = append(t.symbols, quote(symbol))
		}
	case avroRecord:
		for i, f := range n.Fields {
			t.names, t.keys = append(t.names, f.Name), append(t.keys, quote(f.Name)+":")
			t.inner = append(t.inner, c.compile(&n.Fields[i].Type))
		}
	case avroUnion:
		for i := range n.Branches {
			t.inner = append(t.inner, c.compile(&n.Branches[i]))
		}
	case avroArray:
		t.inner = append(t.inner, c.compile(n.Items))
	case avroMap:
		t.inner = append(t.inner, c.compile(n.Values))
	}
	return t
}

func withLogicalType(plain avroType, n *avro.SchemaNode) avroType {
	if logical, ok := avroScalars[[2]string{n.Type, n.LogicalType}]; ok {
		return logical
	}
	switch {
	case plain.kind == avroBytes && n.LogicalType == "decimal" && n.Precision > 0:
		precision := n.Precision
		if n.Props["connect.name"] != nil { // Kafka Connect says 64 when it does not know
			precision = min(precision, column.DecimalDigits)
		}
		return avroType{kind: avroDecimal, scalar: decimalType(precision, n.Scale), scale: n.Scale}
	case n.Type == "fixed" && n.LogicalType == "uuid" && n.Size == 16:
		return avroScalar(avroUUID, column.UUID, 0)
	case n.Type == "fixed" && n.LogicalType == "duration" && n.Size == 4*len(durationParts):
		return avroType{kind: avroDuration}
	}
	return plain
}

func (t *avroType) unfold(u *unfolder) column.Type {
	sql := t.scalar
	switch t.kind {
	case avroRecord:
		sql = u.record(t, len(t.inner), func(i int) (string, column.Type) { return t.names[i], t.inner[i].unfold(u) })
	case avroDuration:
		sql = u.record(t, len(durationParts), func(i int) (string, column.Type) { return durationParts[i], column.Type{Kind: column.BigInt} })
	case avroArray:
		sql = u.nest(t, 1, func() column.Type { return column.ListOf(t.inner[0].unfold(u)) })
	case avroMap:
		sql = u.nest(t, 1, func() column.Type { return column.MapOf(textType, t.inner[0].unfold(u)) })
	case avroUnion:
		return t.unfoldUnion(u)
	}
	sql.ConnectName = t.scalar.ConnectName
	return sql
}

// unfoldUnion returns the type that holds every branch exactly, or else JSON.
func (t *avroType) unfoldUnion(u *unfolder) column.Type {
	branches := slices.DeleteFunc(slices.Clone(t.inner), func(b *avroType) bool { return b.kind == avroNull })
	within := func(kinds ...column.Kind) bool {
		return !slices.ContainsFunc(branches, func(b *avroType) bool { return !slices.Contains(kinds, b.scalar.Kind) })
	}
	switch {
	case len(branches) == 0:
	case len(branches) == 1:
		return branches[0].unfold(u)
	case within(column.Integer, column.BigInt):
		return column.Type{Kind: column.BigInt}
	case within(column.Integer, column.Float, column.Double):
		return column.Type{Kind: column.Double}
	case within(column.Varchar):
		return textType
	}
	return jsonType
}
