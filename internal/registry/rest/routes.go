// Package rest serves a registry by the REST API of Confluent's Schema
// Registry. It translates, and each route says who may use it. docs/schemas.md lists the routes.
package rest

import "net/http"

// Prefix is where the routes are served.
const Prefix = "/registry"

// Route is one endpoint. Its handler returns the body of the reply.
type Route struct {
	Method, Path string
	rule         *rule
	handle       func(*api, *request) (any, error)
}

// Routes is every endpoint, with its path below Prefix.
var Routes = []Route{
	{http.MethodGet, "/{$}", anyUser, constant(struct{}{})},
	{http.MethodGet, "/contexts", anyUser, constant([]string{"."})},
	{http.MethodGet, "/schemas/types", anyUser, constant([]string{"JSON", "PROTOBUF", "AVRO"})},

	{http.MethodGet, "/schemas", anyUser, (*api).listSchemas},
	{http.MethodGet, "/schemas/ids/{id}", anyUser, (*api).schema},
	{http.MethodGet, "/schemas/ids/{id}/schema", anyUser, textOf((*api).schema)},
	{http.MethodGet, "/schemas/ids/{id}/subjects", anyUser, (*api).schemaSubjects},
	{http.MethodGet, "/schemas/ids/{id}/versions", anyUser, (*api).schemaVersions},
	{http.MethodGet, "/schemas/guids/{guid}", anyUser, (*api).schema},

	{http.MethodGet, "/subjects", anyUser, (*api).listSubjects},
	{http.MethodPost, "/subjects/{subject}", describers, (*api).lookUp},
	{http.MethodDelete, "/subjects/{subject}", deleters, (*api).deleteSubject},
	{http.MethodGet, "/subjects/{subject}/metadata", describers, (*api).versionByMetadata},
	{http.MethodPost, "/subjects/{subject}/import", administrators, (*api).importVersion},
	{http.MethodGet, "/subjects/{subject}/versions", describers, (*api).listVersions},
	{http.MethodPost, "/subjects/{subject}/versions", writers, (*api).register},
	{http.MethodGet, "/subjects/{subject}/versions/{version}", describers, (*api).version},
	{http.MethodDelete, "/subjects/{subject}/versions/{version}", deleters, (*api).deleteVersion},
	{http.MethodGet, "/subjects/{subject}/versions/{version}/schema", describers, textOf((*api).version)},
	{http.MethodGet, "/subjects/{subject}/versions/{version}/referencedby", describers, (*api).referencedBy},

	{http.MethodPost, "/compatibility/subjects/{subject}/versions", describers, (*api).test},
	{http.MethodPost, "/compatibility/subjects/{subject}/versions/{version}", describers, (*api).test},

	{http.MethodGet, "/config", anyUser, (*api).config},
	{http.MethodPut, "/config", administrators, (*api).setConfig},
	{http.MethodDelete, "/config", administrators, (*api).deleteConfig},
	{http.MethodGet, "/config/{subject}", describers, (*api).config},
	{http.MethodPut, "/config/{subject}", configurers, (*api).setConfig},
	{http.MethodDelete, "/config/{subject}", configurers, (*api).deleteConfig},

	{http.MethodGet, "/mode", anyUser, (*api).mode},
	{http.MethodPut, "/mode", administrators, (*api).setMode},
	{http.MethodDelete, "/mode", administrators, (*api).deleteMode},
	{http.MethodGet, "/mode/{subject}", describers, (*api).mode},
	{http.MethodPut, "/mode/{subject}", administrators, (*api).setMode},
	{http.MethodDelete, "/mode/{subject}", administrators, (*api).deleteMode},
}

func constant(body any) func(*api, *request) (any, error) {
	return func(*api, *request) (any, error) { return body, nil }
}
