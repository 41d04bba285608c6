package doors

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

const post = "POST /v1/sql"

func TestViewsFollowTheirTables(t *testing.T) {
	u := start(t)
	u.SQL("CREATE VIEW dear AS SELECT id, total FROM sales WHERE total > 3 -- a comment")
	u.SQL("CREATE VIEW Summary (n, top) AS SELECT count(*), max(total) FROM dear")
	u.Produce("sales", `{"id":4,"total":9}`)
	u.Expect("FROM summary", "2,9")
	u.Expect("WITH sales AS (SELECT 1) SELECT count(*) FROM dear", "2")
	u.Expect("SHOW TABLES", "tables,sales;tables,dear;tables,Summary;topics,sales")
	u.Expect("SELECT column_name FROM information_schema.columns WHERE table_name = 'Summary'", "n;top")
	u.Expect("DELETE FROM sales WHERE id IN (SELECT id FROM dear)", "2")
	u.SQL("CREATE OR REPLACE VIEW dear AS SELECT id, 7 AS total FROM sales")
	u.SQL("CREATE VIEW IF NOT EXISTS dear AS SELECT 1")
	u.Expect("FROM summary", "2,7")

	for sql, says := range map[string]string{
		"CREATE VIEW DEAR AS SELECT 1":                  "already a view",
		"CREATE VIEW Sales AS SELECT 1":                 "already a table",
		"CREATE OR REPLACE VIEW dear AS FROM summary":   "would read itself",
		"CREATE VIEW v AS SELECT nothing FROM sales":    "nothing",
		"CREATE VIEW v AS FROM read_csv('/etc/passwd')": "not allowed",
		"CREATE VIEW v AS EXPLAIN SELECT 1":             "syntax error",
		"CREATE VIEW v AS SELECT 1; DROP VIEW dear":     "only one statement",
		"CREATE VIEW v AS SELECT $1":                    "has no value",
		"CREATE VIEW topics.v AS SELECT 1":              "among the tables",
		"UPDATE dear SET total = 1":                     "is a view",
		"DROP VIEW sales":                               "no view sales",
	} {
		check.Fails(t, u.API.QueryCSV(t.Context(), sql, io.Discard), says)
	}
	u.SQL("DROP VIEW dear")
	u.SQL("DROP VIEW IF EXISTS dear")
	check.Has(t, u.Call(404, post, "FROM summary"), "in view Summary", "no table dear")
}

func TestInsertAppendsMessages(t *testing.T) {
	u := start(t)
	u.CreateTopic("raw", 4)
	u.Expect(`INSERT INTO topics.sales (id, item, _key) VALUES (4, 'a "b"', 'k'), (5, NULL, NULL)`, "2")
	u.Expect("SELECT _key, _value FROM topics.sales WHERE (_value->>'id')::INT > 3 ORDER BY 1", `k,"{""id"":4,""item"":""a \""b\""""}";,"{""id"":5,""item"":null}"`)
	u.Expect("WITH c AS (FROM sales) INSERT INTO topics.sales SELECT id + 10 AS id FROM c", "5")
	u.Expect("SELECT sum(id) FROM sales", "80")

	u.SQL(`INSERT INTO topics.raw (_partition, _timestamp, _key_bytes, _value, _headers)
		VALUES (3, TIMESTAMPTZ '2031-01-02 03:04:05.678Z', '\xFF\x5C'::BLOB, '', MAP {'a': '\xFF', 'b': NULL})`)
	u.SQL("INSERT INTO topics.raw FROM topics.raw")
	const row = `2031-01-02T03:04:05.678Z,FF5C,"",5C784646,true`
	u.Expect("SELECT _partition, _offset, _timestamp, hex(_key_bytes), _value, hex(_headers[1].value), _headers[2].value IS NULL FROM topics.raw", "3,0,"+row+";3,1,"+row)
	u.CreateTopic("narrow", 2)
	u.SQL("INSERT INTO topics.narrow FROM topics.raw")
	u.Expect("SELECT _partition FROM topics.narrow", "1;1")
}

