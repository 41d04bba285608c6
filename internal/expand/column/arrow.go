package column

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// The keys of an Arrow field's metadata.
const (
	// MetadataID is on every field, nested ones too, and has its FieldID.
	MetadataID = "PARQUET:field_id"
	// MetadataSQL has the field's SQL type, if its Arrow type does not imply
	// it: if it is or holds a UUID, or a type that is Stored as another.
	MetadataSQL = "sql"
)

const uuidBytes = 16

var arrowScalars = [...]arrow.DataType{
	Boolean:        arrow.FixedWidthTypes.Boolean,
	Integer:        arrow.PrimitiveTypes.Int32,
	BigInt:         arrow.PrimitiveTypes.Int64,
	Float:          arrow.PrimitiveTypes.Float32,
	Double:         arrow.PrimitiveTypes.Float64,
	Date:           arrow.FixedWidthTypes.Date32,
	Time:           arrow.FixedWidthTypes.Time64us,
	LocalTimestamp: &arrow.TimestampType{Unit: arrow.Microsecond},
	Timestamp:      &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	NanoTimestamp:  &arrow.TimestampType{Unit: arrow.Nanosecond},
	Varchar:        arrow.BinaryTypes.String,
	Blob:           arrow.BinaryTypes.Binary,
	UUID:           &arrow.FixedSizeBinaryType{ByteWidth: uuidBytes},
}

// Arrow returns the Stored type as Arrow has it.
func (t Type) Arrow() arrow.DataType {
	switch t = t.Stored(); t.Kind {
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Struct:
		return arrow.StructOf(arrowFields(t.Fields)...)
	case List:
		return arrow.ListOfField(arrowFields(t.Fields)[0])
	case Map:
		fields := arrowFields(t.Fields)
		fields[0].Nullable = false
		return arrow.MapOfFields(fields[0], fields[1])
	default:
		return arrowScalars[t.Kind]
	}
}

// ArrowSchema describes columns to Arrow. All may be NULL, required ones too:
// a row that lacks one is kept and marked unless its table rejects it.
func ArrowSchema(columns []Column) *arrow.Schema { return arrow.NewSchema(arrowFields(columns), nil) }

func arrowFields(columns []Column) []arrow.Field {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		keys, values := []string{MetadataID}, []string{strconv.Itoa(int(c.ID))}
		if c.needsCast() {
			keys, values = append(keys, MetadataSQL), append(values, c.Type.String())
		}
		fields[i] = arrow.Field{Name: c.Name, Type: c.Type.Arrow(), Nullable: true, Metadata: arrow.NewMetadata(keys, values)}
	}
	return fields
}

func (c Column) needsCast() bool {
	return c.Type.Kind == UUID || c.Type.Stored().Kind != c.Type.Kind || slices.ContainsFunc(c.Type.Fields, Column.needsCast)
}

// Misfits counts the marked rows of a batch that has the column _error.
func Misfits(rows arrow.RecordBatch) int64 {
	reasons := rows.Column(rows.Schema().FieldIndices(errorName)[0])
	return int64(reasons.Len() - reasons.NullN())
}
