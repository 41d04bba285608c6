package httpapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/wire"
)

func ruleOf(info wire.ACL) (acl.Rule, error) {
	op, err := acl.ParseOperation(info.Operation)
	r := acl.Rule{Principal: acl.Principal(info.Principal), Host: cmp.Or(info.Host, acl.Any), Operation: op, Prefixed: info.Prefixed, Deny: info.Deny}
	for kind := acl.Topic; kind.String() != ""; kind++ {
		if strings.EqualFold(kind.String(), info.Kind) {
			r.Resource = acl.Resource{Kind: kind, Name: info.Name}
		}
	}
	return r, cmp.Or(err, r.Check())
}

func (a *api) listACLs(w http.ResponseWriter, r *http.Request) error {
	rules, err := a.Guard.Rules(r.Context(), acl.Filter{})
	if err != nil {
		return err
	}
	slices.SortFunc(rules, func(a, b acl.Rule) int {
		return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Operation, b.Operation))
	})
	infos := make([]wire.ACL, len(rules))
	for i, rule := range rules {
		infos[i] = wire.ACL{
			Principal: string(rule.Principal), Host: rule.Host, Operation: rule.Operation.String(),
			Kind: rule.Kind.String(), Name: rule.Name, Prefixed: rule.Prefixed, Deny: rule.Deny,
		}
	}
	reply(w, http.StatusOK, wire.ACLList{ACLs: infos})
	return nil
}

func (a *api) addACLs(w http.ResponseWriter, r *http.Request) error {
	rules, err := readRules(w, r)
	if err != nil {
		return err
	}
	return done(w, a.Guard.AddRules(r.Context(), caller(r), rules...))
}

// removeACLs takes denials away last, so that a failure half way allows nothing new.
func (a *api) removeACLs(w http.ResponseWriter, r *http.Request) error {
	rules, err := readRules(w, r)
	for _, denials := range []bool{false, true} {
		for _, rule := range rules {
			exactly := acl.Filter{Resource: rule.Resource, Pattern: acl.Literal, Principal: rule.Principal, Host: rule.Host, Operation: rule.Operation, Deny: &rule.Deny}
			if rule.Prefixed {
				exactly.Pattern = acl.Prefixed
			}
			if err == nil && rule.Deny == denials {
				_, err = a.Guard.RemoveRules(r.Context(), caller(r), exactly)
			}
		}
	}
	return done(w, err)
}

func readRules(w http.ResponseWriter, r *http.Request) (rules []acl.Rule, _ error) {
	var list wire.ACLList
	if err := readJSON(w, r, &list, `{"acls": [{"principal": "User:alice", "operation": "Read", "kind": "Topic", "name": "orders"}]}`); err != nil {
		return nil, err
	}
	for _, info := range list.ACLs {
		rule, err := ruleOf(info)
		if err != nil {
			return nil, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
