// Package acl has Kafka's access rules, as values and pure functions.
package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Principal is who a rule is about, as in "User:alice".
type Principal string

// The principals that name nobody in particular.
const (
	Anonymous Principal = "User:ANONYMOUS"
	Everyone  Principal = "User:*"
)

// User returns a user's principal.
func User(name string) Principal { return Principal("User:" + name) }

// Name returns the principal without its type.
func (p Principal) Name() string {
	_, name, _ := strings.Cut(string(p), ":")
	return name
}

// Operation is something that can be done to a resource. The numbers are Kafka's.
type Operation int8

// The operations.
const (
	All Operation = iota + 2
	Read
	Write
	Create
	Delete
	Alter
	Describe
	ClusterAction
	DescribeConfigs
	AlterConfigs
	IdempotentWrite
	CreateTokens
	DescribeTokens
)

// Kind is a kind of resource. The numbers are Kafka's.
type Kind int8

// The kinds.
const (
	Topic Kind = iota + 2
	Group
	Cluster
	TransactionalID
	DelegationToken
	UserAccount
)

var (
	operationNames = []string{
		All: "All", "Read", "Write", "Create", "Delete", "Alter", "Describe", "ClusterAction",
		"DescribeConfigs", "AlterConfigs", "IdempotentWrite", "CreateTokens", "DescribeTokens",
	}
	kindNames = []string{Topic: "Topic", "Group", "Cluster", "TransactionalId", "DelegationToken", "User"}
)

func nameOf[T ~int8](names []string, n T) string {
	if n < 0 || int(n) >= len(names) {
		return ""
	}
	return names[n]
}

func (o Operation) String() string { return nameOf(operationNames, o) }
func (k Kind) String() string      { return nameOf(kindNames, k) }

// ParseOperation reads an operation's name, in any case and with any dashes.
func ParseOperation(name string) (Operation, error) {
	i := slices.IndexFunc(operationNames, func(known string) bool { return strings.EqualFold(known, strings.ReplaceAll(name, "-", "")) })
	if i < int(All) {
		return 0, fmt.Errorf("%w: there is no operation %q; use one of %s", ErrInvalid, name, strings.Join(operationNames[All:], ", "))
	}
	return Operation(i), nil
}

// Any stands for every name or host in a rule.
const Any = "*"

// Resource is one thing that rules protect.
type Resource struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// TheCluster is the one resource of its kind.
var TheCluster = Resource{Cluster, "kafka-cluster"}

func (r Resource) String() string { return r.Kind.String() + ":" + r.Name }

// Rule allows or denies an operation.
type Rule struct {
	Resource
	Prefixed  bool      `json:"prefixed,omitempty"` // it covers every name that begins with Name
	Principal Principal `json:"principal"`
	Host      string    `json:"host"`
	Operation Operation `json:"operation"`
	Deny      bool      `json:"deny,omitempty"`
}

// ErrInvalid means that a rule could never match anything.
var ErrInvalid = errors.New("invalid ACL")

// Check returns why a rule cannot be stored, or nil.
func (r Rule) Check() error {
	switch kind, name, _ := strings.Cut(string(r.Principal), ":"); {
	case kind == "" || name == "":
		return fmt.Errorf("%w: a principal is written like User:alice, not %q", ErrInvalid, r.Principal)
	case r.Kind.String() == "" || r.Operation.String() == "":
		return fmt.Errorf("%w: it needs one kind of resource and one operation", ErrInvalid)
	case r.Name == "" || r.Host == "":
		return fmt.Errorf("%w: it needs a resource's name and a host, which may each be %s", ErrInvalid, Any)
	case !fits(r.Name) || !fits(string(r.Principal)) || !fits(r.Host):
		return fmt.Errorf("%w: each of its names must be UTF-8, of at most %d bytes", ErrInvalid, maxNameBytes)
	case r.Kind == Cluster && r.Name != TheCluster.Name:
		return fmt.Errorf("%w: the cluster's name is %s", ErrInvalid, TheCluster.Name)
	}
	return nil
}

const maxNameBytes = 4096

func fits(name string) bool { return len(name) <= maxNameBytes && utf8.ValidString(name) }

// Covers reports whether a resource of the rule's kind with that name falls under it.
func (r Rule) Covers(name string) bool {
	if r.Prefixed {
		return strings.HasPrefix(name, r.Name)
	}
	return r.Name == name || r.Name == Any
}

// concerns reports whether the rule bears on an operation. Allowing a change also allows a look; denying it does not deny one.
func (r Rule) concerns(op Operation) bool {
	switch {
	case r.Operation == op || r.Operation == All:
		return true
	case r.Deny:
		return false
	case op == Describe:
		return r.Operation == Read || r.Operation == Write || r.Operation == Delete || r.Operation == Alter
	}
	return op == DescribeConfigs && r.Operation == AlterConfigs
}
