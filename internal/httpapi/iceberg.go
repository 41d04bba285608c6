package httpapi

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

// These routes are the part of Iceberg's REST catalog that reads.

const (
	icebergPrefix   = "/iceberg"
	icebergTokens   = icebergPrefix + "/v1/oauth/tokens"
	namespacePath   = icebergPrefix + "/v1/namespaces/{namespace}"
	topicsNamespace = "topics"
)

var icebergRoutes = []route{
	{http.MethodPost, icebergTokens, anyone, (*api).icebergToken},
	{http.MethodGet, icebergPrefix + "/v1/config", icebergReaders, (*api).icebergConfig},
	{http.MethodGet, icebergPrefix + "/v1/namespaces", icebergReaders, (*api).listNamespaces},
	{http.MethodGet, namespacePath, icebergReaders, (*api).loadNamespace},
	{http.MethodGet, namespacePath + "/tables", icebergReaders, (*api).listIcebergTables},
	{http.MethodGet, namespacePath + "/tables/{name}", icebergReaders, (*api).loadIcebergTable},
	{http.MethodPost, namespacePath + "/tables/{name}/metrics", icebergReaders, noContent},
	{http.MethodGet, namespacePath + "/views", icebergReaders, listNoViews},
	{http.MethodGet, namespacePath + "/views/{name}", icebergReaders, loadNoView},
}

// icebergReaders are any user, who is shown only what they may read.
func icebergReaders(a *api, r *http.Request) error {
	if err := anyUser(a, r); err != nil {
		return err
	}
	if namespace := r.PathValue("namespace"); namespace != "" && !slices.Contains(query.Schemas, namespace) {
		return &missing{"Namespace", refuse(http.StatusNotFound, "there is no namespace %.100q; there are tables and topics", namespace)}
	}
	return a.Iceberg.Available()
}

// missing is a refusal that says what kind of thing was not found.
type missing struct {
	kind string
	error
}

func (m *missing) Unwrap() error { return m.error }

var exceptions = map[int]string{
	http.StatusBadRequest: "BadRequestException", http.StatusUnauthorized: "NotAuthorizedException", http.StatusForbidden: "ForbiddenException",
	http.StatusNotFound: "NoSuchTableException", http.StatusServiceUnavailable: "ServiceUnavailableException",
}

// icebergError returns the body that its clients expect of a failure.
func icebergError(r *http.Request, status int, err error) object {
	if r.URL.Path == icebergTokens {
		return object{"error": "invalid_client", "error_description": err.Error()}
	}
	kind := cmp.Or(exceptions[status], "RESTException")
	if m, found := errors.AsType[*missing](err); found {
		kind = "NoSuch" + m.kind + "Exception"
	}
	return object{"error": object{"message": err.Error(), "type": kind, "code": status}}
}

func (a *api) refuseIcebergWrite(w http.ResponseWriter, r *http.Request) {
	err := anyUser(a, r)
	if err == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		err = refuse(http.StatusNotFound, "the Iceberg catalog has nothing at %s", r.URL.Path)
	} else if err == nil {
		err = refuse(http.StatusForbidden, "this Iceberg catalog is read-only; produce to a table's topic, or change it with Penstock's SQL")
	}
	a.fail(w, r, err)
}

// icebergToken trades a user and a password, as OAuth's client id and secret, for a pass.
func (a *api) icebergToken(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxHeaderBytes)
	name, password, basic := r.BasicAuth()
	if r.PostFormValue("grant_type") != "client_credentials" {
		return refuse(http.StatusBadRequest, "the only grant is client_credentials: a user's name and password")
	} else if !basic {
		name, password = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	pass, err := a.Guard.NewPass("Iceberg", hostOf(r.RemoteAddr), name, password, time.Now())
	if err == nil {
		reply(w, http.StatusOK, object{
			"access_token": pass, "token_type": "bearer", "expires_in": auth.PassLife.Seconds(),
			"issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
		})
	}
	return err
}

func (*api) icebergConfig(w http.ResponseWriter, _ *http.Request) error {
	reply(w, http.StatusOK, object{"defaults": object{}, "overrides": object{}})
	return nil
}

