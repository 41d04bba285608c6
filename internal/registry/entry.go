// Package registry keeps schemas under subjects and ids, by the rules of
// Confluent's Schema Registry, or finds them in another registry.
//
// Everything is in the catalog, so every broker gives the same answers. Each
// change is one batch that checks and rewrites the key r/n, which puts all
// changes in one order; a crash leaves a change made or not made. Values are
// JSON behind a format version.
//
//	r/n                      the last id given out
//	r/s/SUBJECT              its versions, each with its id and whether it is deleted
//	r/i/ID                   a schema
//	r/d/DIGEST/ID            finds a schema by its content
//	r/g/GUID/ID              finds a schema by its GUID
//	r/u/ID/SUBJECT           a subject that has the schema
//	r/r/SUBJECT\0VERSION/ID  a schema that refers to a version
//	r/c/SUBJECT, r/m/SUBJECT a config and a mode; the registry's own have no SUBJECT
package registry

import (
	"encoding/json"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// Definition is what a client says of a schema. Its JSON is that of Confluent's API.
type Definition struct {
	Format     schema.Format `json:"schemaType,omitempty"`
	Text       string        `json:"schema"`
	References []Reference   `json:"references,omitempty"`
	// Metadata and Rules are kept for the clients that act on them.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Rules    json.RawMessage `json:"ruleSet,omitempty"`
}

// Entry is a registered schema and, if it has a subject, one version of that.
type Entry struct {
	Subject string    `json:"subject,omitempty"`
	Version int32     `json:"version,omitempty"`
	ID      ID        `json:"id,omitempty"`
	GUID    uuid.UUID `json:"guid,omitzero"`
	Deleted bool      `json:"deleted,omitempty"`
	Definition
}
