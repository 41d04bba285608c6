package registry

import (
	"context"
	"iter"
	"strings"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// subjectsPerPage keeps a page small even if each subject has many versions.
const subjectsPerPage = 64

// Place is a version of a subject.
type Place struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (s *state) subjects(prefix string) iter.Seq2[subject, error] {
	return func(yield func(subject, error) bool) {
		keys := catalog.Prefix(subjectPrefix + prefix)
		keys.Limit = subjectsPerPage
		for e, err := range catalog.Walk(s.ctx, s.reader, keys) {
			sub := subject{name: strings.TrimPrefix(e.Key, subjectPrefix)}
			if err == nil {
				err = unmarshal(e, &sub)
			}
			if !yield(sub, err) || err != nil {
				return
			}
		}
	}
}

// Places returns the versions of every subject that starts with prefix, in order.
func (r *Registry) Places(ctx context.Context, prefix string, which Visibility) ([]Place, error) {
	return view(ctx, r, func(s *state) (places []Place, _ error) {
		for sub, err := range s.subjects(prefix) {
			if err != nil {
				return nil, err
			}
			for _, v := range sub.visible(which) {
				places = append(places, Place{sub.name, v.Number})
			}
		}
		return places, nil
	})
}

// Versions returns the numbers of a subject's versions.
func (r *Registry) Versions(ctx context.Context, name string, which Visibility) ([]int32, error) {
	return view(ctx, r, func(s *state) ([]int32, error) {
		sub, err := s.subject(name)
		if err != nil {
			return nil, err
		}
		versions, err := sub.existing(which)
		return numbers(versions), err
	})
}

func numbers(versions []version) []int32 {
	numbers := make([]int32, len(versions))
	for i, v := range versions {
		numbers[i] = v.Number
	}
	return numbers
}

// Version returns one version of a subject, which may be Latest.
func (r *Registry) Version(ctx context.Context, name string, number int32, which Visibility) (Entry, error) {
	return view(ctx, r, func(s *state) (Entry, error) { return s.version(name, number, which) })
}

func (s *state) version(name string, number int32, which Visibility) (Entry, error) {
	sub, err := s.subject(name)
	if err != nil {
		return Entry{}, err
	}
	v, err := sub.version(number, which)
	if err != nil {
		return Entry{}, err
	}
	return s.entry(name, v)
}

// Schema returns a schema, which exists until every version that has it is permanently deleted.
func (r *Registry) Schema(ctx context.Context, key Key) (Entry, error) {
	return view(ctx, r, func(s *state) (Entry, error) { return s.schema(key) })
}

func (s *state) schema(key Key) (Entry, error) {
	if key.ID == 0 && key.GUID != uuid.Nil {
		ids, err := s.ids(guidPrefix(key.GUID))
		if err != nil {
			return Entry{}, err
		}
		if len(ids) == 0 {
			return Entry{}, ErrSchemaNotFound.Errorf("Schema %v not found", key)
		}
		key.ID = ids[0]
	}
	return s.entry("", version{ID: key.ID})
}

// Resolve implements Source.
func (r *Registry) Resolve(ctx context.Context, key Key) (schema.Source, error) {
	return view(ctx, r, func(s *state) (schema.Source, error) {
		e, err := s.schema(key)
		if err != nil {
			return schema.Source{}, err
		}
		return s.source(e.Definition)
	})
}

// Parse parses a definition, with its references.
func (r *Registry) Parse(ctx context.Context, d Definition) (schema.Schema, error) {
	source, err := view(ctx, r, func(s *state) (schema.Source, error) { return s.source(d) })
	if err != nil {
		return nil, err
	}
	return schema.Parse(source)
}

// Uses returns the versions that have a schema.
func (r *Registry) Uses(ctx context.Context, id ID, which Visibility) ([]Place, error) {
	return view(ctx, r, func(s *state) ([]Place, error) { return s.uses(id, which) })
}

func (s *state) uses(id ID, which Visibility) (places []Place, _ error) {
	names, err := s.names(usersPrefix(id))
	if err == nil && len(names) == 0 {
		err = ErrSchemaNotFound.Errorf("Schema %d not found", id)
	}
	for _, name := range names {
		sub, err := s.subject(name)
		if err != nil {
			return nil, err
		}
		for _, v := range sub.visible(which) {
			if v.ID == id {
				places = append(places, Place{name, v.Number})
			}
		}
	}
	return places, err
}

// ReferencedBy returns the live schemas that refer to a version.
func (r *Registry) ReferencedBy(ctx context.Context, name string, number int32) ([]ID, error) {
	return view(ctx, r, func(s *state) ([]ID, error) {
		e, err := s.version(name, number, All)
		if err != nil {
			return nil, err
		}
		return s.referrers(Place{name, e.Version}, Live, Global)
	})
}

// referrers returns the schemas that refer to a place, and have a version in any subject but except.
func (s *state) referrers(to Place, which Visibility, except string) (referrers []ID, _ error) {
	ids, err := s.ids(referrersPrefix(Reference{Subject: to.Subject, Version: to.Version}))
	for _, id := range ids {
		places, err := s.uses(id, which)
		if err != nil {
			return nil, err
		}
		for _, p := range places {
			if p.Subject != except {
				referrers = append(referrers, id)
				break
			}
		}
	}
	return referrers, err
}
