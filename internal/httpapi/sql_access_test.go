package httpapi_test

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/wire"
)

const sql = "POST /v1/sql?format=csv"

// withPayroll returns a broker where eve may do anything to payrol, and all but read to payroll.
func withPayroll(t *testing.T) *guarded {
	g := startGuarded(t)
	g.fill("payroll", `{"salary":987654}`)
	g.fill("payrol", `{"n":1}`)
	g.expect(g.as("root"), "POST /v1/tables", `{"name":"wages","topic":"payroll"}`, 200)
	g.expect(g.as("root"), sql, "FROM wages", 200)
	g.allow("eve", "All Topic:payrol", "Describe Topic:payroll", "Write Topic:payroll", "Alter Topic:payroll")
	return g
}

func TestAHiddenTableIsAsOneThatIsMissing(t *testing.T) {
	g := withPayroll(t)
	for _, statement := range []string{
		"FROM NAME", "FROM tables.NAME", "FROM topics.NAME", `FROM "NAME"`, "FROM 'NAME'", "FROM memory.tables.NAME", "FROM main.NAME",
		"DESCRIBE NAME", "SUMMARIZE NAME", "EXPLAIN ANALYZE FROM NAME", "SHOW NAME", "SHOW TABLES FROM NAME",
		"WITH c AS (FROM NAME) FROM c", "WITH c AS (FROM NAME) SELECT 1", "WITH NAME AS (FROM NAME) FROM NAME",
		"WITH RECURSIVE NAME AS (FROM NAME UNION ALL SELECT 1) FROM NAME", "FROM (WITH NAME AS (SELECT 1) SELECT 1), NAME",
		"SELECT (SELECT max(salary) FROM NAME)", "FROM payrol WHERE EXISTS (FROM NAME)", "FROM payrol LIMIT (SELECT count(*) FROM NAME)",
		"FROM payrol, LATERAL (FROM NAME)", "FROM range((SELECT count(*) FROM NAME))", "PIVOT NAME ON salary IN (1)", "SELECT NAME.* FROM payrol",
		"FROM query('FROM NAME')", "FROM query_table('NAME')", "FROM pragma_table_info('NAME')", "SELECT json_serialize_plan('FROM NAME')",
		"CREATE VIEW v AS FROM NAME", "CREATE MACRO m() AS TABLE FROM NAME", "INSERT INTO payrol FROM NAME",
		"UPDATE NAME SET salary = 0", "DELETE FROM NAME", "MERGE INTO NAME USING payrol ON true WHEN MATCHED THEN DELETE",
		"UPDATE payrol SET n = (SELECT max(salary) FROM NAME)", "UPDATE payrol SET n = salary FROM NAME",
		"DELETE FROM payrol USING NAME WHERE salary > 0", "WITH c AS (FROM NAME) DELETE FROM payrol WHERE n IN (SELECT salary FROM c)",
		"MERGE INTO payrol USING NAME ON true WHEN MATCHED THEN UPDATE SET n = salary",
		"MERGE INTO payrol USING (FROM topics.NAME) s ON false WHEN NOT MATCHED THEN INSERT (n) VALUES (length(s._value))",
	} {
		wantStatus, want := g.call(g.as("eve"), sql, strings.ReplaceAll(statement, "NAME", "payrolx"))
		status, text := g.call(g.as("eve"), sql, strings.ReplaceAll(statement, "NAME", "payroll"))
		if status < 400 || status > 404 || status != wantStatus || text != strings.ReplaceAll(want, "payrolx", "payroll") || strings.Contains(want, "payroll") {
			t.Errorf("%s: got %d %s and for a missing table %d %s", statement, status, text, wantStatus, want)
		}
	}
	g.expect(g.as("eve"), sql, "FROM wages", 404)
	check.Equal(t, "eve's own table", g.expect(g.as("eve"), sql, "SELECT n FROM payrol", 200), "n\n1\n")
	check.Equal(t, "the hidden table", g.expect(g.as("root"), sql, "SELECT salary FROM payroll", 200), "salary\n987654\n")
	g.expectAudit(`"msg":"denied","principal":"User:eve","host":"127.0.0.1","operation":"Read","resource":"Topic:payroll"`)
}

func TestWhatSeemsMissingIsAuditedAsDenied(t *testing.T) {
	g := withPayroll(t)
	g.expect(g.as("ann"), sql, "FROM WAGES", 404)
	g.expect(g.as("bob"), "DELETE /v1/tables/wages", "", 404)
	g.expectAudit(`"denied","principal":"User:ann"`, `"denied","principal":"User:bob"`)
}

