package registry

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/registry/schema"
)

// ID is the number that messages know a schema by. The first is 1.
type ID int32

// Key names a schema as a message does: by its ID or, if that is zero, by its GUID.
type Key struct {
	ID   ID
	GUID uuid.UUID
}

func (k Key) String() string {
	if k.ID == 0 && k.GUID != uuid.Nil {
		return k.GUID.String()
	}
	return fmt.Sprint(k.ID)
}

// Source finds the schemas that messages name. It is a *Registry or a *Remote.
type Source interface {
	// Resolve returns a schema with all that it depends on. An error that matches
	// ErrSchemaNotFound or schema.ErrInvalid is an answer; any other is a fault that may pass.
	Resolve(ctx context.Context, key Key) (schema.Source, error)
}

// Reference is a version of a subject, under the name that a schema uses for it.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// gatherer follows references to their end.
type gatherer struct {
	fetch  func(Reference) (Definition, error)
	source schema.Source
	seen   map[Reference]bool
	bytes  int
}

// gather returns a definition with all that it depends on.
func gather(d Definition, fetch func(Reference) (Definition, error)) (schema.Source, error) {
	g := gatherer{fetch: fetch, source: schema.Source{Format: d.Format, Text: d.Text}, seen: map[Reference]bool{}, bytes: len(d.Text)}
	err := g.follow(d.References)
	return g.source, err
}

func (g *gatherer) follow(references []Reference) error {
	for _, r := range references {
		if g.seen[r] {
			continue
		}
		if g.seen[r] = true; len(g.seen) > schema.MaxImports || g.bytes > schema.MaxTotalBytes {
			return fmt.Errorf("%w: its references come to more than %d schemas or %d bytes", schema.ErrInvalid, schema.MaxImports, schema.MaxTotalBytes)
		}
		d, err := g.fetch(r)
		switch {
		case IsNotFound(err):
			return fmt.Errorf("%w: reference %s is to version %d of subject %q, which does not exist", schema.ErrInvalid, r.Name, r.Version, r.Subject)
		case err != nil:
			return err
		case d.Format != g.source.Format:
			return fmt.Errorf("%w: it is %s, and reference %s is %s", schema.ErrInvalid, g.source.Format, r.Name, d.Format)
		}
		g.bytes += len(d.Text)
		if err := g.follow(d.References); err != nil {
			return err
		}
		g.source.Imports = append(g.source.Imports, schema.Import{Name: r.Name, Text: d.Text})
	}
	return nil
}
