package parquetfile

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const uuidBytes = 16

// storage is how Parquet holds a scalar. It follows Appendix A of Iceberg's specification.
type storage struct {
	physical parquet.Type
	logical  schema.LogicalType
	bytes    int // of a fixed-length array
}

var storedAs = [...]storage{
	column.Boolean:        {parquet.Types.Boolean, schema.NoLogicalType{}, -1},
	column.Integer:        {parquet.Types.Int32, schema.NoLogicalType{}, -1},
	column.BigInt:         {parquet.Types.Int64, schema.NoLogicalType{}, -1},
	column.Float:          {parquet.Types.Float, schema.NoLogicalType{}, -1},
	column.Double:         {parquet.Types.Double, schema.NoLogicalType{}, -1},
	column.Date:           {parquet.Types.Int32, schema.DateLogicalType{}, -1},
	column.Time:           {parquet.Types.Int64, schema.NewTimeLogicalType(false, schema.TimeUnitMicros), -1},
	column.LocalTimestamp: {parquet.Types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitMicros), -1},
	column.Timestamp:      {parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), -1},
	column.NanoTimestamp:  {parquet.Types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitNanos), -1},
	column.Varchar:        {parquet.Types.ByteArray, schema.StringLogicalType{}, -1},
	column.Blob:           {parquet.Types.ByteArray, schema.NoLogicalType{}, -1},
	column.UUID:           {parquet.Types.FixedLenByteArray, schema.UUIDLogicalType{}, uuidBytes},
}

func storageOf(t column.Type) storage {
	if t.Kind != column.Decimal {
		return storedAs[t.Kind]
	}
	const int32Digits, int64Digits = 9, 18
	switch logical := schema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale)); {
	case t.Precision <= int32Digits:
		return storage{parquet.Types.Int32, logical, -1}
	case t.Precision <= int64Digits:
		return storage{parquet.Types.Int64, logical, -1}
	default:
		bits := float64(t.Precision)*math.Log2(10) + 1
		return storage{parquet.Types.FixedLenByteArray, logical, int(math.Ceil(bits / 8))}
	}
}

func fileSchema(columns []column.Column) (*schema.GroupNode, error) {
	fields, err := fieldNodes(columns)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNode("table", parquet.Repetitions.Required, fields, -1)
}

func fieldNodes(columns []column.Column) (fields schema.FieldList, err error) {
	fields = make(schema.FieldList, len(columns))
	for i, c := range columns {
		if fields[i], err = fieldNode(c, parquet.Repetitions.Optional); err != nil {
			return nil, fmt.Errorf("describe column %q: %w", c.Name, err)
		}
	}
	return fields, nil
}

func fieldNode(c column.Column, repetition parquet.Repetition) (schema.Node, error) {
	t := c.Type.Stored()
	if !t.Nested() {
		as := storageOf(t)
		return schema.NewPrimitiveNodeLogical(c.Name, repetition, as.logical, as.physical, as.bytes, int32(c.ID))
	}
	fields, err := fieldNodes(t.Fields)
	if err != nil {
		return nil, err
	}
	if t.Kind == column.Struct {
		return schema.NewGroupNode(c.Name, repetition, fields, int32(c.ID))
	}
	entryName, logical := "list", schema.NewListLogicalType()
	if t.Kind == column.Map {
		entryName, logical = "key_value", schema.MapLogicalType{}
		if fields[0], err = fieldNode(t.Fields[0], parquet.Repetitions.Required); err != nil {
			return nil, err
		}
	}
	entry, err := schema.NewGroupNode(entryName, parquet.Repetitions.Repeated, fields, -1)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(c.Name, repetition, schema.FieldList{entry}, logical, int32(c.ID))
}
