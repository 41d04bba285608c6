// Package auth says who a client is and what it may do, for every door.
//
// Users and rules are in the catalog. Each broker keeps a copy, and reads it
// again within a second of a change. Passwords are kept only as SCRAM's salted hashes.
//
// Catalog keys:
//
//	a/changed   rewritten by every change to the others
//	a/u/DIGEST  a user
//	a/r/DIGEST  a rule
//	a/k/DIGEST  a shared access key
package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/periodic"
)

// ErrDenied matches every *DeniedError.
var ErrDenied = errors.New("not authorised")

// DeniedError is a refusal by the rules. It reads the same whether or not the resource exists.
type DeniedError struct {
	Who       acl.Principal
	Operation acl.Operation
	On        acl.Resource
}

func (e *DeniedError) Error() string {
	return fmt.Sprintf("%s: %s needs %s on %s", ErrDenied, e.Who, e.Operation, e.On)
}

func (*DeniedError) Unwrap() error { return ErrDenied }

// Identity is who a connection or a request is from.
type Identity struct {
	Principal acl.Principal
	Host      string
	// Expires is when its token or certificate does; zero for never.
	Expires time.Time
	// credential is the password's version, for an identity that lasts only as long as it does.
	credential string
	// key is likewise the digest of a shared access key.
	key [sha256.Size]byte
}

// Anonymous returns the identity of a client that has not logged in.
func Anonymous(host string) Identity { return Identity{Principal: acl.Anonymous, Host: host} }

// Config is what a Guard needs.
type Config struct {
	Catalog catalog.Catalog
	// Enabled makes clients log in and obey the rules. Without it anyone may do anything.
	Enabled    bool
	SuperUsers []acl.Principal
	Tokens     *token.Verifier // nil where tokens are not taken
	Logger     *slog.Logger
	// Audit takes logins, denials and administrators' changes; Logger does when it is nil.
	Audit    *slog.Logger
	Interval time.Duration // between looks for other brokers' changes; a second when zero
}

// Guard is safe for concurrent use.
type Guard struct {
	config    Config
	state     atomic.Pointer[state]
	reloading sync.Mutex
	logins    logins
	denials   repeats

	auditsChanges bool // an open broker does only if it was given an audit log

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open reads the users and the rules.
func Open(ctx context.Context, c Config) (*Guard, error) {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	auditsChanges := c.Enabled || c.Audit != nil
	c.Audit = cmp.Or(c.Audit, c.Logger.With("audit", true))
	g := &Guard{config: c, auditsChanges: auditsChanges, logins: newLogins()}
	if err := g.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("read the users and ACLs: %w", err)
	}
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	if c.Enabled {
		g.running.Go(func() {
			periodic.Run(ctx, cmp.Or(c.Interval, time.Second), c.Logger, "read the users and ACLs", g.Refresh)
		})
	}
	return g, nil
}

// Close stops the reading.
func (g *Guard) Close() {
	g.stop()
	g.running.Wait()
}

// Enabled reports whether clients must log in and obey the rules.
func (g *Guard) Enabled() bool { return g.config.Enabled }

// Current reports whether a login still stands: it has not expired, and its password or key has not been changed or removed.
func (g *Guard) Current(who Identity, now time.Time) bool {
	if !who.Expires.IsZero() && !now.Before(who.Expires) {
		return false
	}
	if who.key != [sha256.Size]byte{} {
		return slices.ContainsFunc(g.state.Load().keys[who.Principal.Name()], func(secret string) bool { return digestOf(secret) == who.key })
	}
	return who.credential == "" || g.state.Load().users[who.Principal.Name()].has(who.credential)
}

func (g *Guard) unbound(who Identity) bool {
	return !g.config.Enabled || slices.Contains(g.config.SuperUsers, who.Principal)
}

// Allows is for leaving out of a list what a client may not see. It records nothing.
func (g *Guard) Allows(who Identity, op acl.Operation, on acl.Resource) bool {
	return g.unbound(who) || g.state.Load().rules.Allow(who.Principal, who.Host, op, on)
}

// AllowsSome reports whether the operation is allowed on any resource of a kind.
func (g *Guard) AllowsSome(who Identity, op acl.Operation, kind acl.Kind) bool {
	return g.unbound(who) || g.state.Load().rules.AllowSome(who.Principal, who.Host, op, kind)
}

// Require returns nil or a *DeniedError, which it records.
func (g *Guard) Require(who Identity, op acl.Operation, on acl.Resource) error {
	if g.Allows(who, op, on) {
		return nil
	}
	on.Name = strings.Clone(on.Name[:min(len(on.Name), maxRecordedNameBytes)])
	denied := DeniedError{who.Principal, op, on}
	if g.denials.isNews(denied, time.Now()) {
		g.config.Audit.Warn("denied", "principal", who.Principal, "host", who.Host, "operation", op.String(), "resource", on.String())
	}
	return &denied
}

// RequireOnClusterOrTopic is Require on a topic, for an operation that on the cluster covers every name.
func (g *Guard) RequireOnClusterOrTopic(who Identity, op acl.Operation, topic string) error {
	if g.Allows(who, op, acl.TheCluster) {
		return nil
	}
	return g.Require(who, op, acl.Resource{Kind: acl.Topic, Name: topic})
}

// RequireAdministrator is Require for what no narrower rule covers: Alter on the cluster.
func (g *Guard) RequireAdministrator(who Identity) error {
	return g.Require(who, acl.Alter, acl.TheCluster)
}

// Tell returns what a client may know of a fault of the server's own, which can name any file or table.
func (g *Guard) Tell(who Identity, fault error) error {
	switch {
	case !g.Enabled() || who.Principal != acl.Anonymous && g.Allows(who, acl.Alter, acl.TheCluster):
		return fault
	case errors.Is(fault, catalog.ErrUnavailable):
		return catalog.ErrUnavailable
	default:
		return errors.New("the server has failed; its log has the reason")
	}
}

// Changed records an administrator's change. The attributes must hold no secret.
func (g *Guard) Changed(who Identity, what string, attributes ...any) {
	if g.auditsChanges {
		g.config.Audit.Info(what, append([]any{"principal", who.Principal, "host", who.Host}, attributes...)...)
	}
}

const (
	// A client that keeps being denied one thing is recorded once in this time.
	repeatDenialAfter = time.Minute
	maxRecentDenials  = 10_000
	// maxRecordedNameBytes bounds what a client can have remembered and logged.
	maxRecordedNameBytes = 256
)

// repeats is the denials recorded lately.
type repeats struct {
	mu    sync.Mutex
	since time.Time
	seen  map[any]bool
}

func (r *repeats) isNews(denied any, now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.since) > repeatDenialAfter || len(r.seen) >= maxRecentDenials {
		r.since, r.seen = now, map[any]bool{}
	}
	news := !r.seen[denied]
	r.seen[denied] = true
	return news
}

type identityKey struct{}

// WithIdentity returns a context that carries who a request is from.
func WithIdentity(ctx context.Context, who Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, who)
}

// IdentityOf returns who a request is from. It is anonymous unless a door has said otherwise.
func IdentityOf(ctx context.Context) Identity {
	if who, found := ctx.Value(identityKey{}).(Identity); found {
		return who
	}
	return Anonymous("")
}
