// Package httpapi serves health checks, descriptions of the cluster and its
// tables, and SQL over HTTP. It translates, and holds no rules.
//
// A request that fails before its first byte gets a 4xx or 5xx status and
// {"error": "..."}. docs/sql.md describes the routes and formats.
package httpapi

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"

	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/topic"
)

// Config is what the API serves.
type Config struct {
	Queries *query.Engine
	Catalog catalog.Catalog
	Topics  *topic.Registry
	Files   *files.Manager
	Backups *backup.Source
	Ingest  *ingest.Ingest
	Cluster func() ClusterInfo
	// Ready returns why the broker should get no traffic, or nil.
	Ready  func() error
	Logger *slog.Logger
}

type api struct{ Config }

// route is one endpoint. Its handler returns an error only if it has written nothing.
type route struct {
	method, path string
	handle       func(*api, http.ResponseWriter, *http.Request) error
}

var routes = []route{
	{http.MethodGet, "/healthz", (*api).health},
	{http.MethodGet, "/readyz", (*api).readiness},
	{http.MethodGet, "/v1/cluster", (*api).cluster},
	{http.MethodGet, "/v1/cluster/loss", (*api).measureLoss},
	{http.MethodPost, "/v1/cluster/accept-loss", (*api).acceptLoss},
	{http.MethodPost, "/v1/backup/snapshot", (*api).snapshot},
	{http.MethodGet, "/v1/backup/files/{name...}", (*api).fileRange},
	{http.MethodPost, "/v1/import/{topic}/{partition}", (*api).importBatches},
	{http.MethodPost, "/v1/import/{topic}/{partition}/skip", (*api).importSkip},
	{http.MethodGet, "/v1/tables", (*api).listTables},
	{http.MethodGet, "/v1/tables/{name}", (*api).describeTable},
	{http.MethodPost, "/v1/sql", (*api).sql},
}

// New returns the API's handler.
func New(config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	a, mux := &api{config}, http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.method+" "+route.path, func(w http.ResponseWriter, r *http.Request) {
			if err := route.handle(a, w, r); err != nil {
				a.fail(w, r, err)
			}
		})
		mux.HandleFunc(route.path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", route.method)
			a.fail(w, r, refuse(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, route.method, r.Method))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		a.fail(w, r, refuse(http.StatusNotFound, "nothing is served at %s; try GET /v1/tables or POST /v1/sql", r.URL.Path))
	})
	return mux
}

type statusBody struct {
	Status string `json:"status"`
}

func (*api) health(w http.ResponseWriter, _ *http.Request) error {
	reply(w, http.StatusOK, statusBody{"ok"})
	return nil
}

func (a *api) readiness(w http.ResponseWriter, _ *http.Request) error {
	if err := a.Ready(); err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	reply(w, http.StatusOK, statusBody{"ready"})
	return nil
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only if the client has gone
}
