package auth

import (
	"fmt"
	"time"
)

// Past either limit in a window, further logins are refused until the window ends, and are not counted.
// The first keeps one client with a stale password from shutting out all who share its address.
const (
	maxFailuresPerGuess = 10
	maxFailuresPerHost  = 100
	failureWindow       = 30 * time.Second
)

// ErrTooManyFailures matches ErrLogin too.
var ErrTooManyFailures = fmt.Errorf("%w: too many failures from this address; wait %s", ErrLogin, failureWindow)

// guess is what failures are counted by: a host, and a keyed hash of the name or the token that it tries.
// Without the hash it is all of the host's.
type guess struct{ host, at string }

type failures struct {
	count int
	since time.Time
}

func (f failures) reach(limit int, now time.Time) bool {
	return f.count >= limit && now.Sub(f.since) < failureWindow
}

func (f failures) plusOne(now time.Time) failures {
	if now.Sub(f.since) >= failureWindow {
		f = failures{since: now}
	}
	f.count++
	return f
}

// Admit returns ErrTooManyFailures while a host is shut out. A door calls it before Conclude.
func (g *Guard) Admit(host string) error { return g.logins.admit(guess{host: host}) }

func (l *logins) guessAt(host, nameOrToken string) guess {
	return guess{host, string(SHA256.mac(l.secret, "guess "+nameOrToken))}
}

func (l *logins) admit(g guess) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); l.failures[guess{host: g.host}].reach(maxFailuresPerHost, now) || g.at != "" && l.failures[g].reach(maxFailuresPerGuess, now) {
		return ErrTooManyFailures
	}
	return nil
}

func (l *logins) fail(g guess, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := guess{host: g.host}
	if remember(l.failures, all, l.failures[all].plusOne(now)); g != all {
		remember(l.failures, g, l.failures[g].plusOne(now))
	}
}
