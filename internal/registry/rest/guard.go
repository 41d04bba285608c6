package rest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/registry"
)

// errDenied is Confluent's code for a denial.
const errDenied registry.Code = 40301

// A rule says who may use a route. The door has already turned away those who have not logged in.
type rule struct {
	check   func(*api, *request) error
	audited bool
}

var (
	// anyUser is for a route that tells every user the same, or that leaves out the subjects that each may not see.
	anyUser        = &rule{check: func(*api, *request) error { return nil }}
	administrators = &rule{check: func(a *api, r *request) error { return a.guard.RequireAdministrator(r.caller()) }, audited: true}

	describers  = onSubject(acl.Describe, false)
	writers     = onSubject(acl.Write, false) // serializers register at every start, which would flood the audit log
	deleters    = onSubject(acl.Delete, true)
	configurers = onSubject(acl.AlterConfigs, true)
)

func onSubject(op acl.Operation, audited bool) *rule {
	return &rule{func(a *api, r *request) error { return a.guard.Require(r.caller(), op, topicOf(r.subject())) }, audited}
}

// topicOf returns the topic whose ACLs a subject follows. One that names no
// topic is treated as a topic of its own name, so that a prefixed ACL can cover it.
func topicOf(subject string) acl.Resource {
	name, named := strings.CutSuffix(subject, "-value")
	if !named {
		name = strings.TrimSuffix(subject, "-key")
	}
	return acl.Resource{Kind: acl.Topic, Name: name}
}

func (r *request) caller() auth.Identity { return auth.IdentityOf(r.Context()) }

// visible leaves out the versions of subjects that the caller may not see.
func (a *api) visible(r *request, places []registry.Place) []registry.Place {
	return slices.DeleteFunc(places, func(p registry.Place) bool { return !a.guard.Allows(r.caller(), acl.Describe, topicOf(p.Subject)) })
}

// requireSchema treats a schema as missing unless the caller may see one of its subjects.
func (a *api) requireSchema(r *request, key registry.Key, id registry.ID) error {
	if !a.guard.Enabled() {
		return nil
	}
	places, err := a.registry.Uses(r.Context(), id, registry.All)
	if registry.IsNotFound(err) || err == nil && len(a.visible(r, places)) == 0 {
		return registry.ErrSchemaNotFound.Errorf("Schema %v not found", key)
	}
	return err
}

// entry reads a body that has a schema, for the path's subject. Its references
// must be visible, since a verdict on it can quote them.
func (a *api) entry(r *request) (e registry.Entry, err error) {
	err = r.read(&e)
	e.Subject = r.subject()
	for _, reference := range e.References {
		if err == nil {
			err = a.guard.Require(r.caller(), acl.Describe, topicOf(reference.Subject))
		}
	}
	return e, err
}

// Refuse answers a request that the door has turned away, as the registry's clients expect.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	refuse(w, r, registry.Code(status).Errorf("%s", message))
}
