// Package certs serves TLS for every door, and says who a client's certificate names.
//
// The files are looked at every second. A change applies to new connections,
// and ends the open ones whose certificates it no longer trusts. So does an expiry.
package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/periodic"
)

// loginMethod is what the audit log calls a login by certificate.
const loginMethod = "certificate"

// Config is what a Keeper needs.
type Config struct {
	Files
	Naming Naming
	Guard  *auth.Guard
	Logger *slog.Logger
	// Interval is the time between looks at the files and the connections; a second when zero.
	Interval time.Duration
}

// Keeper holds a broker's certificate and what it trusts. It is safe for concurrent use.
type Keeper struct {
	config Config
	trust  atomic.Pointer[trust]
	// tickets has the keys for resuming sessions, which every connection must share.
	tickets tls.Config

	mu      sync.Mutex
	watched map[*conn]pass

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open reads the files.
func Open(c Config) (*Keeper, error) {
	c.Logger = cmp.Or(c.Logger, slog.Default())
	k := &Keeper{config: c, watched: map[*conn]pass{}}
	if err := k.reload(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	k.stop = stop
	k.running.Go(func() {
		periodic.Run(ctx, cmp.Or(c.Interval, time.Second), c.Logger, "reload the TLS files, so the last good ones stay in use", func(context.Context) error {
			defer k.review()
			return k.reload()
		})
	})
	return k, nil
}

// Close stops the looking.
func (k *Keeper) Close() {
	k.stop()
	k.running.Wait()
}

// reload takes in the broker's own files and those about clients separately, so that a botched renewal cannot hold up a revocation.
func (k *Keeper) reload() error {
	last := k.trust.Load()
	next := *cmp.Or(last, new(trust))
	ownChanged, ownErr := next.own.refresh(parseOwn, k.config.Cert, k.config.Key)
	casChanged, casErr := next.authorities.refresh(parseAuthorities, k.config.ClientCA)
	crlChanged, crlErr := next.revoked.refresh(parseRevoked, k.config.CRL)
	if ownChanged || casChanged || crlChanged {
		if k.trust.Store(&next); last != nil {
			k.config.Logger.Info("reloaded the TLS files")
		}
	}
	return cmp.Or(ownErr, casErr, crlErr)
}

// Identity returns who a connection that this Keeper secured is from, and records the login.
// A client with no certificate is anonymous, and so is one with no TLS, for which k and state may be nil.
func (k *Keeper) Identity(state *tls.ConnectionState, host string) (auth.Identity, error) {
	who := auth.Anonymous(host)
	if k == nil || state == nil || len(state.PeerCertificates) == 0 {
		return who, nil
	}
	leaf := state.PeerCertificates[0]
	principal, err := k.config.Naming.Principal(leaf)
	if err != nil {
		k.config.Guard.Refused(loginMethod, host, subjectOf(leaf), err)
		return who, auth.ErrLogin
	}
	who.Principal, who.Expires = principal, leaf.NotAfter
	return k.config.Guard.Conclude(loginMethod, who, nil)
}

// loaded is a value and the contents of the files that it was made from.
type loaded[T any] struct {
	value    T
	contents [][]byte
}

// refresh keeps the old value if the files cannot be used. With no file it keeps the zero value.
func (l *loaded[T]) refresh(parse func(...[]byte) (T, error), paths ...string) (changed bool, _ error) {
	if paths[0] == "" {
		return false, nil
	}
	contents, err := readFiles(paths)
	if err != nil || slices.EqualFunc(contents, l.contents, bytes.Equal) {
		return false, err
	}
	value, err := parse(contents...)
	if err != nil {
		return false, fmt.Errorf("%s: %w", paths[0], err)
	}
	l.value, l.contents = value, contents
	return true, nil
}
