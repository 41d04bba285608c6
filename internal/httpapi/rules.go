package httpapi

import (
	"net/http"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
)

// A rule returns why a request may not reach its route's handler, or nil.
type rule func(*api, *http.Request) error

// anyone lets in even those who have not logged in.
func anyone(*api, *http.Request) error { return nil }

// anyUser is for a route that tells every user the same, leaves out what each may not see, or checks what its body names.
func anyUser(a *api, r *http.Request) error {
	if a.Guard.Enabled() && caller(r).Principal == acl.Anonymous {
		return refuse(http.StatusUnauthorized, "this server needs a login: a user and password, a token or a client certificate")
	}
	return nil
}

var administrators, clusterDescribers = onCluster(acl.Alter), onCluster(acl.Describe)

func onCluster(op acl.Operation) rule {
	return func(a *api, r *http.Request) error {
		if err := anyUser(a, r); err != nil {
			return err
		}
		return a.Guard.Require(caller(r), op, acl.TheCluster)
	}
}

// tableChangers may Alter the topic of the table in the path.
func tableChangers(a *api, r *http.Request) error {
	if err := anyUser(a, r); err != nil {
		return err
	}
	_, err := a.findTable(r, acl.Alter)
	return err
}

// recorded tells the audit log of a change to a table, once it is made.
func recorded(what string, handle handler) handler {
	return func(a *api, w http.ResponseWriter, r *http.Request) error {
		err := handle(a, w, r)
		if err == nil {
			a.Guard.Changed(caller(r), what, "table", r.PathValue("name"))
		}
		return err
	}
}

func caller(r *http.Request) auth.Identity { return auth.IdentityOf(r.Context()) }
