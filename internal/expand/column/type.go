package column

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind is what sort of value a type holds. The catalog stores these numbers.
type Kind uint8

// The kinds, by their SQL names, but that Timestamp is TIMESTAMPTZ,
// LocalTimestamp is TIMESTAMP, NanoTimestamp is TIMESTAMP_NS, and Array is FLOAT[n].
const (
	Boolean Kind = iota + 1
	Integer
	BigInt
	Decimal
	Double
	Timestamp
	Varchar
	Blob
	JSON
	TinyInt
	SmallInt
	UBigInt
	Float
	Date
	Time
	LocalTimestamp
	UUID
	NanoTimestamp
	Struct
	List
	Map
	Array
)

// Limits on a table and its types.
const (
	// DecimalDigits is the greatest precision of a Decimal.
	DecimalDigits = 38
	// MaxColumns bounds the leaves of a table's columns, its own included.
	MaxColumns = 1000
	// MaxTypeDepth bounds how far structs, lists and maps nest.
	MaxTypeDepth = 24
)

var kindNames = [...]string{
	Boolean: "BOOLEAN", TinyInt: "TINYINT", SmallInt: "SMALLINT", Integer: "INTEGER", BigInt: "BIGINT", UBigInt: "UBIGINT",
	Decimal: "DECIMAL", Float: "FLOAT", Double: "DOUBLE",
	Date: "DATE", Time: "TIME", LocalTimestamp: "TIMESTAMP", Timestamp: "TIMESTAMPTZ", NanoTimestamp: "TIMESTAMP_NS",
	Varchar: "VARCHAR", Blob: "BLOB", UUID: "UUID", JSON: "JSON",
	Struct: "STRUCT", List: "LIST", Map: "MAP", Array: "ARRAY",
}

// Type is the type of a column, as a tree. Type{Kind: k} is a scalar; the
// functions below make the rest.
type Type struct {
	Kind Kind `json:"kind"`
	// Precision and Scale are a Decimal's.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Size is the length of an Array.
	Size int `json:"size,omitempty"`
	// Unit is what a number counts in a message, for a date or a time. It may be zero.
	Unit time.Duration `json:"unit,omitempty"`
	// Fields is a Struct's fields, the "element" of a List or an Array, or the
	// "key" and "value" of a Map. In a table each has a field id of its own.
	Fields []Column `json:"fields,omitempty"`
	// ConnectName is what a Writer's schema calls the type in its connect.name
	// property, such as io.debezium.time.MicroTimestamp. Tables do not keep it.
	ConnectName string `json:"-"`
}

// DecimalOf returns DECIMAL(precision,scale), where 0 <= scale <= precision <= DecimalDigits.
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// StructOf returns a struct of fields, which need only a Name and a Type.
func StructOf(fields ...Column) Type { return Type{Kind: Struct, Fields: fields} }

// ListOf returns element[].
func ListOf(element Type) Type {
	return Type{Kind: List, Fields: []Column{{Name: "element", Type: element}}}
}

// MapOf returns MAP(key, value). The key is a scalar.
func MapOf(key, value Type) Type {
	return Type{Kind: Map, Fields: []Column{{Name: "key", Type: key, Required: true}, {Name: "value", Type: value}}}
}

// FloatArray returns FLOAT[size], none of whose elements is NULL.
func FloatArray(size int) Type {
	return Type{Kind: Array, Size: size, Fields: ListOf(Type{Kind: Float}).Fields}
}

// Element returns the type of the elements of a List or an Array, or of the values of a Map.
func (t Type) Element() Type { return t.Fields[len(t.Fields)-1].Type }

// Nested reports whether values of the type have others inside.
func (t Type) Nested() bool { return t.Kind >= Struct }

// Leaves counts the scalars in the type, each of which is a column to Parquet.
func (t Type) Leaves() int {
	if !t.Nested() {
		return 1
	}
	return leaves(t.Fields)
}

func leaves(columns []Column) (count int) {
	for _, c := range columns {
		count += c.Type.Leaves()
	}
	return count
}

// Equal reports whether SQL would call two types the same, whatever their field ids.
func (t Type) Equal(other Type) bool {
	return t.sameRoot(other) && slices.EqualFunc(t.Fields, other.Fields, func(a, b Column) bool {
		return a.Name == b.Name && a.Type.Equal(b.Type)
	})
}

func (t Type) sameRoot(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale && t.Size == other.Size
}

// Stored returns the type that stands for t in Arrow and Parquet, which keep
// to the types that Iceberg has. It does not look inside t.
func (t Type) Stored() Type {
	switch t.Kind {
	case TinyInt, SmallInt:
		return Type{Kind: Integer}
	case UBigInt:
		return DecimalOf(uint64Digits, 0)
	case JSON:
		return Type{Kind: Varchar}
	case Array:
		return Type{Kind: List, Fields: t.Fields}
	default:
		return t
	}
}

const uint64Digits = 20

// String returns the type as SQL spells it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return t.Element().String() + "[]"
	case Array:
		return fmt.Sprintf("%s[%d]", t.Element(), t.Size)
	case Map:
		return fmt.Sprintf("MAP(%s, %s)", t.Fields[0].Type, t.Element())
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = `"` + strings.ReplaceAll(f.Name, `"`, `""`) + `" ` + f.Type.String()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	default:
		return kindNames[t.Kind]
	}
}
