package iceberg

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/partition"
)

const firstPartitionID = 1000

var scalarTypes = map[column.Kind]ice.Type{
	column.Boolean: ice.PrimitiveTypes.Bool, column.Integer: ice.PrimitiveTypes.Int32, column.BigInt: ice.PrimitiveTypes.Int64,
	column.Float: ice.PrimitiveTypes.Float32, column.Double: ice.PrimitiveTypes.Float64,
	column.Date: ice.PrimitiveTypes.Date, column.Time: ice.PrimitiveTypes.Time,
	column.LocalTimestamp: ice.PrimitiveTypes.Timestamp, column.Timestamp: ice.PrimitiveTypes.TimestampTz,
	column.Varchar: ice.PrimitiveTypes.String, column.Blob: ice.PrimitiveTypes.Binary, column.UUID: ice.PrimitiveTypes.UUID,
}

var transforms = map[partition.Transform]ice.Transform{
	partition.Identity: ice.IdentityTransform{}, partition.Hour: ice.HourTransform{}, partition.Day: ice.DayTransform{},
	partition.Month: ice.MonthTransform{}, partition.Year: ice.YearTransform{},
}

func typeOf(t column.Type) ice.Type {
	switch t = t.Stored(); t.Kind {
	case column.Decimal:
		return ice.DecimalTypeOf(t.Precision, t.Scale)
	case column.Struct:
		return &ice.StructType{FieldList: fieldsOf(t.Fields)}
	case column.List:
		return &ice.ListType{ElementID: int(t.Fields[0].ID), Element: typeOf(t.Element())}
	case column.Map:
		return &ice.MapType{KeyID: int(t.Fields[0].ID), KeyType: typeOf(t.Fields[0].Type), ValueID: int(t.Fields[1].ID), ValueType: typeOf(t.Element())}
	default:
		return scalarTypes[t.Kind]
	}
}

// fieldsOf makes none required, since a row that lacks a required value is kept and marked.
func fieldsOf(columns []column.Column) (fields []ice.NestedField) {
	for _, c := range columns {
		fields = append(fields, ice.NestedField{ID: int(c.ID), Name: c.Name, Type: typeOf(c.Type)})
	}
	return fields
}

// hasNanoseconds reports what version 2 has no type for. Some engines would read them as microseconds.
func hasNanoseconds(c column.Column) bool {
	return c.Type.Kind == column.NanoTimestamp || slices.ContainsFunc(c.Type.Fields, hasNanoseconds)
}

// isMisread reports the partition values that pyiceberg gets wrong. Such a field is left
// out, which loses nothing: a file has one value of the column, so its bounds prune as well.
func isMisread(f partition.Field, t column.Type) bool {
	return f.Transform == partition.Identity && (t.Kind == column.UUID || t.Kind == column.Decimal && t.Scale == 0)
}

// layout is a table's definition in Iceberg's terms.
type layout struct {
	shape   *data.Shape
	columns []column.Column
	omitted []string
	schema  *ice.Schema
	// partitions has the place, among the table's own, of each field of the spec.
	partitions []int
	sortedBy   []column.FieldID
}

func layoutOf(c table.Contents) *layout {
	l := &layout{shape: c.Shape()}
	for _, each := range l.shape.Columns {
		if hasNanoseconds(each) {
			l.omitted = append(l.omitted, each.Name)
		} else if !c.IsCopy() || each.ID != column.ExtraID && each.ID != column.ErrorID {
			l.columns = append(l.columns, each)
		}
	}
	l.schema = ice.NewSchema(c.Schema.Version, fieldsOf(l.columns)...)
	for i, field := range c.PartitionBy {
		if source, found := l.shape.Source(i); found && !hasNanoseconds(source) && !isMisread(field, source.Type.Stored()) {
			l.partitions = append(l.partitions, i)
		}
	}
	for _, each := range l.shape.SortColumns() {
		if hasNanoseconds(each) {
			break
		}
		if !slices.Contains(l.sortedBy, each.ID) {
			l.sortedBy = append(l.sortedBy, each.ID)
		}
	}
	return l
}

func (l *layout) arrangement() string {
	text := fmt.Append(nil, l.sortedBy)
	for _, i := range l.partitions {
		source, _ := l.shape.Source(i)
		text = fmt.Append(text, l.shape.PartitionBy[i], source.ID)
	}
	return string(text)
}

var notInAvroName = regexp.MustCompile(`^\d|\W`)

func (l *layout) spec(h head) ice.PartitionSpec {
	var fields []ice.PartitionField
	for place, i := range l.partitions {
		source, _ := l.shape.Source(i)
		own := l.shape.PartitionBy[i]
		f := ice.PartitionField{SourceIDs: []int{int(source.ID)}, FieldID: h.FirstPartitionID + place, Name: source.Name, Transform: transforms[own.Transform]}
		if own.Transform == partition.Bucket {
			f.Transform = ice.BucketTransform{NumBuckets: int(own.Buckets)}
		}
		// Only an identity may have a column's name.
		if own.Transform != partition.Identity || notInAvroName.MatchString(f.Name) {
			f.Name = notInAvroName.ReplaceAllString(f.Name, "_") + "_" + string(own.Transform)
			for l.hasColumn(f.Name) || slices.ContainsFunc(fields, func(other ice.PartitionField) bool { return other.Name == f.Name }) {
				f.Name += "_" + strconv.Itoa(f.FieldID)
			}
		}
		fields = append(fields, f)
	}
	return ice.NewPartitionSpecID(h.ArrangementNumber, fields...)
}

func (l *layout) hasColumn(name string) bool {
	return slices.ContainsFunc(l.columns, func(c column.Column) bool { return strings.EqualFold(c.Name, name) })
}

// orderID is zero, as Iceberg requires, for a table that is not sorted.
func (l *layout) orderID(h head) int {
	if l.sortedBy == nil {
		return 0
	}
	return h.ArrangementNumber
}
