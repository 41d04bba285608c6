package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format codec.Format = 1

	changedKey = "a/changed"
	userPrefix = "a/u/"
	rulePrefix = "a/r/"
	keyPrefix  = "a/k/"

	// maxRules keeps a broker's copy, and the reading of it, small.
	maxRules = 100_000
)

// state is the users and the rules at one moment. It never changes.
type state struct {
	version catalog.Version
	users   map[string]User
	keys    map[string][]string
	rules   *acl.Rules
}

func keyOf(prefix string, name []byte) string {
	digest := sha256.Sum256(name)
	return prefix + string(digest[:])
}

func ruleKey(r acl.Rule) string { return keyOf(rulePrefix, codec.Marshal(format, r)) }

// Refresh brings in every change committed before the call.
func (g *Guard) Refresh(ctx context.Context) error {
	changed, err := catalog.GetOne(ctx, g.config.Catalog, changedKey)
	if known := g.state.Load(); err != nil || known != nil && known.version == changed.Version {
		return err
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	return g.config.Catalog.View(ctx, func(r catalog.Reader) error {
		changed, err := catalog.GetOne(ctx, r, changedKey)
		if err != nil {
			return err
		}
		users, err := catalog.ReadAll[User](ctx, r, catalog.Prefix(userPrefix), format)
		if err != nil {
			return err
		}
		rules, err := catalog.ReadAll[acl.Rule](ctx, r, catalog.Prefix(rulePrefix), format)
		if err != nil {
			return err
		}
		keys, err := catalog.ReadAll[accessKey](ctx, r, catalog.Prefix(keyPrefix), format)
		if err != nil {
			return err
		}
		next := &state{changed.Version, map[string]User{}, map[string][]string{}, acl.NewRules(rules)}
		for _, k := range keys {
			next.keys[k.Name] = k.Secrets
		}
		for _, u := range users {
			next.users[u.Name] = u
		}
		g.state.Store(next)
		return nil
	})
}

// change commits what decide makes of the latest state, and then takes it in.
func (g *Guard) change(ctx context.Context, decide func(*state, *catalog.Batch) error) error {
	for attempt := 1; ; attempt++ {
		if err := g.Refresh(ctx); err != nil {
			return err
		}
		var b catalog.Batch
		current := g.state.Load()
		if err := decide(current, &b); err != nil || b.Empty() {
			return err
		}
		b.Check(changedKey, current.version)
		b.Put(changedKey, []byte{byte(format)})
		_, err := g.config.Catalog.Commit(ctx, &b)
		if err == nil {
			return g.Refresh(ctx)
		}
		if !errors.Is(err, catalog.ErrConflict) || attempt == catalog.MaxAttempts {
			return err
		}
	}
}

// Rules returns those that a filter selects.
func (g *Guard) Rules(ctx context.Context, f acl.Filter) ([]acl.Rule, error) {
	err := g.Refresh(ctx)
	return g.state.Load().selected(f), err
}

func (s *state) selected(f acl.Filter) []acl.Rule {
	return slices.DeleteFunc(s.rules.All(), func(r acl.Rule) bool { return !f.Selects(r) })
}

// AddRules adds all of the rules or none. The door has checked that by may.
func (g *Guard) AddRules(ctx context.Context, by Identity, rules ...acl.Rule) error {
	err := g.change(ctx, func(s *state, b *catalog.Batch) error {
		if len(s.rules.All())+len(rules) > maxRules {
			return fmt.Errorf("%w: a cluster may have at most %d", acl.ErrInvalid, maxRules)
		}
		for _, r := range rules {
			if err := r.Check(); err != nil {
				return err
			}
			b.Put(ruleKey(r), codec.Marshal(format, r))
		}
		return nil
	})
	if err == nil {
		g.recordRules(by, "added an ACL", rules)
	}
	return err
}

// RemoveRules removes those that a filter selects, and returns them. The door has checked that by may.
func (g *Guard) RemoveRules(ctx context.Context, by Identity, f acl.Filter) (removed []acl.Rule, _ error) {
	err := g.change(ctx, func(s *state, b *catalog.Batch) error {
		removed = s.selected(f)
		for _, r := range removed {
			b.Delete(ruleKey(r))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	g.recordRules(by, "removed an ACL", removed)
	return removed, nil
}

func (g *Guard) recordRules(by Identity, what string, rules []acl.Rule) {
	for _, r := range rules {
		g.Changed(by, what, "for", r.Principal, "from", r.Host, "operation", r.Operation.String(),
			"resource", r.String(), "prefixed", r.Prefixed, "deny", r.Deny)
	}
}
