package duck

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"
)

// Column is a name and its type, as SQL spells it.
type Column struct {
	Name, Type string
}

// jsonAlias marks a VARCHAR as JSON, both in DuckDB and under the key "sql" of an Arrow field's metadata.
const jsonAlias = "JSON"

// wideDecimalDigits is the least precision that DuckDB stores in 128 bits, as Arrow does.
const wideDecimalDigits = 19

var plainTypes = map[arrow.Type]api.Type{
	arrow.BOOL:    api.TypeBoolean,
	arrow.INT32:   api.TypeInteger,
	arrow.INT64:   api.TypeBigInt,
	arrow.FLOAT64: api.TypeDouble,
	arrow.STRING:  api.TypeVarchar,
	arrow.BINARY:  api.TypeBlob,
}

// logicalType returns DuckDB's type for field. The caller destroys it.
func logicalType(field arrow.Field) (api.LogicalType, error) {
	if id, ok := plainTypes[field.Type.ID()]; ok {
		logical := api.CreateLogicalType(id)
		if alias, _ := field.Metadata.GetValue("sql"); alias == jsonAlias {
			api.LogicalTypeSetAlias(logical, jsonAlias)
		}
		return logical, nil
	}
	switch t := field.Type.(type) {
	case *arrow.TimestampType:
		if t.Unit == arrow.Microsecond && t.TimeZone != "" {
			return api.CreateLogicalType(api.TypeTimestampTZ), nil
		}
	case *arrow.Decimal128Type:
		if t.Precision >= wideDecimalDigits {
			return api.CreateDecimalType(uint8(t.Precision), uint8(t.Scale)), nil
		}
	case *arrow.ListType:
		element, err := logicalType(t.ElemField())
		if err != nil {
			return api.LogicalType{}, err
		}
		defer api.DestroyLogicalType(&element)
		return api.CreateListType(element), nil
	case *arrow.StructType:
		return structType(t.Fields())
	}
	return api.LogicalType{}, fmt.Errorf("column %s: Arrow type %s is not supported", field.Name, field.Type)
}

func structType(fields []arrow.Field) (api.LogicalType, error) {
	types, names := make([]api.LogicalType, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		var err error
		if types[i], err = logicalType(field); err != nil {
			return api.LogicalType{}, err
		}
		defer api.DestroyLogicalType(&types[i])
		names[i] = field.Name
	}
	return api.CreateStructType(types, names), nil
}

func describeFields(fields []arrow.Field) ([]Column, error) {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		logical, err := logicalType(field)
		if err != nil {
			return nil, err
		}
		r, err := newReader(logical)
		if err != nil {
			return nil, err
		}
		columns[i] = Column{field.Name, r.typeName()}
	}
	return columns, nil
}

// typeName spells the reader's type in SQL.
func (r *reader) typeName() string {
	switch {
	case r.isJSON:
		return jsonAlias
	case r.id == api.TypeDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", r.precision, r.scale)
	case r.id == api.TypeEnum:
		return "ENUM"
	case r.id == api.TypeList:
		return r.children[0].typeName() + "[]"
	case r.id == api.TypeArray:
		return fmt.Sprintf("%s[%d]", r.children[0].typeName(), r.length)
	case r.id == api.TypeMap:
		entry := r.children[0]
		return fmt.Sprintf("MAP(%s, %s)", entry.children[0].typeName(), entry.children[1].typeName())
	case r.id == api.TypeStruct:
		return "STRUCT(" + memberList(r.names, r.children) + ")"
	case r.id == api.TypeUnion:
		return "UNION(" + memberList(r.names[1:], r.children[1:]) + ")"
	default:
		return scalars[r.id].name
	}
}

func memberList(names []string, members []*reader) string {
	items := make([]string, len(members))
	for i, member := range members {
		items[i] = member.typeName()
		if names[i] != "" {
			items[i] = QuoteName(names[i]) + " " + items[i]
		}
	}
	return strings.Join(items, ", ")
}