func TestNoListingOrHintNamesAHiddenTable(t *testing.T) {
	g := withPayroll(t)
	for statement, status := range map[string]int{
		"SHOW TABLES": 200, "SHOW ALL TABLES": 200, "SHOW TABLES FROM topics": 200, "FROM (SHOW TABLES)": 200,
		"FROM information_schema.tables": 200, "FROM information_schema.columns": 200, "FROM information_schema.schemata": 200,
		"FROM information_schema.views": 403, "FROM duckdb_tables()": 403, "FROM duckdb_columns()": 403,
		"FROM duckdb_views": 404, "FROM sqlite_master": 404, "FROM pg_catalog.pg_class": 404,
		"FROM PAYROLL": 404, "FROM wage": 404, "FROM topics.payrolls": 404,
		"SELECT salry FROM payrol, information_schema.tables": 400, "SELECT wage.n FROM payrol, information_schema.tables": 400,
	} {
		text := g.expect(g.as("eve"), sql, statement, status)
		for _, secret := range []string{"payroll", "wages", "salary"} {
			if strings.Contains(text, secret) && !strings.Contains(statement, secret) {
				t.Errorf("%s tells of %s: %s", statement, secret, text)
			}
		}
	}
	check.Equal(t, "the listing", g.expect(g.as("eve"), sql, "SHOW TABLES", 200), "schema,name\ntables,payrol\ntopics,payrol\n")
}

func TestAHiddenTablesFilesCannotBeNamed(t *testing.T) {
	g := withPayroll(t)
	g.expect(g.as("root"), sql, "UPDATE payroll SET salary = salary + 1", 200) // which leaves the row in a file
	found := 0
	check.OK(t, filepath.WalkDir(g.dataDir, func(path string, _ fs.DirEntry, _ error) error { // a replaced file may vanish
		if strings.HasSuffix(path, ".parquet") {
			found++
			for statement, status := range map[string]int{
				"FROM payrol, 'PATH'": 404, "FROM payrol, read_parquet('PATH')": 403, "FROM parquet_schema('PATH')": 403, "FROM read_blob('PATH')": 403,
				"MERGE INTO payrol USING 'PATH' ON true WHEN MATCHED THEN UPDATE SET n = salary": 404,
			} {
				g.expect(g.as("eve"), sql, strings.ReplaceAll(statement, "PATH", path), status)
			}
		}
		return nil
	}))
	check.Equal(t, "there is a file", found > 0, true)
}

func TestChangingRowsNeedsAlter(t *testing.T) {
	g := withPayroll(t)
	g.allow("clerk", "Read Topic:payroll", "Write Topic:payroll", "Delete Topic:payroll", "All Topic:payrol")
	changes := []string{
		"UPDATE wages SET salary = 1", "MERGE INTO wages USING payrol ON true WHEN MATCHED THEN UPDATE SET salary = n + 1", "DELETE FROM wages WHERE salary > 2",
	}
	for _, statement := range changes {
		check.Equal(t, statement, strings.Contains(g.expect(g.as("clerk"), sql, statement, 403), "needs Alter on Topic:payroll"), true)
	}
	g.expect(g.as("clerk"), sql, "MERGE INTO payrol USING wages ON true WHEN MATCHED THEN UPDATE SET n = salary", 200)
	g.allow("clerk", "Alter Topic:payroll")
	for _, statement := range changes {
		check.Equal(t, statement, g.expect(g.as("clerk"), sql, statement, 200), "changed\n1\n")
	}
	g.expectAudit(`"changed a table's rows","principal":"User:clerk","host":"127.0.0.1","table":"wages","rows":1`,
		`"created a table","principal":"User:root","host":"127.0.0.1","table":"wages"`)

	denial := acls("clerk", "Read Topic:pay")
	denial[0].Deny, denial[0].Prefixed = true, true
	check.OK(t, g.root.AddACLs(t.Context(), denial))
	g.expect(g.as("clerk"), sql, "FROM wages", 404)
}

func TestAnAdministratorListsAndCancelsQueries(t *testing.T) {
	g := startGuarded(t)
	const statement, count = "SELECT sum(range) FROM range(1e15::BIGINT)", query.MaxRunning + 1
	ended := make(chan error, count)
	eve := check.Must(client.New(g.HTTPAddr(), g.as("eve")))
	for range count {
		go func() {
			ended <- eve.QueryRows(t.Context(), statement, func([]wire.Column) {}, func([]json.RawMessage) error { return nil })
		}()
	}
	var running []wire.Query
	check.Eventually(t, "all but one have their turn", func() bool {
		running = check.Must(g.root.Queries(t.Context()))
		waiting := 0
		for _, q := range running {
			if q.Waiting {
				waiting++
			}
		}
		return len(running) == count && waiting == 1
	})
	for i := count - 1; i >= 0; i-- {
		q := running[i]
		check.Equal(t, "the query", q.Principal+" "+q.Host+" "+q.SQL, "User:eve 127.0.0.1 "+statement)
		g.expect(g.as("eve"), "DELETE /v1/queries/"+q.ID, "", 403)
		check.OK(t, g.root.CancelQuery(t.Context(), q.ID))
		check.Equal(t, "what its author is told", (<-ended).Error(), "the query was cancelled: an administrator stopped it")
		check.Equal(t, "those left", len(check.Must(g.root.Queries(t.Context()))), i)
	}
	g.expectAudit(`"cancelled a query","principal":"User:root"`)
}
