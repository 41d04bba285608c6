package duck

import (
	"github.com/apache/arrow-go/v18/arrow"
	api "github.com/duckdb/duckdb-go-bindings"
)

// Outline is what is known of a statement before it runs.
type Outline struct {
	// Parameters has the SQL type of each named parameter whose use implies one.
	Parameters map[string]string
	// Columns and Arrow are nil if they depend on a parameter that has none.
	Columns []Column
	Arrow   *arrow.Schema
}

// Describe plans a statement, as Query would, and does not run it.
func (s *Session) Describe(sql string) (o Outline, _ error) {
	if err := s.accepts(sql); err != nil {
		return o, err
	}
	err := s.do(func() (err error) {
		var statement api.PreparedStatement
		defer api.DestroyPrepare(&statement)
		if api.Prepare(s.conn, sql, &statement) != api.StateSuccess {
			return prepareError(api.PrepareError(statement))
		}
		o.Parameters = parameterTypes(statement)
		typeOf := func(i api.IdxT) api.LogicalType { return api.PreparedStatementColumnLogicalType(statement, i) }
		for i := range api.PreparedStatementColumnCount(statement) {
			if !isKnown(api.PreparedStatementColumnType(statement, i)) {
				o.Columns = nil
				return nil
			}
			column, err := newReader(typeOf(i))
			if err != nil {
				return err
			}
			o.Columns = append(o.Columns, Column{api.PreparedStatementColumnName(statement, i), column.typeName()})
		}
		o.Arrow, err = s.arrowSchema(o.Columns, typeOf)
		return err
	})
	return o, err
}

func isKnown(t api.Type) bool { return t != api.TypeInvalid && t != api.TypeAny }

func parameterTypes(statement api.PreparedStatement) map[string]string {
	types := map[string]string{}
	for i := api.IdxT(1); i <= api.NParams(statement); i++ {
		if t := api.ParamType(statement, i); !isKnown(t) || t == api.TypeSQLNull {
			continue
		}
		if r, err := newReader(api.ParamLogicalType(statement, i)); err == nil {
			types[api.ParameterName(statement, i)] = r.typeName()
		}
	}
	return types
}
