package parquetfile

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/penstock-io/penstock/internal/expand/column"
)

const decimalBytes = 16

var storedAs = [...]struct {
	physical parquet.Type
	logical  schema.LogicalType
}{
	column.Boolean:   {parquet.Types.Boolean, schema.NoLogicalType{}},
	column.Integer:   {parquet.Types.Int32, schema.NoLogicalType{}},
	column.BigInt:    {parquet.Types.Int64, schema.NoLogicalType{}},
	column.Decimal:   {parquet.Types.FixedLenByteArray, schema.NewDecimalLogicalType(column.DecimalDigits, 0)},
	column.Double:    {parquet.Types.Double, schema.NoLogicalType{}},
	column.Timestamp: {parquet.Types.Int64, schema.NewTimestampLogicalType(true, schema.TimeUnitMicros)},
	column.Varchar:   {parquet.Types.ByteArray, schema.StringLogicalType{}},
	column.Blob:      {parquet.Types.ByteArray, schema.NoLogicalType{}},
	column.JSON:      {parquet.Types.ByteArray, schema.StringLogicalType{}}, // Iceberg has no JSON type
}

func fileSchema(columns []column.Column) (*schema.GroupNode, error) {
	fields := make(schema.FieldList, len(columns))
	for i, c := range columns {
		var err error
		if fields[i], err = fieldNode(c); err != nil {
			return nil, fmt.Errorf("describe column %q: %w", c.Name, err)
		}
	}
	return schema.NewGroupNode("table", parquet.Repetitions.Required, fields, -1)
}

func fieldNode(c column.Column) (schema.Node, error) {
	if c.Type.Kind != column.List {
		return leafNode(c.Name, c.Type.Kind, c.ID)
	}
	element, err := leafNode("element", c.Type.Element().Kind, c.Type.Fields[0].ID)
	if err != nil {
		return nil, err
	}
	return schema.ListOfWithName(c.Name, element, parquet.Repetitions.Optional, int32(c.ID))
}

func leafNode(name string, kind column.Kind, id column.FieldID) (schema.Node, error) {
	length := -1
	if kind == column.Decimal {
		length = decimalBytes
	}
	as := storedAs[kind]
	return schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Optional, as.logical, as.physical, length, int32(id))
}