func (*api) listNamespaces(w http.ResponseWriter, r *http.Request) error {
	all := [][]string{}
	for _, name := range query.Schemas {
		if r.URL.Query().Get("parent") == "" {
			all = append(all, []string{name})
		}
	}
	reply(w, http.StatusOK, object{"namespaces": all})
	return nil
}

func (a *api) loadNamespace(w http.ResponseWriter, r *http.Request) error {
	if r.Method == http.MethodHead {
		return noContent(a, w, r)
	}
	reply(w, http.StatusOK, object{"namespace": []string{r.PathValue("namespace")}, "properties": object{}})
	return nil
}

// readable returns the topic of each name in the request's namespace that the caller may read.
func (a *api) readable(r *http.Request) (map[string]*topic.Topic, error) {
	entries, err := table.Entries(r.Context(), a.Catalog)
	if err == nil {
		err = a.Topics.Refresh(r.Context())
	}
	all, byID := map[string]*topic.Topic{}, map[topic.ID]*topic.Topic{}
	for _, t := range a.Topics.All() {
		if a.Guard.Allows(caller(r), acl.Read, topicResource(t.Name)) {
			all[t.Name], byID[t.ID] = t, t
		}
	}
	if r.PathValue("namespace") == topicsNamespace {
		return all, err
	}
	clear(all)
	for _, e := range entries {
		if source := byID[e.Topic]; source != nil {
			all[e.Name] = source
		}
	}
	return all, err
}

func (a *api) listIcebergTables(w http.ResponseWriter, r *http.Request) error {
	all, err := a.readable(r)
	if err != nil {
		return err
	}
	namespace, identifiers := r.PathValue("namespace"), []object{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if namespace != topicsNamespace || all[name].Settings.Copy != topic.CopyNever {
			identifiers = append(identifiers, object{"namespace": []string{namespace}, "name": name})
		}
	}
	reply(w, http.StatusOK, object{"identifiers": identifiers})
	return nil
}

// findIcebergTable ignores case if that leaves one candidate, since Trino lowers every name.
func (a *api) findIcebergTable(r *http.Request) (string, *topic.Topic, error) {
	all, err := a.readable(r)
	name, namespace := r.PathValue("name"), r.PathValue("namespace")
	if err != nil || all[name] != nil {
		return name, all[name], err
	}
	alike := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(other string) bool { return !strings.EqualFold(other, name) })
	if len(alike) == 1 {
		return alike[0], all[alike[0]], nil
	}
	source, err := a.Topics.Get(r.Context(), name)
	if namespace != topicsNamespace {
		source, err = a.Queries.Tables().TopicOf(r.Context(), name)
	}
	if err == nil {
		_ = a.Guard.Require(caller(r), acl.Read, topicResource(source.Name)) // for the audit log; the denial would say that it exists
	}
	return "", nil, refuse(http.StatusNotFound, "there is no table %s.%.250s", namespace, name)
}

func (a *api) loadIcebergTable(w http.ResponseWriter, r *http.Request) error {
	name, source, err := a.findIcebergTable(r)
	if err != nil {
		return err
	} else if r.Method == http.MethodHead {
		return noContent(a, w, r)
	}
	if r.PathValue("namespace") == topicsNamespace {
		if name, err = a.Queries.Tables().Copy(r.Context(), source); err != nil {
			return err
		}
	}
	loaded, err := a.Iceberg.Load(r.Context(), name, source.ID)
	if err == nil {
		reply(w, http.StatusOK, loaded)
	}
	return err
}

func noContent(_ *api, w http.ResponseWriter, _ *http.Request) error {
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// A saved view is in DuckDB's dialect, so other engines are told of none.
func listNoViews(_ *api, w http.ResponseWriter, _ *http.Request) error {
	reply(w, http.StatusOK, object{"identifiers": []object{}})
	return nil
}

func loadNoView(*api, http.ResponseWriter, *http.Request) error {
	return &missing{"View", refuse(http.StatusNotFound, "the Iceberg catalog has no views")}
}
