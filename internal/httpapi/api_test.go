package httpapi_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/httpapi"
	"github.com/penstock-io/penstock/internal/log/logtest"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/server/servertest"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/wire"
)

const endless = "SELECT repeat('x', 1000) FROM range(1e15::BIGINT)"

type fixture struct {
	*logtest.Env
	t        *testing.T
	server   *httptest.Server
	finished chan struct{} // gets a value when a handler returns
}

func start(t *testing.T, timeout time.Duration) *fixture {
	t.Helper()
	env := logtest.New(t)
	tables := table.Open(table.Config{
		Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log,
		Logger: slog.New(slog.DiscardHandler), Leads: func(string) bool { return true },
	})
	t.Cleanup(tables.Close)
	engine, err := query.Open(query.Config{Catalog: env.Catalog, Files: env.Files, Topics: env.Topics, Log: env.Log, Tables: tables, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	handler := httpapi.NewHandler(t.Context(), httpapi.Config{
		Guard:   check.Must(auth.Open(t.Context(), auth.Config{Catalog: env.Catalog})),
		Queries: engine, Catalog: env.Catalog, Topics: env.Topics,
		Ready: func() error { return errors.New("the disk is full") },
		Cluster: func() wire.Cluster {
			return wire.Cluster{ID: "c", Version: "v", Brokers: []wire.Broker{{ID: 1, Kafka: "127.0.0.1:1"}}}
		},
	})
	f := &fixture{Env: env, t: t, finished: make(chan struct{}, 100)}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		f.finished <- struct{}{}
	}))
	t.Cleanup(f.server.Close)
	return f
}

// send takes a request such as "GET /healthz".
func (f *fixture) send(ctx context.Context, request, body string) *http.Response {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(ctx, method, f.server.URL+path, strings.NewReader(body))
	if err != nil {
		f.t.Fatal(err)
	}
	resp, err := f.server.Client().Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	return resp
}

func (f *fixture) call(request, body string) (status int, text, lateError string) {
	f.t.Helper()
	resp := f.send(f.t.Context(), request, body)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		f.t.Fatal(err)
	}
	return resp.StatusCode, string(data), resp.Trailer.Get("Penstock-Error")
}

func TestABadBodySaysWhereItIsWrong(t *testing.T) {
	u := servertest.Use(t, servertest.Start(t), login.Login{})
	for body, want := range map[string]string{
		`{"name": "t",}`:   "at byte 14",
		`{"sortBy": "id"}`: "sortBy has the wrong type",
		`{"owner": "ann"}`: `there is no field \"owner\"`,
	} {
		check.Has(t, u.Call(400, "POST /v1/tables", body), want)
	}
}

func TestRoutes(t *testing.T) {
	f := start(t, 0)
	if _, text, _ := f.call("GET /v1/tables", ""); text != `{"tables":[]}`+"\n" {
		t.Errorf("with no tables, got %s", text)
	}
	f.Topic("plain", 1)
	f.Append(f.Topic("a.b", 1, "table.format=json"), 0, batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(`{"u":{"id":1}}`)})
	for _, tc := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET /healthz", "", 200, "ok"},
		{"GET /readyz", "", 503, `{"error":"the disk is full"}`},
		{"GET /v1/cluster", "", 200, `{"id":"c","version":"v","brokers":[{"id":1,"kafka":"127.0.0.1:1","http":"","version":"","state":"",` +
			`"connections":0,"inBytesPerSecond":0,"outBytesPerSecond":0,"tailBytes":0,"upkeepLagMs":0}]}`},
		{"GET /v1/tables/a.b", "", 200, `{"name":"u__id","type":"BIGINT","path":"$.u.id"}`},
		{"GET /v1/tables", "", 200, `{"tables":[{"name":"a.b","topic":"a.b",`},
		{"GET /v1/tables/plain", "", 404, "penstock topic alter plain -c table.format=json"},
		{"GET /v1/tables/missing", "", 404, "there is no table"},
		{"GET /missing", "", 404, `{"error":`},
		{"PUT /v1/sql", "", 405, "takes POST or GET"},
		{"POST /v1/sql?format=xml", "SELECT 1", 400, "use jsonl, csv, rows, spreadsheet, arrow or parquet"},
		{"POST /v1/sql", "SELEC", 400, "syntax error"},
		{"POST /v1/sql", "SELECT error('early') FROM range(3)", 400, "early"},
		{"POST /v1/sql", "SET threads = 1", 403, "only one SELECT"},
		{"POST /v1/sql", "FROM missing", 404, "there is no table missing"},
		{"POST /v1/sql", strings.Repeat(" ", 1<<20+1), 413, "longer than"},
	} {
		if status, text, _ := f.call(tc.request, tc.body); status != tc.status || !strings.Contains(text, tc.want) {
			t.Errorf("%s %.40s: got %d %s; want %d %s", tc.request, tc.body, status, text, tc.status, tc.want)
		}
	}
}

func TestFormats(t *testing.T) {
	f := start(t, 0)
	const sql = `SELECT 1 AS a, 'x,"y"' AS a, '' AS a_2, NULL::INT AS n, [1.5, 2] AS l`
	const columns = `{"columns":[{"name":"a","type":"INTEGER"},{"name":"a","type":"VARCHAR"},{"name":"a_2","type":"VARCHAR"},` +
		`{"name":"n","type":"INTEGER"},{"name":"l","type":"DECIMAL(11,1)[]"}]}` + "\n"
	for format, want := range map[string]struct{ header, row string }{
		"":     {"", `{"a":1,"a_3":"x,\"y\"","a_2":"","n":null,"l":[1.5,2.0]}`},
		"rows": {columns, `[1,"x,\"y\"","",null,[1.5,2.0]]`},
		"csv":  {"a,a,a_2,n,l\n", `1,"x,""y""","",,"[1.5,2.0]"`},
	} {
		for tail, rows := range map[string]int{" LIMIT 0": 0, " FROM range(5000)": 5000} {
			status, text, late := f.call("POST /v1/sql?format="+format, sql+tail)
			if status != http.StatusOK || late != "" || text != want.header+strings.Repeat(want.row+"\n", rows) {
				t.Errorf("format %q, %d rows: got %d %.400s %s", format, rows, status, text, late)
			}
		}
	}
}

func TestALateErrorEndsTheStream(t *testing.T) {
	f := start(t, 0)
	for format, hasLine := range map[string]bool{"jsonl": true, "rows": true, "csv": false} {
		status, text, late := f.call("POST /v1/sql?format="+format, "SELECT if(range < 100000, range, error(e'too\\nfar')) AS n FROM range(200000)")
		if status != http.StatusOK || late != "Invalid Input Error: too far" ||
			strings.HasSuffix(text, "\n"+`{"error":"Invalid Input Error: too\nfar"}`+"\n") != hasLine {
			t.Errorf("%s: got %d, trailer %q, ending %s", format, status, late, text[max(0, len(text)-100):])
		}
	}
}

func TestAReaderCannotHoldAQuery(t *testing.T) {
	for name, tc := range map[string]struct {
		timeout time.Duration
		leaves  bool
	}{"it leaves": {time.Hour, true}, "it stalls": {time.Second, false}} {
		t.Run(name, func(t *testing.T) {
			f := start(t, tc.timeout)
			resp := f.send(t.Context(), "POST /v1/sql", endless)
			defer resp.Body.Close()
			if tc.leaves {
				resp.Body.Close()
			}
			select {
			case <-f.finished:
			case <-time.After(20 * time.Second):
				t.Error("the query is still running")
			}
		})
	}
}
