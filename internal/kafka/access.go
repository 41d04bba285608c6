package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
)

// rule is the operation that a request needs on each kind of resource that it names.
type rule [acl.TransactionalID + 1]acl.Operation

// anyone is the rule of a request that no ACL bears on.
var anyone rule

// deniedCodes has Kafka's refusal for each kind of resource.
var deniedCodes = map[acl.Kind]*kerr.Error{
	acl.Topic:           kerr.TopicAuthorizationFailed,
	acl.Group:           kerr.GroupAuthorizationFailed,
	acl.Cluster:         kerr.ClusterAuthorizationFailed,
	acl.TransactionalID: kerr.TransactionalIDAuthorizationFailed,
}

// operationsOn is all that can be done to each kind of resource.
var operationsOn = map[acl.Kind][]acl.Operation{
	acl.Topic:   {acl.Read, acl.Write, acl.Create, acl.Delete, acl.Alter, acl.Describe, acl.DescribeConfigs, acl.AlterConfigs},
	acl.Group:   {acl.Read, acl.Delete, acl.Describe},
	acl.Cluster: {acl.Create, acl.Alter, acl.Describe, acl.ClusterAction, acl.DescribeConfigs, acl.AlterConfigs, acl.IdempotentWrite},
}

// access holds a client to the rule of the request that it is making. Nothing
// is remembered between requests, so a change of ACLs applies to the next.
type access struct {
	guard *auth.Guard
	who   auth.Identity
	needs rule
}

func may(ctx context.Context) *access { return &clientFrom(ctx).access }

// These return nil, or a denial that has been recorded.

func (a *access) topic(name string) error     { return a.require(acl.Topic, name) }
func (a *access) group(id string) error       { return a.require(acl.Group, id) }
func (a *access) transaction(id string) error { return a.require(acl.TransactionalID, id) }
func (a *access) cluster() error              { return a.require(acl.Cluster, acl.TheCluster.Name) }

func (a *access) require(kind acl.Kind, name string) error {
	if a.needs[kind] == 0 {
		panic(fmt.Sprintf("the request's rule has no operation for a %s", kind))
	}
	return a.guard.Require(a.who, a.needs[kind], acl.Resource{Kind: kind, Name: name})
}

// topicByID keeps the topic's name out of the denial, since the client has not shown that it knows it.
func (a *access) topicByID(name string) error {
	if a.topic(name) != nil {
		return kerr.TopicAuthorizationFailed
	}
	return nil
}

func (a *access) createTopic(name string) error {
	return a.guard.RequireOnClusterOrTopic(a.who, acl.Create, name)
}

func (a *access) deleteTopic(name string) error {
	return a.guard.RequireOnClusterOrTopic(a.who, acl.Delete, name)
}

// changeTable is what SQL needs to change a table's rows.
func (a *access) changeTable(topic string) error {
	return a.guard.Require(a.who, acl.Alter, acl.Resource{Kind: acl.Topic, Name: topic})
}

// writeIdempotently is open to whoever may write to some topic (KIP-679).
func (a *access) writeIdempotently() error {
	if a.guard.AllowsSome(a.who, acl.Write, acl.Topic) {
		return nil
	}
	return a.cluster()
}

// has is for what a reply may leave out. It records nothing.
func (a *access) has(op acl.Operation, kind acl.Kind, name string) bool {
	return a.guard.Allows(a.who, op, acl.Resource{Kind: kind, Name: name})
}

func (a *access) seesTopic(name string) bool { return a.has(acl.Describe, acl.Topic, name) }
func (a *access) seesCluster() bool          { return a.guard.Allows(a.who, acl.Describe, acl.TheCluster) }

// operations returns those that the client has on a resource, as the protocol reports them (KIP-430).
func (a *access) operations(kind acl.Kind, name string) (bits int32) {
	for _, op := range operationsOn[kind] {
		if a.has(op, kind, name) {
			bits |= 1 << op
		}
	}
	return bits
}

func (a *access) clusterOperations() int32 {
	if !a.seesCluster() {
		return 0
	}
	return a.operations(acl.Cluster, acl.TheCluster.Name)
}

// changed records an administrator's change in the audit log.
func (a *access) changed(what string, attributes ...any) { a.guard.Changed(a.who, what, attributes...) }

// deniedCode returns Kafka's code for an error if it is a denial.
func deniedCode(err error) (_ *kerr.Error, found bool) {
	denied, found := errors.AsType[*auth.DeniedError](err)
	if !found {
		return nil, false
	}
	return deniedCodes[denied.On.Kind], true
}

// withAllowed calls do with the items that check lets through, and returns an error or nil for every item.
func withAllowed[T any](items []T, check func(T) error, do func([]T) []error) []error {
	errs, allowed := make([]error, len(items)), make([]T, 0, len(items))
	for i, item := range items {
		if errs[i] = check(item); errs[i] == nil {
			allowed = append(allowed, item)
		}
	}
	if len(allowed) == 0 {
		return errs
	}
	results := do(allowed)
	for i := range errs {
		if errs[i] == nil {
			errs[i], results = results[0], results[1:]
		}
	}
	return errs
}
