// Package httpapi serves events, SQL, the Iceberg catalog and the cluster's
// administration over HTTP. It translates, and each route says who may use it.
//
// A request that fails before its first byte gets a 4xx or 5xx status and
// {"error": "..."}. docs/sql.md describes the routes and formats.
package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/backup"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/decode"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/iceberg"
	"github.com/penstock-io/penstock/internal/ingest"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/monitor"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/registry/rest"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/trigger"
	"github.com/penstock-io/penstock/internal/wire"
)

// Config is what the API serves.
type Config struct {
	Queries  *query.Engine
	Catalog  catalog.Catalog
	Topics   *topic.Registry
	Files    *files.Manager
	Backups  *backup.Source
	Ingest   *ingest.Ingest
	Iceberg  *iceberg.Publisher
	Triggers *trigger.Triggers
	Jobs     *job.Jobs
	Monitor  *monitor.Monitor
	Metrics  http.Handler
	// Decoder reads the messages that name a schema.
	Decoder *decode.Decoder
	Cluster func() wire.Cluster
	// Ready returns why the broker should get no traffic, or nil.
	Ready func() error
	// Registry serves the paths under rest.Prefix.
	Registry http.Handler
	Logger   *slog.Logger

	Guard *auth.Guard
	// Certified logs in a client by its certificate. One that shows none is anonymous.
	Certified func(state *tls.ConnectionState, host string) (auth.Identity, error)
	// Hosts are the names that the server answers to, besides localhost and any address.
	Hosts []string
}

type api struct {
	Config
	stopping context.Context
	bodies   *semaphore.Weighted
}

type object = map[string]any

// A handler returns an error only if it has written nothing.
type handler = func(*api, http.ResponseWriter, *http.Request) error

// route is one endpoint.
type route struct {
	method, path string
	rule         rule
	handle       handler
}

var routes = slices.Concat(ownRoutes, icebergRoutes, reactionRoutes, monitorRoutes, consoleRoutes)

var ownRoutes = []route{
	{http.MethodGet, "/healthz", anyone, (*api).health},
	{http.MethodGet, "/readyz", anyone, (*api).readiness},
	{http.MethodGet, "/v1/cluster", anyUser, (*api).cluster},
	{http.MethodGet, "/v1/cluster/loss", administrators, (*api).measureLoss},
	{http.MethodPost, "/v1/cluster/accept-loss", administrators, (*api).acceptLoss},
	{http.MethodPost, "/v1/backup/snapshot", administrators, (*api).snapshot},
	{http.MethodGet, "/v1/backup/files/{name...}", administrators, (*api).fileRange},
	{http.MethodPost, "/v1/import/{topic}/{partition}", administrators, (*api).importBatches},
	{http.MethodPost, "/v1/import/{topic}/{partition}/skip", administrators, (*api).importSkip},
	{http.MethodPost, "/v1/topics/{topic}/records", topicWriters, (*api).publishRecords},
	{http.MethodGet, "/v1/topics/{topic}/partitions/{partition}/records", topicReaders, (*api).readRecords},
	{http.MethodGet, "/v1/topics/{topic}/events", topicReaders, (*api).tail},
	{http.MethodGet, "/v1/tables", anyUser, (*api).listTables},
	{http.MethodPost, "/v1/tables", anyUser, recorded("created a table", (*api).createTable)},
	{http.MethodGet, "/v1/tables/{name}", anyUser, (*api).describeTable},
	{http.MethodPatch, "/v1/tables/{name}", tableChangers, recorded("altered a table", (*api).alterTable)},
	{http.MethodDelete, "/v1/tables/{name}", tableChangers, recorded("dropped a table", (*api).dropTable)},
	{http.MethodPost, "/v1/tables/{name}/pause", tableChangers, recorded("paused a table", pauseTable)},
	{http.MethodPost, "/v1/tables/{name}/resume", tableChangers, recorded("resumed a table", resumeTable)},
	{http.MethodPost, "/v1/tables/{name}/rebuild", tableChangers, recorded("rebuilt a table", rebuildTable)},
	{http.MethodGet, "/v1/users", clusterDescribers, (*api).listUsers},
	{http.MethodPut, "/v1/users/{name}", administrators, (*api).setPassword},
	{http.MethodDelete, "/v1/users/{name}", administrators, (*api).deleteUser},
	{http.MethodGet, "/v1/keys", clusterDescribers, (*api).listKeys},
	{http.MethodPut, "/v1/keys/{name}", administrators, (*api).setKey},
	{http.MethodDelete, "/v1/keys/{name}", administrators, (*api).deleteKey},
	{http.MethodGet, "/v1/acls", clusterDescribers, (*api).listACLs},
	{http.MethodPost, "/v1/acls", administrators, (*api).addACLs},
	{http.MethodPost, "/v1/acls/remove", administrators, (*api).removeACLs},
	{http.MethodPost, "/v1/sql", anyUser, (*api).sql},
	{http.MethodGet, "/v1/sql", anyUser, (*api).sql},
	{http.MethodGet, "/v1/queries", administrators, (*api).listQueries},
	{http.MethodDelete, "/v1/queries/{id}", administrators, (*api).cancelQuery},
}

