package httpapi

import (
	"maps"
	"net/http"
	"slices"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/wire"
)

// maxJSONBytes has room for some thousands of ACLs.
const maxJSONBytes = 1 << 20

func (a *api) listUsers(w http.ResponseWriter, r *http.Request) error {
	users, err := a.Guard.Users(r.Context())
	if err != nil {
		return err
	}
	infos := make([]wire.User, len(users))
	for i, u := range users {
		infos[i].Name = u.Name
		for _, m := range slices.Sorted(maps.Keys(u.Credentials)) {
			infos[i].Mechanisms = append(infos[i].Mechanisms, string(m))
		}
	}
	reply(w, http.StatusOK, map[string]any{"users": infos})
	return nil
}

// setPassword serves PUT /v1/users/{name}. Unlike Kafka's call, it changes every mechanism's credential at once.
func (a *api) setPassword(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Password string `json:"password"`
	}
	if err := readJSON(w, r, &body, `{"password": "..."}`); err != nil {
		return err
	}
	credentials, err := auth.FromPassword(body.Password)
	if err != nil {
		return err
	}
	return done(w, a.Guard.ChangeUser(r.Context(), caller(r), r.PathValue("name"), credentials))
}

func (a *api) deleteUser(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	users, err := a.Guard.Users(r.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(users, func(u auth.User) bool { return u.Name == name })
	if i < 0 {
		return refuse(http.StatusNotFound, "there is no user %.100q", name)
	}
	removals := auth.Credentials{}
	for m := range users[i].Credentials {
		removals[m] = nil
	}
	return done(w, a.Guard.ChangeUser(r.Context(), caller(r), name, removals))
}

// done answers a request that has nothing to return, unless it has failed.
func done(w http.ResponseWriter, err error) error {
	if err == nil {
		reply(w, http.StatusOK, statusBody{"ok"})
	}
	return err
}
