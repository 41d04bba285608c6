package rest

import (
	"slices"

	"github.com/penstock-io/penstock/internal/registry"
	"github.com/penstock-io/penstock/internal/registry/schema"
)

// maxListingBytes bounds the schemas in one reply.
const maxListingBytes = 64 << 20

// present gives a Protobuf schema as text or, with format=serialized, in
// base64, whichever way it was registered.
func (a *api) present(r *request, e registry.Entry, err error) (registry.Entry, error) {
	serialized := r.query.Get("format") == "serialized"
	if err != nil || e.Format != schema.FormatProtobuf || schema.IsSerialized(e.Text) == serialized {
		return e, err
	}
	parsed, err := a.registry.Parse(r.Context(), e.Definition)
	if err != nil {
		return e, err
	}
	if serialized {
		e.Text = parsed.(*schema.Protobuf).Serialized()
		return e, nil
	}
	e.Text, err = parsed.(*schema.Protobuf).Text()
	return e, err
}

// textOf serves only the text of the schema that another handler finds.
func textOf(find func(*api, *request) (any, error)) func(*api, *request) (any, error) {
	return func(a *api, r *request) (any, error) {
		found, err := find(a, r)
		if err != nil {
			return nil, err
		}
		return text(found.(registry.Entry).Text), nil
	}
}

func (a *api) schema(r *request) (any, error) {
	key, err := r.key()
	if err != nil {
		return nil, err
	}
	e, err := a.registry.Schema(r.Context(), key)
	if err == nil {
		err = a.requireSchema(r, key, e.ID)
	}
	return a.present(r, e, err)
}

func (a *api) uses(r *request) ([]registry.Place, error) {
	key, err := r.key()
	if err == nil {
		err = a.requireSchema(r, key, key.ID)
	}
	if err != nil {
		return nil, err
	}
	places, err := a.registry.Uses(r.Context(), key.ID, r.visibility())
	return a.visible(r, places), err
}

func (a *api) schemaVersions(r *request) (any, error) {
	places, err := a.uses(r)
	return page(r, places), err
}

func (a *api) schemaSubjects(r *request) (any, error) {
	places, err := a.uses(r)
	return page(r, subjectsOf(places)), err
}

func subjectsOf(places []registry.Place) []string {
	names := make([]string, len(places))
	for i, p := range places {
		names[i] = p.Subject
	}
	return slices.Compact(names)
}

func (a *api) listSchemas(r *request) (any, error) {
	places, err := a.places(r)
	if err != nil {
		return nil, err
	}
	if r.flag("latestOnly") {
		slices.Reverse(places)
		places = slices.CompactFunc(places, func(a, b registry.Place) bool { return a.Subject == b.Subject })
		slices.Reverse(places)
	}
	entries, size := []registry.Entry{}, 0
	for _, p := range page(r, places) {
		e, err := a.registry.Version(r.Context(), p.Subject, p.Version, r.visibility())
		if registry.IsNotFound(err) {
			continue // deleted since it was listed
		}
		if e, err = a.present(r, e, err); err != nil {
			return nil, err
		}
		if size += len(e.Text) + len(e.Metadata) + len(e.Rules); size > maxListingBytes {
			return nil, errUnserved.Errorf("the schemas come to over %d MB; ask for them by offset and limit", maxListingBytes>>20)
		}
		entries = append(entries, e)
	}
	return entries, nil
}
