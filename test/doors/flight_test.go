package doors

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/wire"
)

func fly(u *servertest.User, options ...grpc.DialOption) *flightsql.Client {
	options = append([]grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, options...)
	c := check.Must(flightsql.NewClient(u.Broker.FlightAddr(), nil, nil, options...))
	u.Cleanup(func() { _ = c.Close() })
	return c
}

// fetch returns a result as JSON, and checks that it has the schema that was promised.
func fetch(ctx context.Context, c *flightsql.Client, info *flight.FlightInfo) (string, error) {
	stream, err := c.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return "", err
	}
	defer stream.Release()
	if promised, err := flight.DeserializeSchema(info.Schema, memory.DefaultAllocator); err != nil || !promised.Equal(stream.Schema()) {
		return "", fmt.Errorf("the schema is %v, and was to be %v: %w", stream.Schema(), promised, err)
	}
	var out strings.Builder
	for stream.Next() {
		out.Write(check.Must(json.Marshal(stream.RecordBatch())))
	}
	return out.String(), stream.Err()
}

func batchOf(rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	return check.Must(batch, err)
}

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func TestFlightSQLDriver(t *testing.T) {
	u := start(t)
	db := check.Must(sql.Open("flightsql", "flightsql://"+u.Broker.FlightAddr()))
	defer db.Close()
	var item string
	check.OK(t, db.QueryRow("SELECT item FROM sales WHERE id = ? AND total > ?", 2, 3.5).Scan(&item))
	check.Equal(t, "the item", item, "it's")
	check.OK(t, db.QueryRow("SELECT item FROM sales WHERE id = 2 AND total > ?::BIGINT", 3).Scan(&item))
	changed := check.Must(db.Exec("UPDATE sales SET item = ? WHERE id < ?", "x'); --", 3))
	check.Equal(t, "rows changed", check.Must(changed.RowsAffected()), 2)
	check.Must(db.Exec("INSERT INTO topics.sales (id, item) VALUES (?, ?)", 4, "new"))
	check.Must(db.Exec("DELETE FROM sales WHERE id = 1"))
	u.Expect("SELECT item FROM sales ORDER BY id", "x'); --;jam;new")
	check.Equal(t, "a missing table", status.Code(db.QueryRow("FROM missing").Scan(&item)), codes.NotFound)
}

func TestFlightMetadata(t *testing.T) {
	u := start(t)
	c, ctx := fly(u), t.Context()
	u.SQL("CREATE VIEW s_v AS SELECT 'a'::ENUM('a') AS e, (1, 2) AS pair, NULL AS none FROM sales")
	expect := func(want string) func(*flight.FlightInfo, error) {
		return func(info *flight.FlightInfo, err error) {
			t.Helper()
			check.OK(t, err)
			got, err := fetch(ctx, c, info)
			check.OK(t, err)
			check.Has(t, strings.NewReplacer("\n", "", `"catalog_name":"",`, "").Replace(got), want)
		}
	}
	expect(`[{"catalog_name":""}]`)(c.GetCatalogs(ctx))
	expect(`[{"db_schema_name":"topics"}]`)(c.GetDBSchemas(ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("_o%")}))
	expect(`[{"db_schema_name":"tables","table_name":"s_v","table_type":"VIEW"}]`)(c.GetTables(ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new(`s\_%`)}))
	expect(`[]`)(c.GetTables(ctx, &flightsql.GetTablesOpts{Catalog: new("other")}))
	expect(`"VIEW"`)(c.GetTableTypes(ctx))
	expect(`"Penstock"`)(c.GetSqlInfo(ctx, nil))
	expect(`"BIGINT"`)(c.GetXdbcTypeInfo(ctx, new(int32(-5))))
	expect(`[]`)(c.GetPrimaryKeys(ctx, flightsql.TableRef{Table: "sales"}))
	expect(`[]`)(c.GetImportedKeys(ctx, flightsql.TableRef{Table: "sales"}))
	expect(`[{"changed":1}]`)(c.Execute(ctx, "DELETE FROM sales WHERE id = 3"))
	expect(`"e":"a"`)(c.Execute(ctx, "SELECT *, INTERVAL 1 DAY, 1::HUGEINT, uuid(), MAP {1: [2]} FROM s_v"))

	u.Produce("sales", `{"fresh":true}`)
	var listed []struct {
		Name   string `json:"table_name"`
		Schema []byte `json:"table_schema"`
	}
	check.OK(t, json.Unmarshal([]byte(check.Must(fetch(ctx, c, check.Must(c.GetTables(ctx, &flightsql.GetTablesOpts{IncludeSchema: true}))))), &listed))
	queried := check.Must(c.GetExecuteSchema(ctx, "FROM sales"))
	check.Same(t, "the schema of "+listed[0].Name, listed[0].Schema, queried.Schema)

	prepared := check.Must(c.Prepare(ctx, "SELECT ? AS said, total FROM sales WHERE id = ?"))
	check.Has(t, prepared.ParameterSchema().String(), "$1: type=utf8", "$2: type=int64")
	check.Has(t, prepared.DatasetSchema().String(), "said: type=utf8", "total: type=float64")
}

