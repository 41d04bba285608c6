package httpapi

import (
	"net/http"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/console"
	"github.com/penstock-io/penstock/internal/wire"
)

// The console's files hold no data. It gets that from the other routes, as its user.
var consoleRoutes = []route{
	{http.MethodGet, "/{$}", anyone, serveConsole},
	{http.MethodGet, console.Prefix + "{file...}", anyone, serveConsole},
	{http.MethodPost, "/v1/session", anyone, (*api).signIn},
	{http.MethodGet, "/v1/session", anyUser, (*api).describeSession},
}

func serveConsole(_ *api, w http.ResponseWriter, r *http.Request) error {
	console.Serve(w, r, r.PathValue("file"))
	return nil
}

// signIn trades a password for a pass.
func (a *api) signIn(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
	if err := readJSON(w, r, &body, `{"user": "...", "password": "..."}`); err != nil {
		return err
	}
	pass, err := a.Guard.NewPass("console", hostOf(r.RemoteAddr), body.User, body.Password, time.Now())
	if err == nil {
		reply(w, http.StatusOK, wire.Secret{Secret: pass})
	}
	return err
}

func (a *api) describeSession(w http.ResponseWriter, r *http.Request) error {
	session := wire.Session{Administrator: a.Guard.Allows(caller(r), acl.Alter, acl.TheCluster)}
	if a.Guard.Enabled() {
		session.User = caller(r).Principal.Name()
	}
	reply(w, http.StatusOK, session)
	return nil
}
