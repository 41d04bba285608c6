// Package rest serves a registry by the REST API of Confluent's Schema
// Registry. It translates, and holds no rules. docs/schemas.md lists the routes.
package rest

import "net/http"

// Prefix is where the routes are served.
const Prefix = "/registry"

// Access is what a route does to the registry, whatever its method.
type Access uint8

// The accesses.
const (
	Read Access = iota
	Write
)

// Scope is what a route reads or writes.
type Scope uint8

// The scopes.
const (
	// Subject is the one in the path, as {subject}.
	Subject Scope = iota
	// Schema is the one with the path's {id} or {guid}, which any number of subjects may have.
	Schema
	// Listing is any number of subjects, each named in the reply.
	Listing
	// Whole is the registry's own settings, which subjects inherit.
	Whole
	// Nothing is for a reply that is the same for every registry.
	Nothing
)

// Route is one endpoint. Its handler returns the body of the reply.
type Route struct {
	Method, Path string
	Access       Access
	Scope        Scope
	handle       func(*api, *request) (any, error)
}

// Routes is every endpoint, with its path below Prefix.
var Routes = []Route{
	{http.MethodGet, "/{$}", Read, Nothing, constant(struct{}{})},
	{http.MethodGet, "/contexts", Read, Nothing, constant([]string{"."})},
	{http.MethodGet, "/schemas/types", Read, Nothing, constant([]string{"JSON", "PROTOBUF", "AVRO"})},

	{http.MethodGet, "/schemas", Read, Listing, (*api).listSchemas},
	{http.MethodGet, "/schemas/ids/{id}", Read, Schema, (*api).schema},
	{http.MethodGet, "/schemas/ids/{id}/schema", Read, Schema, textOf((*api).schema)},
	{http.MethodGet, "/schemas/ids/{id}/subjects", Read, Listing, (*api).schemaSubjects},
	{http.MethodGet, "/schemas/ids/{id}/versions", Read, Listing, (*api).schemaVersions},
	{http.MethodGet, "/schemas/guids/{guid}", Read, Schema, (*api).schema},

	{http.MethodGet, "/subjects", Read, Listing, (*api).listSubjects},
	{http.MethodPost, "/subjects/{subject}", Read, Subject, (*api).lookUp},
	{http.MethodDelete, "/subjects/{subject}", Write, Subject, (*api).deleteSubject},
	{http.MethodGet, "/subjects/{subject}/metadata", Read, Subject, (*api).versionByMetadata},
	{http.MethodPost, "/subjects/{subject}/import", Write, Subject, (*api).importVersion},
	{http.MethodGet, "/subjects/{subject}/versions", Read, Subject, (*api).listVersions},
	{http.MethodPost, "/subjects/{subject}/versions", Write, Subject, (*api).register},
	{http.MethodGet, "/subjects/{subject}/versions/{version}", Read, Subject, (*api).version},
	{http.MethodDelete, "/subjects/{subject}/versions/{version}", Write, Subject, (*api).deleteVersion},
	{http.MethodGet, "/subjects/{subject}/versions/{version}/schema", Read, Subject, textOf((*api).version)},
	{http.MethodGet, "/subjects/{subject}/versions/{version}/referencedby", Read, Subject, (*api).referencedBy},

	{http.MethodPost, "/compatibility/subjects/{subject}/versions", Read, Subject, (*api).test},
	{http.MethodPost, "/compatibility/subjects/{subject}/versions/{version}", Read, Subject, (*api).test},

	{http.MethodGet, "/config", Read, Whole, (*api).config},
	{http.MethodPut, "/config", Write, Whole, (*api).setConfig},
	{http.MethodDelete, "/config", Write, Whole, (*api).deleteConfig},
	{http.MethodGet, "/config/{subject}", Read, Subject, (*api).config},
	{http.MethodPut, "/config/{subject}", Write, Subject, (*api).setConfig},
	{http.MethodDelete, "/config/{subject}", Write, Subject, (*api).deleteConfig},

	{http.MethodGet, "/mode", Read, Whole, (*api).mode},
	{http.MethodPut, "/mode", Write, Whole, (*api).setMode},
	{http.MethodDelete, "/mode", Write, Whole, (*api).deleteMode},
	{http.MethodGet, "/mode/{subject}", Read, Subject, (*api).mode},
	{http.MethodPut, "/mode/{subject}", Write, Subject, (*api).setMode},
	{http.MethodDelete, "/mode/{subject}", Write, Subject, (*api).deleteMode},
}

func constant(body any) func(*api, *request) (any, error) {
	return func(*api, *request) (any, error) { return body, nil }
}