// ADBC's driver refuses rows whose schema is not the one that was promised, as fetch does.
func TestANullArgumentKeepsThePromisedSchema(t *testing.T) {
	c, ctx := fly(start(t)), t.Context()
	for _, kind := range []arrow.DataType{arrow.Null, arrow.PrimitiveTypes.Int64} {
		for _, sql := range []string{"SELECT ? AS given", "SELECT ?", "SELECT coalesce(id, ?) FROM sales", "SELECT [?] FROM sales"} {
			prepared := check.Must(c.Prepare(ctx, sql))
			prepared.SetParameters(batchOf(`[{"a":null}]`, field("a", kind)))
			if _, err := fetch(ctx, c, check.Must(prepared.Execute(ctx))); err != nil {
				t.Errorf("%s with a NULL of type %s: %v", sql, kind, err)
			}
		}
	}
}

func TestWideRowsFitAClientsDefaultLimit(t *testing.T) {
	c, ctx := fly(start(t)), t.Context()
	const mixed = `SELECT range AS n, n % 3 = 0 AS b, nullif(n, 7)::DECIMAL(9,2) AS d, {a: range(n % 4)} AS s, MAP {n: n::TEXT} AS m, [n, -n]::FLOAT[2] AS v,
		(['x', 'y'])[1 + n % 2]::ENUM('x', 'y') AS e, NULL AS none, (n % 99)::TINYINT AS i, to_days(n::INT) AS d2, n::TEXT::BLOB AS bytes`
	read := func(sql string) (rows []map[string]any) {
		for batches := json.NewDecoder(strings.NewReader(check.Must(fetch(ctx, c, check.Must(c.Execute(ctx, sql)))))); batches.More(); {
			var batch []map[string]any
			check.OK(t, batches.Decode(&batch))
			rows = append(rows, batch...)
		}
		return rows
	}
	wide := read(mixed + ", repeat('x', n * 100) AS wide FROM range(501)")
	for i, row := range wide {
		check.Equal(t, "the length of a text", len(row["wide"].(string)), i*100)
		delete(row, "wide")
	}
	check.Same(t, "the rows", wide, read(mixed+" FROM range(501)"))
	check.Equal(t, "rows with a union", len(read("SELECT [union_value(a := range)], repeat('x', 7000) FROM range(501)")), 501)
}

