package acl

import (
	"iter"
	"slices"
)

// Rules is a set of rules that never changes. With no rule that allows it, nothing is allowed.
type Rules struct {
	all         []Rule
	byPrincipal map[Principal][]Rule
}

// NewRules takes over a list.
func NewRules(all []Rule) *Rules {
	rules := &Rules{all: all, byPrincipal: map[Principal][]Rule{}}
	for _, r := range all {
		rules.byPrincipal[r.Principal] = append(rules.byPrincipal[r.Principal], r)
	}
	return rules
}

// All returns every rule.
func (rules *Rules) All() []Rule { return slices.Clone(rules.all) }

func (rules *Rules) bearingOn(who Principal, host string, op Operation, kind Kind) iter.Seq[*Rule] {
	return func(yield func(*Rule) bool) {
		for _, some := range [][]Rule{rules.byPrincipal[who], rules.byPrincipal[Everyone]} {
			for i := range some {
				if r := &some[i]; r.Kind == kind && (r.Host == Any || r.Host == host) && r.concerns(op) && !yield(r) {
					return
				}
			}
		}
	}
}

// Allow reports whether some rule allows an operation, and none denies it.
func (rules *Rules) Allow(who Principal, host string, op Operation, on Resource) (allowed bool) {
	for r := range rules.bearingOn(who, host, op, on.Kind) {
		if r.Covers(on.Name) {
			if allowed = true; r.Deny {
				return false
			}
		}
	}
	return allowed
}

// AllowSome reports whether there is any resource of a kind on which an operation is allowed.
func (rules *Rules) AllowSome(who Principal, host string, op Operation, kind Kind) bool {
	for r := range rules.bearingOn(who, host, op, kind) {
		example := Resource{kind, r.Name}
		if r.Prefixed || r.Name == Any {
			example.Name += "\x00" // a name that no literal rule has
		}
		if !r.Deny && rules.Allow(who, host, op, example) {
			return true
		}
	}
	return false
}

// Pattern is how a filter treats a rule's name. The numbers are Kafka's.
type Pattern int8

// The patterns.
const (
	AnyPattern Pattern = iota + 1 // rules of either kind with exactly that name
	Matching                      // rules that cover a resource of that name
	Literal
	Prefixed
)

// Filter selects rules. A field at its zero value selects any.
type Filter struct {
	Resource
	Pattern   Pattern
	Principal Principal
	Host      string
	Operation Operation
	Deny      *bool
}

// Selects reports whether a rule passes the filter.
func (f Filter) Selects(r Rule) bool {
	named := f.Name == "" || f.Name == r.Name || f.Pattern == Matching && r.Covers(f.Name)
	return named && either(f.Kind, r.Kind) && either(f.Principal, r.Principal) && either(f.Host, r.Host) && either(f.Operation, r.Operation) &&
		(f.Pattern != Literal || !r.Prefixed) && (f.Pattern != Prefixed || r.Prefixed) && (f.Deny == nil || *f.Deny == r.Deny)
}

func either[T comparable](wanted, got T) bool {
	var unset T
	return wanted == unset || wanted == got
}
