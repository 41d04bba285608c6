package doors

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/testtool"
)

func postgresURL(u *servertest.User) string {
	return "postgres://anyone@" + u.Broker.PostgresAddr() + "/penstock"
}

func connect(u *servertest.User) *pgx.Conn {
	conn, err := pgx.Connect(u.Context(), postgresURL(u))
	check.OK(u, err)
	u.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func expectCode(t *testing.T, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code {
		t.Fatalf("got %v; want SQLSTATE %s", err, code)
	}
}

func TestEveryTypeInTextAndInBinary(t *testing.T) {
	conn := connect(start(t))
	for expression, want := range map[string]string{
		"true": "true", "-8::TINYINT": "-8", "4000000000::UINTEGER": "4000000000", "NULL::BIGINT": "<nil>", "0.1::FLOAT": "0.1", "'-inf'::DOUBLE": "-Inf",
		"-12.50": "-12.50", "170141183460469231731687303715884105727::HUGEINT": "170141183460469231731687303715884105727",
		"'é'''": "é'", `'\x00a'::BLOB`: "[0 97]", "DATE '1969-12-31'": "1969-12-31 00:00:00 +0000 UTC", "TIME '01:02:03.5'": "01:02:03.500000",
		"TIMESTAMPTZ '2025-03-01 10:00:00.25+01'": "2025-03-01 09:00:00.25 +0000 UTC", "'infinity'::TIMESTAMP": "infinity",
		"'2025-03-01 10:00:00'::TIMESTAMP_S": "2025-03-01 10:00:00 +0000 UTC", "INTERVAL '14 months 2 days 3 seconds'": "14 mon 2 day 00:00:03",
		"'00000000-0000-0000-0000-0000000000ff'::UUID": "[0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 255]", `'{"a": [1]}'::JSON`: "map[a:[1]]",
		`['a,"b\', NULL, '', 'null']`: `[a,"b\ <nil>  null]`, "[]::INT[]": "[]", "[1.5, 2]::FLOAT[2]": "[1.5 2]", "[[1], [2, 3]]": "[[1] [2 3]]",
		"{'a': 1, 'b': [true]}": "map[a:1 b:[true]]", "MAP {'k': 'v'}": "map[k:v]", "'b'::ENUM('a', 'b')": "b",
	} {
		for _, format := range []int16{pgx.TextFormatCode, pgx.BinaryFormatCode} {
			var got any
			check.OK(t, conn.QueryRow(t.Context(), "SELECT "+expression, pgx.QueryResultFormats{format}).Scan(&got))
			switch v := got.(type) {
			case time.Time:
				got = v.UTC()
			case driver.Valuer:
				got = check.Must(v.Value())
			}
			check.Equal(t, fmt.Sprint(expression, " in format ", format), fmt.Sprint(got), want)
		}
	}
}

func TestParametersAreValuesAndNeverSQL(t *testing.T) {
	conn := connect(start(t))
	at := time.Date(2025, 3, 1, 10, 0, 0, 5000, time.UTC)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec} {
		for _, c := range []struct {
			sql  string
			args []any
			want string
		}{
			{"SELECT id::TEXT FROM sales WHERE item = $1 AND id >= $2 LIMIT $2", []any{"it's", 1}, "2"},
			{"SELECT count(*)::TEXT FROM sales WHERE item = $1", []any{"' OR true --"}, "0"},
			{"SELECT sum(id * $2::DOUBLE)::TEXT FROM sales WHERE id > $1::BIGINT - 1", []any{3, 0.0625}, "0.1875"},
			{"SELECT coalesce(upper($1), 'none')", []any{nil}, "none"},
			{"SELECT $1 || '$2' /* $3 */", []any{`\'?`}, `\'?$2`},
			{"SELECT sum(id)::TEXT FROM sales WHERE id = ANY($1::BIGINT[])", []any{[]int64{1, 3}}, "4"},
			{"SELECT sum(id)::TEXT FROM sales WHERE item = ANY($1) AND item IN $1", []any{[]string{"it's", "jam"}}, "5"},
			{"SELECT hex(($1::BLOB[])[1])", []any{[][]byte{{0, 255}}}, "00FF"},
			{"SELECT (1.01 > $1::DECIMAL(18,3))::TEXT", []any{check.Must(numeric("1.005"))}, "true"},
			{"SELECT epoch_us($1::TIMESTAMPTZ) || hex($2::BLOB) || ($3::BOOLEAN IS NULL)", []any{at, []byte{0, '\\'}, nil}, "1740823200000005005Ctrue"},
		} {
			var got string
			check.OK(t, conn.QueryRow(t.Context(), c.sql, append([]any{mode}, c.args...)...).Scan(&got))
			check.Equal(t, c.sql, got, c.want)
		}
	}
	_, err := conn.Exec(t.Context(), "FROM sales WHERE id > $1", pgx.QueryExecModeExec, "1.5")
	expectCode(t, err, "22P02")
	check.Equal(t, "the tag", check.Must(conn.Exec(t.Context(), "UPDATE sales SET total = $1 WHERE id < $2", 1.5, 3)).String(), "UPDATE 2")
}

// psycopg2 sends bytes so.
func TestAByteaLiteralIsReadAsPostgreSQLWould(t *testing.T) {
	conn := connect(start(t))
	for literal, want := range map[string]string{
		`'\xdeadBEEF'::bytea`: "DEADBEEF", `'\x'::BYTEA`: "", `CAST('\x0061' AS bytea)`: "0061", `bytea '\x0061'`: "0061", `(ARRAY['\x0061'::bytea])[1]`: "0061",
		`'\x0061'::BLOB`: "003631", `'\x00\x61'::bytea`: "0061", `'\x00'::bytea || '\x0102'::bytea`: "000102", `encode('\x0061')`: "5C7830303631",
	} {
		var got string
		check.OK(t, conn.QueryRow(t.Context(), "SELECT hex("+literal+")").Scan(&got))
		check.Equal(t, literal, got, want)
	}
}

