package column

import "github.com/apache/arrow-go/v18/arrow"

// Kind is the type of a single value. The catalog stores these numbers.
type Kind uint8

// The kinds, by their SQL names.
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
)

// DecimalDigits is the precision of a Decimal, whose scale is zero.
const DecimalDigits = 38

var kinds = [...]struct {
	sql   string
	arrow arrow.DataType
}{
	Boolean:   {"BOOLEAN", arrow.FixedWidthTypes.Boolean},
	Integer:   {"INTEGER", arrow.PrimitiveTypes.Int32},
	BigInt:    {"BIGINT", arrow.PrimitiveTypes.Int64},
	Decimal:   {"DECIMAL(38,0)", &arrow.Decimal128Type{Precision: DecimalDigits}},
	Double:    {"DOUBLE", arrow.PrimitiveTypes.Float64},
	Timestamp: {"TIMESTAMPTZ", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}},
	Varchar:   {"VARCHAR", arrow.BinaryTypes.String},
	Blob:      {"BLOB", arrow.BinaryTypes.Binary},
	JSON:      {"JSON", arrow.BinaryTypes.String},
}

// Type is the type of a column: values of a kind, or lists of them.
type Type struct {
	Kind Kind `json:"kind"`
	List bool `json:"list,omitempty"`
}

// String returns the type as SQL spells it.
func (t Type) String() string {
	if t.List {
		return kinds[t.Kind].sql + "[]"
	}
	return kinds[t.Kind].sql
}

// Arrow returns the type as Arrow has it.
func (t Type) Arrow() arrow.DataType {
	if t.List {
		return arrow.ListOf(kinds[t.Kind].arrow)
	}
	return kinds[t.Kind].arrow
}
