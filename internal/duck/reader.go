package duck

import (
	"unsafe"

	api "github.com/duckdb/duckdb-go-bindings"
)

// reader reads the values of one type from a flat vector.
type reader struct {
	id     api.Type
	scalar scalar // how a type without children is rendered
	isJSON bool

	storage          api.Type // the integer type under a DECIMAL or an ENUM
	precision, scale int      // of a DECIMAL
	length           int      // of an ARRAY
	names            []string // an ENUM's labels, or the children's names
	children         []*reader

	data, validity unsafe.Pointer // of the vector last bound
}

// newReader consumes logical.
func newReader(logical api.LogicalType) (*reader, error) {
	defer api.DestroyLogicalType(&logical)
	r := &reader{id: api.GetTypeId(logical)}
	r.scalar = scalars[r.id]
	switch r.id {
	case api.TypeVarchar:
		r.isJSON = api.LogicalTypeGetAlias(logical) == jsonAlias
	case api.TypeDecimal:
		r.storage = api.DecimalInternalType(logical)
		r.precision, r.scale = int(api.DecimalWidth(logical)), int(api.DecimalScale(logical))
	case api.TypeEnum:
		r.storage = api.EnumInternalType(logical)
		for i := range api.EnumDictionarySize(logical) {
			r.names = append(r.names, api.EnumDictionaryValue(logical, api.IdxT(i)))
		}
	case api.TypeList, api.TypeMap: // a map is a list of structs
		return r, r.addChild("", api.ListTypeChildType(logical))
	case api.TypeArray:
		r.length = int(api.ArrayTypeArraySize(logical))
		return r, r.addChild("", api.ArrayTypeChildType(logical))
	case api.TypeStruct, api.TypeUnion: // a union is a struct of a tag and the members
		for i := range api.StructTypeChildCount(logical) {
			if err := r.addChild(api.StructTypeChildName(logical, i), api.StructTypeChildType(logical, i)); err != nil {
				return nil, err
			}
		}
		return r, nil
	}
	if r.scalar.append == nil {
		return nil, &duckError{ErrStatement, "a result cannot hold a VARIANT or an aggregate's state; cast it to JSON or VARCHAR"}
	}
	return r, nil
}

func (r *reader) addChild(name string, logical api.LogicalType) error {
	child, err := newReader(logical)
	r.names, r.children = append(r.names, name), append(r.children, child)
	return err
}

func (r *reader) bind(vector api.Vector) {
	r.data, r.validity = api.VectorGetData(vector), api.VectorGetValidity(vector)
	switch r.id {
	case api.TypeList, api.TypeMap:
		r.children[0].bind(api.ListVectorGetChild(vector))
	case api.TypeArray:
		r.children[0].bind(api.ArrayVectorGetChild(vector))
	default:
		for i, child := range r.children {
			child.bind(api.StructVectorGetChild(vector, api.IdxT(i)))
		}
	}
}

func (r *reader) isNull(row int) bool {
	return r.validity != nil && *(*uint64)(unsafe.Add(r.validity, row/64*8))&(1<<(row%64)) == 0
}

func at[T any](r *reader, row int) *T {
	var zero T
	return (*T)(unsafe.Add(r.data, uintptr(row)*unsafe.Sizeof(zero)))
}

func (r *reader) appendText(dst []byte, row int) []byte {
	switch {
	case r.isNull(row):
		return dst
	case r.children != nil:
		return r.appendJSON(dst, row)
	default:
		return r.scalar.append(dst, r, row)
	}
}
