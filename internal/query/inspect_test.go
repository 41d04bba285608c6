package query

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/duck"
)

func TestAllowedStatements(t *testing.T) {
	f := newFixture(t)
	f.Append(f.Topic("t", 1), 0, messages("a", "b")...)
	for sql, want := range map[string]string{
		"-- why\nSELECT 1; -- done":                                                    "1",
		"VALUES (1) UNION ALL FROM range(1)":                                           "1 0",
		"WITH a AS (FROM topics.t), B AS (FROM A) SELECT count(*) FROM b":              "2",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n+1 FROM r WHERE n < 3) FROM r": "1 2 3",
		"SELECT column_name FROM (DESCRIBE topics.t) LIMIT 1":                          `"_partition"`,
		"SELECT max FROM (SUMMARIZE topics.t) WHERE column_name = '_value'":            `"b"`,
		"PIVOT (SELECT _value FROM topics.t) ON _value IN ('a', 'z') USING count(*)":   "1,0",
		`SELECT key FROM json_each('{"k": 1}')`:                                        `"k"`,
	} {
		f.expect(sql, want)
	}
	for _, sql := range []string{"EXPLAIN FROM topics.t", "/* how */ explain\nanalyze FROM topics.t", "SHOW ALL TABLES", "SHOW TABLES FROM topics"} {
		if got, err := f.run(sql); got == "" || err != nil {
			t.Errorf("%s gave %q, %v", sql, got, err)
		}
	}
}

func TestNothingReachesTheFileSystem(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.csv"), []byte("n\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for kind, statements := range map[error][]string{
		ErrNotAllowed: {
			"FROM read_csv('DIR/a.csv')", "FROM system.main.READ_TEXT('DIR/a.csv')", "FROM glob('DIR/*')",
			"SELECT 1 ORDER BY (FROM read_blob('DIR/a.csv'))", "WITH a AS (FROM read_csv('DIR/a.csv')) SELECT 1",
			"FROM range((FROM read_csv('DIR/a.csv')))", "DESCRIBE FROM read_csv('DIR/a.csv')",
			"FROM query('SELECT 1')", "FROM query_table('DIR/a.csv')", "FROM json_execute_serialized_sql('{}')",
			"FROM duckdb_settings()", "FROM penstock_scan_1()", "FROM information_schema.views", "SHOW DATABASES",
			"SELECT getenv('X')", "SELECT ('threads').current_setting()", "SELECT json_serialize_plan('SELECT 1')",
			"COPY (SELECT 1) TO 'DIR/out'", "EXPLAIN ANALYZE COPY (SELECT 1) TO 'DIR/out'", "SELECT 1; COPY (SELECT 1) TO 'DIR/out'",
			"ATTACH 'DIR/out'", "EXPORT DATABASE 'DIR/out'", "IMPORT DATABASE 'DIR'", "PRAGMA version", "SET threads = 1",
			"CALL range(1)", "CREATE TABLE t (n INT)", "SELECT 1; SELECT 2",
		},
		ErrUnknownTable: {
			"FROM 'DIR/a.csv'", `FROM "DIR/a".csv`, "SUMMARIZE 'DIR/a.csv'", "FROM duckdb_views", "FROM pg_catalog.pg_settings",
			`WITH "DIR/a.csv" AS (FROM 'DIR/a.csv') FROM 'DIR/a.csv'`,
			`FROM (WITH "DIR/a.csv" AS (SELECT 1) SELECT 1), 'DIR/a.csv'`,
		},
		ErrInvalid: {"", " ; ", "SELEC 1", "SELECT 1\x00; SELECT 2", "SELECT '\xff'", "SELECT nothing", "SELECT $1", "SELECT 'a'::INT"},
	} {
		for _, sql := range statements {
			f.expectError(strings.ReplaceAll(sql, "DIR", dir), kind, "")
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now has %v", entries)
	}
}

// After an upgrade of DuckDB, each function that this names must be denied or found harmless.
func TestEveryImpureFunctionIsReviewed(t *testing.T) {
	harmless := strings.Fields(`current_connection_id current_database current_date current_query current_query_id
		current_schema current_schemas current_transaction_id currval error gen_random_uuid get_current_time
		get_current_timestamp in_search_path nextval now random setseed stats today transaction_timestamp
		txid_current uuid uuidv4 uuidv7`)
	session, err := duck.Open(t.Context(), duck.Limits{MemoryBytes: 1 << 28, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	values, err := session.Values(`SELECT string_agg(DISTINCT function_name, ' ') FROM duckdb_functions()
		WHERE function_type = 'scalar' AND (stability <> 'CONSISTENT' OR regexp_matches(function_name, 'sql|plan|setting|env'))
		OR function_type = 'macro' AND regexp_matches(macro_definition, $1)`, `(?i)duckdb_|pragma_|\bquery(_table)?\(|`+strings.Join(deniedFunctions, "|"))
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(values[0]) {
		if !slices.Contains(harmless, name) && !slices.Contains(deniedFunctions, name) {
			t.Errorf("%s has not been reviewed", name)
		}
	}
}
