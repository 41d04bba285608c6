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

const (
	// jsonAlias marks a VARCHAR as JSON.
	jsonAlias = "JSON"
	// sqlKey is the key of an Arrow field's metadata that has its SQL type, where the Arrow type does not imply it.
	sqlKey = "sql"
	// wideDecimalDigits is a precision that DuckDB stores in 128 bits, as Arrow does every one.
	wideDecimalDigits = 38
)

var plainTypes = map[arrow.Type]api.Type{
	arrow.BOOL:              api.TypeBoolean,
	arrow.INT32:             api.TypeInteger,
	arrow.INT64:             api.TypeBigInt,
	arrow.FLOAT32:           api.TypeFloat,
	arrow.FLOAT64:           api.TypeDouble,
	arrow.DATE32:            api.TypeDate,
	arrow.TIME64:            api.TypeTime,
	arrow.STRING:            api.TypeVarchar,
	arrow.BINARY:            api.TypeBlob,
	arrow.FIXED_SIZE_BINARY: api.TypeUUID,
}

// logicalType returns DuckDB's type for field, or if wide is set the one whose
// layout is Arrow's. The caller destroys it.
func logicalType(field arrow.Field, wide bool) (api.LogicalType, error) {
	if id, ok := plainTypes[field.Type.ID()]; ok {
		logical := api.CreateLogicalType(id)
		if alias, _ := field.Metadata.GetValue(sqlKey); alias == jsonAlias {
			api.LogicalTypeSetAlias(logical, jsonAlias)
		}
		return logical, nil
	}
	switch t := field.Type.(type) {
	case *arrow.TimestampType:
		switch {
		case t.Unit == arrow.Microsecond && t.TimeZone != "":
			return api.CreateLogicalType(api.TypeTimestampTZ), nil
		case t.Unit == arrow.Microsecond:
			return api.CreateLogicalType(api.TypeTimestamp), nil
		case t.Unit == arrow.Nanosecond && t.TimeZone == "":
			return api.CreateLogicalType(api.TypeTimestampNS), nil
		}
	case *arrow.Decimal128Type:
		if wide {
			return api.CreateDecimalType(wideDecimalDigits, uint8(t.Scale)), nil
		}
		return api.CreateDecimalType(uint8(t.Precision), uint8(t.Scale)), nil
	case *arrow.ListType:
		return nestedType(t.Fields(), wide, func(of []api.LogicalType, _ []string) api.LogicalType { return api.CreateListType(of[0]) })
	case *arrow.MapType:
		entry := []arrow.Field{t.KeyField(), t.ItemField()}
		return nestedType(entry, wide, func(of []api.LogicalType, _ []string) api.LogicalType { return api.CreateMapType(of[0], of[1]) })
	case *arrow.StructType:
		return nestedType(t.Fields(), wide, api.CreateStructType)
	}
	return api.LogicalType{}, fmt.Errorf("column %s: Arrow type %s is not supported", field.Name, field.Type)
}

func nestedType(fields []arrow.Field, wide bool, create func([]api.LogicalType, []string) api.LogicalType) (api.LogicalType, error) {
	types, names := make([]api.LogicalType, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		var err error
		if types[i], err = logicalType(field, wide); err != nil {
			return api.LogicalType{}, err
		}
		defer api.DestroyLogicalType(&types[i])
		names[i] = field.Name
	}
	return create(types, names), nil
}

func describeFields(fields []arrow.Field) ([]Column, error) {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		if name, found := field.Metadata.GetValue(sqlKey); found {
			columns[i] = Column{field.Name, name}
			continue
		}
		logical, err := logicalType(field, false)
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