func TestInsertedBytesComeBack(t *testing.T) {
	u := start(t)
	const nested = `STRUCT(words VARCHAR, n DECIMAL(3,1), "a, b" BLOB[], m MAP(VARCHAR, BLOB))`
	u.CreateTopic("photos", 1)
	check.Must(u.API.CreateTable(t.Context(), wire.TableSpec{Name: "album", Topic: "photos", Columns: "id BIGINT, b BLOB, s " + nested}))
	conn := connect(u)
	for id, spelled := range []string{"abcd", "", `\x00\x22\x5C\xFF`} {
		b := "'" + spelled + "'::BLOB"
		s := fmt.Sprintf(`{words: 'abcd', n: 1.5, "a, b": [%[1]s, NULL], m: MAP {'k': %[1]s}}::%s`, b, nested)
		u.SQL(fmt.Sprintf("INSERT INTO topics.photos (id, b, s) VALUES (%d, %s, %s)", id, b, s))
		u.Expect(fmt.Sprintf("SELECT b = %s, s = %s, _error FROM album WHERE id = %d", b, s, id), "true,true,")
	}
	check.Must(conn.Exec(t.Context(), "INSERT INTO topics.photos (id, b) VALUES (7, $1::BLOB)", []byte{0, 'a'}))
	check.Must(conn.Exec(t.Context(), "INSERT INTO topics.photos (id, b) VALUES (8, 'AGE=')"))
	u.Expect("SELECT hex(b) FROM album WHERE id > 6", "0061;0061")

	// A field that no table reads as a BLOB stays as text.
	check.Must(u.API.CreateTable(t.Context(), wire.TableSpec{Name: "faces", Topic: "sales", Columns: "who__face BLOB"}))
	u.SQL(`INSERT INTO topics.sales (b, who) VALUES ('a\x00'::BLOB, {face: 'abcd'::BLOB})`)
	u.Expect("SELECT hex(b::BLOB) FROM sales WHERE b IS NOT NULL", "6100")
	u.Expect("SELECT max(who__face) FROM faces", "abcd")
}

func TestAFailedInsertAppendsNothing(t *testing.T) {
	u := start(t)
	u.CreateTable("strict", wire.TableSpec{Columns: "n BIGINT", Reject: true})
	for sql, says := range map[string]string{
		"topics.strict (_key, n) VALUES ('a', '1'), ('b', '2'), ('c', 'x')":                         "table strict",
		"topics.strict SELECT range AS n, if(range < 5000, 0, error('late')) AS m FROM range(6000)": "late",
		"topics.strict (n, _partition) VALUES (1, 0), (2, 2)":                                       "row 2: _partition is 2",
		"topics.strict (n, s) VALUES (1, ''), (2, repeat('x', 2000000))":                            "message 2",
		"topics.strict (n, _value) VALUES (1, '{}')":                                                "whole value",
		"topics.strict (n, N) VALUES (1, 2)":                                                        "two columns",
		"topics.strict (n) VALUES (1, 2)":                                                           "differ: 1 and 2",
		"topics.strict VALUES (1)":                                                                  "names of its columns",
		"topics.strict (_timestamp) VALUES ('noon')":                                                "must be a TIMESTAMPTZ",
		"topics.none (n) VALUES (1)":                                                                "penstock topic create none",
	} {
		check.Fails(t, u.API.QueryCSV(t.Context(), "INSERT INTO "+sql, io.Discard), says)
	}
	u.Expect("SELECT count(*) FROM topics.strict", "0")
}

func TestResultsInArrowAndParquet(t *testing.T) {
	u := start(t)
	const many = "SELECT item, range FROM sales, range(50000)"
	stream := check.Must(ipc.NewReader(strings.NewReader(u.Call(200, post+"?format=arrow", many))))
	rows := int64(0)
	for stream.Next() {
		rows += stream.RecordBatch().NumRows()
	}
	check.OK(t, stream.Err())
	check.Equal(t, "rows of Arrow", rows, 150000)
	body := u.Call(200, "GET /v1/sql?format=parquet&q="+url.QueryEscape(many), "")
	check.Equal(t, "rows of Parquet", check.Must(file.NewParquetReader(bytes.NewReader([]byte(body)))).NumRows(), 150000)

	check.Has(t, u.Call(400, post+"?format=parquet", "SELECT INTERVAL 1 DAY"), "cast it")
	check.Has(t, u.Call(400, "GET /v1/sql?q=DELETE+FROM+sales", ""), "POST a statement")
	cut := u.Start(post+"?format=arrow", "SELECT if(range < 900000, range, error('late')) FROM range(1000000)")
	defer cut.Body.Close()
	_, err := io.ReadAll(cut.Body)
	check.Is(t, err, io.ErrUnexpectedEOF)
}
