package httpapi

import (
	"maps"
	"net/http"
	"slices"

	"github.com/penstock-io/penstock/internal/wire"
)

func (a *api) listKeys(w http.ResponseWriter, r *http.Request) error {
	counts, err := a.Guard.Keys(r.Context())
	if err != nil {
		return err
	}
	keys := []wire.Key{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		keys = append(keys, wire.Key{Name: name, Secrets: counts[name]})
	}
	reply(w, http.StatusOK, object{"keys": keys})
	return nil
}

func (a *api) setKey(w http.ResponseWriter, r *http.Request) error {
	var spec wire.KeySpec
	if err := readJSON(w, r, &spec, `{} or {"secret": "..."}`); err != nil {
		return err
	}
	secret, err := a.Guard.SetKey(r.Context(), caller(r), r.PathValue("name"), spec.Secret, spec.KeepPrevious)
	if err == nil {
		reply(w, http.StatusOK, wire.Secret{Secret: secret})
	}
	return err
}

func (a *api) deleteKey(w http.ResponseWriter, r *http.Request) error {
	return done(w, a.Guard.DeleteKey(r.Context(), caller(r), r.PathValue("name")))
}
