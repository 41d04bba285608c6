package acl

import (
	"net/netip"
	"slices"
)

// Rules is a set of rules that never changes. With no rule that allows it, nothing is allowed.
type Rules struct {
	all     []Rule
	byScope map[scope][]*Rule
}

// scope finds a principal's literal rules for one name. With no name it finds its others, which must each be tried.
type scope struct {
	who Principal
	Resource
}

// NewRules takes over a list.
func NewRules(all []Rule) *Rules {
	rules := &Rules{all: all, byScope: map[scope][]*Rule{}}
	for _, r := range all {
		r.Host = canonicalHost(r.Host)
		s := scope{r.Principal, r.Resource}
		if r.Prefixed || r.Name == Any {
			s.Name = ""
		}
		rules.byScope[s] = append(rules.byScope[s], &r)
	}
	return rules
}

// canonicalHost writes an address as the doors do. Kafka's rules have IPv6 in full, as in 0:0:0:0:0:0:0:1.
func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	return host
}

// All returns every rule.
func (rules *Rules) All() []Rule { return slices.Clone(rules.all) }

func (r *Rule) bearsOn(host string, op Operation) bool {
	return (r.Host == Any || r.Host == host) && r.concerns(op)
}

// Allow reports whether some rule allows an operation, and none denies it.
func (rules *Rules) Allow(who Principal, host string, op Operation, on Resource) (allowed bool) {
	broad := Resource{Kind: on.Kind}
	for _, s := range [...]scope{{who, on}, {who, broad}, {Everyone, on}, {Everyone, broad}} {
		for _, r := range rules.byScope[s] {
			if r.bearsOn(host, op) && r.Covers(on.Name) {
				if allowed = true; r.Deny {
					return false
				}
			}
		}
	}
	return allowed
}

// AllowSome reports whether there is any resource of a kind on which an operation is allowed.
func (rules *Rules) AllowSome(who Principal, host string, op Operation, kind Kind) bool {
	for _, r := range rules.all {
		if r.Deny || r.Kind != kind || r.Principal != who && r.Principal != Everyone {
			continue
		}
		example := Resource{kind, r.Name}
		if r.Prefixed || r.Name == Any {
			example.Name += "\x00" // a name that no literal rule has
		}
		if rules.Allow(who, host, op, example) {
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