// NewHandler returns the API's handler. Requests that wait end with stopping.
func NewHandler(stopping context.Context, config Config) http.Handler {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	a := &api{Config: config, stopping: stopping, bodies: semaphore.NewWeighted(bodyBudgetBytes)}
	mux, hubs := a.newMux(routes), a.newMux(hubRoutes)
	mux.HandleFunc(icebergPrefix+"/v1/", a.refuseIcebergWrite)
	mux.HandleFunc(rest.Prefix+"/", a.registry)
	for _, each := range []*http.ServeMux{mux, hubs} {
		each.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			a.fail(w, r, refuse(http.StatusNotFound, "nothing is served at %s; try GET /v1/tables or POST /v1/sql", r.URL.Path))
		})
	}
	return a.door(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isForHub(r.URL.EscapedPath()) {
			hubs.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	}))
}

func (a *api) newMux(served []route) *http.ServeMux {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, route := range served {
		mux.HandleFunc(route.method+" "+route.path, func(w http.ResponseWriter, r *http.Request) {
			err := route.rule(a, r)
			if err == nil {
				err = route.handle(a, w, r)
			}
			if err != nil {
				a.fail(w, r, err)
			}
		})
		if !strings.HasPrefix(route.path, icebergPrefix) {
			methods[route.path] = append(methods[route.path], route.method)
		}
	}
	for path, allowed := range methods {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			a.fail(w, r, refuse(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, strings.Join(allowed, " or "), r.Method))
		})
	}
	return mux
}

// registry passes on a user's request. The registry's routes have their own rules.
func (a *api) registry(w http.ResponseWriter, r *http.Request) {
	if err := anyUser(a, r); err != nil {
		a.turnAway(w, r, err)
		return
	}
	a.Registry.ServeHTTP(w, r)
}

// Patterns returns every route's method and path, the registry's included.
func Patterns() (all []string) {
	for _, route := range slices.Concat(routes, hubRoutes) {
		all = append(all, route.method+" "+route.path)
	}
	for _, route := range rest.Routes {
		all = append(all, route.Method+" "+rest.Prefix+route.Path)
	}
	return all
}

type statusBody struct {
	Status string `json:"status"`
}

func (*api) health(w http.ResponseWriter, _ *http.Request) error {
	reply(w, http.StatusOK, statusBody{"ok"})
	return nil
}

func (a *api) readiness(w http.ResponseWriter, r *http.Request) error {
	if err := a.Ready(); err != nil && anyUser(a, r) != nil {
		return refuse(http.StatusServiceUnavailable, "the broker is not ready; log in to see why")
	} else if err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	reply(w, http.StatusOK, statusBody{"ready"})
	return nil
}

func reply(w http.ResponseWriter, status int, body any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout)) // a writer without deadlines has no socket to stall
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only if the client has gone
}