func TestFlightAppends(t *testing.T) {
	u := start(t)
	c, ctx := fly(u), t.Context()
	rows := batchOf(`[{"_key":"k","id":4,"at":"2025-03-01T10:00:00Z","tags":["a\"",null],"who":{"age":7},"price":"1.50"},{"id":5}]`,
		field("_key", arrow.BinaryTypes.String), field("id", arrow.PrimitiveTypes.Int32), field("at", arrow.FixedWidthTypes.Timestamp_ms),
		field("tags", arrow.ListOf(arrow.BinaryTypes.String)), field("who", arrow.StructOf(field("age", arrow.PrimitiveTypes.Int8))),
		field("price", &arrow.Decimal128Type{Precision: 4, Scale: 2}))
	ingest := func(table string, exists flightsql.TableDefinitionOptionsTableExistsOption) (int64, error) {
		return c.ExecuteIngest(ctx, check.Must(array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows, rows})),
			&flightsql.ExecuteIngestOpts{Table: table, TableDefinitionOptions: &flightsql.TableDefinitionOptions{IfExists: exists}})
	}
	check.Equal(t, "rows appended", check.Must(ingest("topics.sales", flightsql.TableDefinitionOptionsTableExistsOptionAppend)), 4)
	u.Expect("SELECT DISTINCT replace(_value, '\"', '') FROM topics.sales WHERE _key = 'k'", `"{id:4,at:2025-03-01T10:00:00Z,tags:[a\,null],who:{age:7},price:1.50}"`)
	_, err := ingest("sales", flightsql.TableDefinitionOptionsTableExistsOptionReplace)
	check.Fails(t, err, "only be appended")
	_, err = ingest("none", flightsql.TableDefinitionOptionsTableExistsOptionAppend)
	check.Equal(t, "a missing topic", status.Code(err), codes.NotFound)

	prepared := check.Must(c.Prepare(ctx, "INSERT INTO topics.sales (id, _partition) VALUES (?, ?)"))
	fields := []arrow.Field{field("id", arrow.PrimitiveTypes.Int64), field("p", arrow.PrimitiveTypes.Int64)}
	prepared.SetParameters(batchOf(`[{"id":1000,"p":0},{"id":2000,"p":9}]`, fields...))
	_, err = prepared.ExecuteUpdate(ctx)
	check.Fails(t, err, "row 2")
	prepared.SetParameters(batchOf(`[{"id":100,"p":0},{"id":200,"p":1}]`, fields...))
	check.Equal(t, "rows inserted", check.Must(prepared.ExecuteUpdate(ctx)), 2)
	u.Expect("SELECT sum(id) FROM sales", "324")

	text := batchOf(`[{"doc":"{\"a\":[1]}"}]`, field("doc", arrow.BinaryTypes.String)).Column(0)
	docs := array.NewExtensionArrayWithStorage(check.Must(extensions.NewJSONType(text.DataType())), text)
	rows = array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field("doc", docs.DataType())}, nil), []arrow.Array{docs}, 1)
	check.Must(ingest("sales", flightsql.TableDefinitionOptionsTableExistsOptionAppend))
	u.Expect("SELECT DISTINCT doc__a[1] FROM sales WHERE doc__a IS NOT NULL", "1")

	u.CreateTable("photos", wire.TableSpec{Columns: "one BLOB, many BLOB[]"})
	rows = batchOf(`[{"one":"AP8=","many":["YWJjZA=="]}]`, field("one", arrow.BinaryTypes.Binary), field("many", arrow.ListOf(arrow.BinaryTypes.Binary)))
	check.Must(ingest("photos", flightsql.TableDefinitionOptionsTableExistsOptionAppend))
	u.Expect("SELECT DISTINCT hex(one), many[1] FROM photos", "00FF,abcd")
}

func TestAFlightCanBeCancelled(t *testing.T) {
	u := start(t)
	c, ctx, ended := fly(u), t.Context(), make(chan error)
	info := check.Must(c.Execute(ctx, endless))
	go func() {
		_, err := fetch(ctx, c, info)
		ended <- err
	}()
	awaitQueries(u, 1)
	check.Must(c.CancelFlightInfo(ctx, &flight.CancelFlightInfoRequest{Info: info}))
	check.Fails(t, <-ended, "cancelled")
	_, err := fetch(ctx, c, info)
	check.Fails(t, err, "cancelled")

	// A result with no end streams, and stops with its reader.
	reading, leave := context.WithCancel(ctx)
	stream := check.Must(c.DoGet(reading, check.Must(c.Execute(ctx, "FROM range(1000000000000)")).Endpoint[0].Ticket))
	check.Equal(t, "a first batch", stream.Next(), true)
	leave()
	awaitQueries(u, 0)

	_, err = fetch(ctx, c, check.Must(c.Execute(ctx, "SELECT if(range < 900000, 1, error('late')) FROM range(1000000) WHERE range % 1000 = 0")))
	check.Fails(t, err, "late")
}
