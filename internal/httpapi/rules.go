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

// anyUser is for a route that tells every user the same, or that leaves out what each may not see.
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

func (a *api) isAdministrator(r *http.Request) bool {
	return anyUser(a, r) == nil && a.Guard.Allows(caller(r), acl.Alter, acl.TheCluster)
}

func caller(r *http.Request) auth.Identity { return auth.IdentityOf(r.Context()) }
