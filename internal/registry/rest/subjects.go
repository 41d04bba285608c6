package rest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/registry"
)

// places lists versions by subjectPrefix, in which ":*:" stands for every context. There is only one.
func (a *api) places(r *request) ([]registry.Place, error) {
	places, err := a.registry.Places(r.Context(), strings.TrimPrefix(r.query.Get("subjectPrefix"), ":*:"), r.visibility())
	return a.visible(r, places), err
}

func (a *api) listSubjects(r *request) (any, error) {
	places, err := a.places(r)
	return page(r, subjectsOf(places)), err
}

func (a *api) listVersions(r *request) (any, error) {
	numbers, err := a.registry.Versions(r.Context(), r.subject(), r.visibility())
	return page(r, numbers), err
}

func (a *api) version(r *request) (any, error) {
	number, err := r.version()
	if err != nil {
		return nil, err
	}
	e, err := a.registry.Version(r.Context(), r.subject(), number, r.visibility())
	return a.present(r, e, err)
}

// versionByMetadata returns the newest version whose metadata has each key with its value.
func (a *api) versionByMetadata(r *request) (any, error) {
	keys, values := r.query["key"], r.query["value"]
	numbers, err := a.registry.Versions(r.Context(), r.subject(), r.visibility())
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Backward(numbers) {
		e, err := a.registry.Version(r.Context(), r.subject(), number, registry.All)
		var metadata struct{ Properties map[string]string }
		matches := json.Unmarshal(e.Metadata, &metadata) == nil && slices.EqualFunc(keys, values, func(key, value string) bool {
			return metadata.Properties[key] == value
		})
		if matches || err != nil {
			return a.present(r, e, err)
		}
	}
	return nil, registry.ErrSchemaNotFound.Errorf("Schema not found")
}

func (a *api) referencedBy(r *request) (any, error) {
	number, err := r.version()
	if err != nil {
		return nil, err
	}
	ids, err := a.registry.ReferencedBy(r.Context(), r.subject(), number)
	return page(r, ids), err
}

func (a *api) register(r *request) (any, error) {
	e, err := a.entry(r)
	if err != nil {
		return nil, err
	}
	e, err = a.registry.Register(r.Context(), e, r.flag("normalize"))
	return a.present(r, e, err)
}

// importVersion is not in Confluent's API. With it, an import has no mode to set and then put back.
func (a *api) importVersion(r *request) (any, error) {
	e, err := a.entry(r)
	if err != nil {
		return nil, err
	}
	return a.registry.Import(r.Context(), e)
}

func (a *api) lookUp(r *request) (any, error) {
	e, err := a.entry(r)
	if err != nil {
		return nil, err
	}
	e, err = a.registry.LookUp(r.Context(), e.Subject, e.Definition, r.flag("normalize"), r.visibility())
	return a.present(r, e, err)
}

type verdict struct {
	Compatible bool     `json:"is_compatible"`
	Messages   []string `json:"messages,omitzero"`
}

func (a *api) test(r *request) (any, error) {
	number, err := r.version()
	if err != nil {
		return nil, err
	}
	e, err := a.entry(r)
	if err != nil {
		return nil, err
	}
	problems, err := a.registry.Test(r.Context(), e.Subject, number, e.Definition)
	v := verdict{Compatible: len(problems) == 0}
	if r.flag("verbose") {
		v.Messages = append([]string{}, problems...)
	}
	return v, err
}

func (a *api) deleteSubject(r *request) (any, error) {
	return a.registry.DeleteSubject(r.Context(), r.subject(), r.flag("permanent"))
}

func (a *api) deleteVersion(r *request) (any, error) {
	number, err := r.version()
	if err != nil {
		return nil, err
	}
	return a.registry.DeleteVersion(r.Context(), r.subject(), number, r.flag("permanent"))
}
