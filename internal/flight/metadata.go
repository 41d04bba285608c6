package flight

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query"
)

// There are no catalogs, since a name in SQL has only a schema, and no keys.

const (
	topicsSchema        = "topics"
	tableType, viewType = "TABLE", "VIEW"
)

type (
	chunks = <-chan flight.StreamChunk
	object = map[string]any
)

// list returns the information for a listing, whose ticket is the request itself.
func (s *service) list(d *flight.FlightDescriptor, schema *arrow.Schema) (*flight.FlightInfo, error) {
	return newInfo(d, d.Cmd, flight.SerializeSchema(schema, s.Alloc)), nil
}

// listed returns a listing's rows.
func (s *service) listed(schema *arrow.Schema, rows ...object) (*arrow.Schema, chunks, error) {
	builder := array.NewRecordBuilder(s.Alloc, schema)
	for _, row := range rows {
		encoded, _ := json.Marshal(row) // of text, numbers and bytes
		if err := builder.UnmarshalJSON(encoded); err != nil {
			return nil, nil, err
		}
	}
	one := make(chan flight.StreamChunk, 1)
	one <- flight.StreamChunk{Data: builder.NewRecordBatch()}
	close(one)
	return schema, one, nil
}

var likeMarks = strings.NewReplacer("%", ".*", "_", ".", `\\%`, "%", `\\_`, "_")

// isLike applies a pattern of LIKE, if there is one. A backslash before a wildcard makes it literal.
func isLike(name string, pattern *string) bool {
	if pattern == nil {
		return true
	}
	matched, _ := regexp.MatchString("^(?s)"+likeMarks.Replace(regexp.QuoteMeta(*pattern))+"$", name) // a bad one matches nothing
	return matched
}

func isOurs(catalog *string) bool { return catalog == nil || *catalog == "" }

func (s *service) GetFlightInfoCatalogs(_ context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.Catalogs)
}

// DoGetCatalogs lists one without a name, as ADBC shows only the schemas of catalogs that are listed.
func (s *service) DoGetCatalogs(context.Context) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.Catalogs, object{"catalog_name": ""})
}

func (s *service) GetFlightInfoSchemas(_ context.Context, _ flightsql.GetDBSchemas, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.DBSchemas)
}

func (s *service) DoGetDBSchemas(_ context.Context, cmd flightsql.GetDBSchemas) (*arrow.Schema, chunks, error) {
	var rows []object
	for _, name := range query.Schemas {
		if isOurs(cmd.GetCatalog()) && isLike(name, cmd.GetDBSchemaFilterPattern()) {
			rows = append(rows, object{"catalog_name": "", "db_schema_name": name})
		}
	}
	return s.listed(schema_ref.DBSchemas, rows...)
}

func tablesSchema(cmd flightsql.GetTables) *arrow.Schema {
	if cmd.GetIncludeSchema() {
		return schema_ref.TablesWithIncludedSchema
	}
	return schema_ref.Tables
}

func (s *service) GetFlightInfoTables(_ context.Context, cmd flightsql.GetTables, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, tablesSchema(cmd))
}

func (s *service) DoGetTables(ctx context.Context, cmd flightsql.GetTables) (*arrow.Schema, chunks, error) {
	all, err := s.Queries.Relations(ctx)
	if err != nil {
		return nil, nil, err
	}
	var rows []object
	var columns [][]duck.Column
	for _, r := range all {
		kind := tableType
		if r.View != "" {
			kind = viewType
		}
		if isOurs(cmd.GetCatalog()) && isLike(r.Schema, cmd.GetDBSchemaFilterPattern()) && isLike(r.Name, cmd.GetTableNameFilterPattern()) &&
			(len(cmd.GetTableTypes()) == 0 || slices.Contains(cmd.GetTableTypes(), kind)) {
			rows = append(rows, object{"catalog_name": "", "db_schema_name": r.Schema, "table_name": r.Name, "table_type": kind})
			columns = append(columns, r.Columns)
		}
	}
	if cmd.GetIncludeSchema() {
		schemas, err := s.Queries.ArrowSchemas(ctx, columns...)
		if err != nil {
			return nil, nil, err
		}
		for i, schema := range schemas {
			rows[i]["table_schema"] = flight.SerializeSchema(schema, s.Alloc)
		}
	}
	return s.listed(tablesSchema(cmd), rows...)
}

func (s *service) GetFlightInfoTableTypes(_ context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.TableTypes)
}

func (s *service) DoGetTableTypes(context.Context) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.TableTypes, object{"table_type": tableType}, object{"table_type": viewType})
}

func (s *service) GetFlightInfoPrimaryKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.PrimaryKeys)
}

func (s *service) DoGetPrimaryKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.PrimaryKeys)
}

func (s *service) GetFlightInfoExportedKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.ExportedKeys)
}

func (s *service) DoGetExportedKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.ExportedKeys)
}

func (s *service) GetFlightInfoImportedKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.ImportedKeys)
}

func (s *service) DoGetImportedKeys(context.Context, flightsql.TableRef) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.ImportedKeys)
}

func (s *service) GetFlightInfoCrossReference(_ context.Context, _ flightsql.CrossTableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.CrossReference)
}

func (s *service) DoGetCrossReference(context.Context, flightsql.CrossTableRef) (*arrow.Schema, chunks, error) {
	return s.listed(schema_ref.CrossReference)
}