func numeric(text string) (n pgtype.Numeric, _ error) { err := n.Scan(text); return n, err }

func TestACancelRequestOrALostClientStopsAQuery(t *testing.T) {
	u := start(t)
	conn, ended := connect(u), make(chan error)
	go func() {
		_, err := conn.Exec(t.Context(), endless)
		ended <- err
	}()
	awaitQueries(u, 1)
	check.OK(t, conn.PgConn().CancelRequest(t.Context()))
	expectCode(t, <-ended, "57014")
	check.OK(t, conn.Ping(t.Context()))

	conn.PgConn().Frontend().Send(&pgproto3.Query{String: endless})
	check.OK(t, conn.PgConn().Frontend().Flush())
	awaitQueries(u, 1)
	check.OK(t, conn.PgConn().Conn().Close())
	awaitQueries(u, 0)
}

func TestAPreparedStatementNoticesANewType(t *testing.T) {
	u := start(t)
	conn := connect(u)
	var top float64
	check.OK(t, conn.QueryRow(t.Context(), "SELECT max(id) FROM sales").Scan(&top))
	u.Produce("sales", `{"id":3.5}`)
	expectCode(t, conn.QueryRow(t.Context(), "SELECT max(id) FROM sales").Scan(&top), "0A000")
	check.OK(t, conn.QueryRow(t.Context(), "SELECT max(id) FROM sales").Scan(&top))
	check.Equal(t, "the top", top, 3.5)
}

func TestAPortalGivesRowsAFewAtATime(t *testing.T) {
	u := start(t)
	wire := connect(u).PgConn().Frontend()
	for _, m := range []pgproto3.FrontendMessage{
		&pgproto3.Parse{Query: "FROM range(3)"}, &pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{MaxRows: 2},
		&pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Execute{Portal: "none"}, &pgproto3.Execute{}, &pgproto3.Sync{},
	} {
		wire.Send(m)
	}
	check.OK(t, wire.Flush())
	var got []string
	for !slices.Contains(got, "ReadyForQuery") {
		got = append(got, strings.TrimPrefix(fmt.Sprintf("%T", check.Must(wire.Receive())), "*pgproto3."))
	}
	check.Equal(t, "the replies", strings.Join(got, " "),
		"ParseComplete BindComplete DataRow DataRow PortalSuspended DataRow CommandComplete BindComplete DataRow PortalSuspended ErrorResponse ReadyForQuery")
	awaitQueries(u, 0)
}

func TestPsql(t *testing.T) {
	psql := testtool.Require(t, "psql")
	u := start(t)
	u.SQL("CREATE VIEW dear AS SELECT 1.5 AS price, [id] AS ids FROM sales")
	for command, wants := range map[string][]string{
		`\dt`:          {"tables|sales|table|"},
		`\dt topics.*`: {"topics|sales|table|"},
		`\dt+ sa*`:     {"tables|sales|table|"},
		`\dv`:          {"tables|dear|view|"},
		`\d`:           {"dear", "sales"},
		`\dn`:          {"tables|", "topics|"},
		`\du`:          {"ANONYMOUS|"},
		`\dp`:          {"tables|sales|table|"},
		`\df`:          nil,
		"SELECT typname FROM pg_type WHERE typinput = 'pg_catalog.array_in'::regproc": {"_uuid"},
		`\l`:              {"penstock|"},
		`\d sales`:        {"_timestamp|timestamp with time zone|", "total|double precision|", "_extra|json|"},
		`\d+ dear`:        {"price|numeric(2,1)|", "ids|bigint[]|"},
		`\d topics.sales`: {"_value_bytes|bytea|"},
		`\copy (SELECT item, total FROM sales ORDER BY id) TO STDOUT CSV HEADER`:                             {"item,total\ntea,2.5\nit's,4\njam,\n"},
		`COPY (SELECT e'a\tb', NULL) TO STDOUT`:                                                              {"a\\tb\t\\N\n"},
		"SELECT version(), current_schema(), current_database(), current_user":                               {"PostgreSQL 14.0 (Penstock test)|tables|penstock|"},
		"SET application_name = 'x'; SHOW application_name; SHOW TABLES":                                     {"x\n", "topics|sales"},
		"SELECT data_type FROM information_schema.columns WHERE table_name = 'sales' AND column_name = 'id'": {"bigint"},
		"SELECT count(*) FROM pg_attribute WHERE attrelid = 'topics.sales'::regclass":                        {"8"},
	} {
		out, err := exec.CommandContext(t.Context(), psql, "-XAtq", "-v", "ON_ERROR_STOP=1", postgresURL(u), "-c", command).CombinedOutput()
		if err != nil || strings.Contains(string(out), "ERROR") {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
		check.Has(t, string(out), wants...)
	}
	conn := connect(u)
	named := check.Must(pgx.CollectOneRow(check.Must(conn.Query(t.Context(), "SELECT version(), current_user, current_schema() AS here")), pgx.RowToMap))
	check.Same(t, "the columns' names", slices.Sorted(maps.Keys(named)), []string{"current_user", "here", "version"})
	for sql, code := range map[string]string{
		"SELECT * FROM pg_class, sales": "42P01", "SELECT * FROM pg_class, read_csv('/etc/passwd')": "0A000",
		"SELECT getenv('HOME') FROM pg_class": "0A000", "COPY sales FROM STDIN": "0A000", "COPY sales TO '/tmp/x'": "0A000",
	} {
		_, err := conn.Exec(t.Context(), sql)
		expectCode(t, err, code)
	}
}
