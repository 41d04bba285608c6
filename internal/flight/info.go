package flight

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
)

func (s *service) registerInfo() {
	const caseInsensitive, nullsAtEnd = int32(1), int32(3)
	for id, value := range map[flightsql.SqlInfo]any{
		flightsql.SqlInfoFlightSqlServerName:          "Penstock",
		flightsql.SqlInfoFlightSqlServerVersion:       s.Version,
		flightsql.SqlInfoFlightSqlServerArrowVersion:  arrow.PkgVersion,
		flightsql.SqlInfoFlightSqlServerReadOnly:      false,
		flightsql.SqlInfoFlightSqlServerSql:           true,
		flightsql.SqlInfoFlightSqlServerSubstrait:     false,
		flightsql.SqlInfoFlightSqlServerTransaction:   int32(flightsql.SqlTransactionNone),
		flightsql.SqlInfoFlightSqlServerCancel:        true,
		flightsql.SqlInfoFlightSqlServerBulkIngestion: true,
		flightsql.SqlInfoDDLCatalog:                   false,
		flightsql.SqlInfoDDLSchema:                    false,
		flightsql.SqlInfoDDLTable:                     false,
		flightsql.SqlInfoIdentifierCase:               caseInsensitive,
		flightsql.SqlInfoIdentifierQuoteChar:          `"`,
		flightsql.SqlInfoQuotedIdentifierCase:         caseInsensitive,
		flightsql.SqlInfoAllTablesAreASelectable:      true,
		flightsql.SqlInfoNullOrdering:                 nullsAtEnd,
		flightsql.SqlInfoKeywords:                     []string{"ASOF", "EXCLUDE", "PIVOT", "QUALIFY", "SUMMARIZE", "UNPIVOT"},
		flightsql.SqlInfoNumericFunctions:             []string{"ABS", "CEIL", "EXP", "FLOOR", "LN", "POWER", "ROUND", "SQRT"},
		flightsql.SqlInfoStringFunctions:              []string{"CONCAT", "LENGTH", "LOWER", "REPLACE", "SUBSTRING", "TRIM", "UPPER"},
		flightsql.SqlInfoSystemFunctions:              []string{"COALESCE", "IFNULL"},
		flightsql.SqlInfoDateTimeFunctions:            []string{"DATE_DIFF", "DATE_PART", "DATE_TRUNC", "NOW", "TIME_BUCKET"},
		flightsql.SqlInfoSearchStringEscape:           `\`,
		flightsql.SqlInfoExtraNameChars:               "",
		flightsql.SqlInfoSupportsColumnAliasing:       true,
		flightsql.SqlInfoNullPlusNullIsNull:           true,
		flightsql.SqlInfoSchemaTerm:                   "schema",
		flightsql.SqlInfoCatalogTerm:                  "catalog",
		flightsql.SqlInfoProcedureTerm:                "procedure",
		flightsql.SqlInfoTransactionsSupported:        false,
		flightsql.SqlInfoBatchUpdatesSupported:        true,
	} {
		_ = s.RegisterSqlInfo(id, value) // it takes values of these types
	}
}

// xdbcTypes gives JDBC's and ODBC's number for each, in their order.
var xdbcTypes = []struct {
	name   string
	number int32
}{
	{"BOOLEAN", -7}, {"TINYINT", -6}, {"BIGINT", -5}, {"BLOB", -3}, {"DECIMAL", 3}, {"INTEGER", 4}, {"SMALLINT", 5}, {"FLOAT", 7},
	{"DOUBLE", 8}, {"VARCHAR", 12}, {"DATE", 91}, {"TIME", 92}, {"TIMESTAMP", 93}, {"TIMESTAMPTZ", 93},
}

func (s *service) GetFlightInfoXdbcTypeInfo(_ context.Context, _ flightsql.GetXdbcTypeInfo, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.list(d, schema_ref.XdbcTypeInfo)
}

func (s *service) DoGetXdbcTypeInfo(_ context.Context, cmd flightsql.GetXdbcTypeInfo) (*arrow.Schema, chunks, error) {
	const nullable, searchable = 1, 3
	var rows []object
	for _, t := range xdbcTypes {
		if wanted := cmd.GetDataType(); wanted == nil || *wanted == t.number {
			rows = append(rows, object{
				"type_name": t.name, "data_type": t.number, "sql_data_type": t.number, "nullable": nullable, "searchable": searchable,
				"case_sensitive": t.name == "VARCHAR", "fixed_prec_scale": t.name == "DECIMAL",
			})
		}
	}
	return s.listed(schema_ref.XdbcTypeInfo, rows...)
}
