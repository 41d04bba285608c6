package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/base32"
	"encoding/base64"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
)

// maxRemembered bounds each of the tables in logins.
const maxRemembered = 100_000

// ErrLogin is all that a client is told of why it was not let in. The audit log has the reason.
var ErrLogin = errors.New("authentication failed")

// Reasons that a door may give Conclude.
var (
	ErrMalformedLogin = errors.New("a malformed message")
	ErrActsAsAnother  = errors.New("it asked to act as another user")
)

// logins is what a broker remembers of recent ones.
type logins struct {
	secret []byte // of this process alone

	mu       sync.Mutex
	failures map[guess]failures
	proven   map[string]bool     // keyed hashes of credentials and the passwords that matched them
	recorded map[login]time.Time // when each was last put in the audit log
}

func newLogins() logins {
	return logins{secret: []byte(rand.Text()), failures: map[guess]failures{}, proven: map[string]bool{}, recorded: map[login]time.Time{}}
}

func remember[K comparable, V any](in map[K]V, key K, value V) {
	if len(in) >= maxRemembered {
		for some := range in {
			delete(in, some)
			break
		}
	}
	in[key] = value
}

// Conclude records how a login by some method ended, and returns what its client
// may be told. The failure must hold no secret.
func (g *Guard) Conclude(method string, who Identity, failure error) (Identity, error) {
	return g.conclude(method, guess{host: who.Host}, who, failure)
}

func (g *Guard) conclude(method string, tried guess, who Identity, failure error) (Identity, error) {
	now := time.Now()
	if failure == nil && (who.Principal == acl.Anonymous || who.Principal == acl.Everyone || who.Principal.Name() == "") {
		failure = errors.New("that name is reserved")
	}
	if failure != nil {
		g.logins.fail(tried, now)
		g.config.Audit.Warn("failed to log in", "principal", who.Principal, "host", who.Host, "method", method, "reason", failure.Error())
		return Anonymous(who.Host), ErrLogin
	}
	if g.logins.isNews(login{who, method}, now) {
		g.config.Audit.Info("logged in", "principal", who.Principal, "host", who.Host, "method", method)
	}
	return who, nil
}

// login is one that succeeded.
type login struct {
	who    Identity
	method string
}

// isNews keeps HTTP, which logs in with every request, from filling the audit log.
func (l *logins) isNews(made login, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	news := now.Sub(l.recorded[made]) > repeatDenialAfter
	if news {
		remember(l.recorded, made, now)
	}
	return news
}

// Refused records a client that was turned away for something other than a guess, which does not count against its host.
func (g *Guard) Refused(method, host, claimed string, reason error) {
	claimed = strings.Clone(claimed[:min(len(claimed), maxRecordedNameBytes)])
	if g.denials.isNews([...]string{method, host, claimed}, time.Now()) {
		g.config.Audit.Warn("refused", "claimed", claimed, "host", host, "method", method, "reason", reason.Error())
	}
}

var errWrongPassword, errUnknownUser = errors.New("wrong password"), errors.New("no such user")

// claim returns the identity that a name stands for. An unknown one is not
// recorded, since it is often a password typed in the wrong place.
func (g *Guard) claim(host, name string, m Mechanism) (Identity, Credential, error) {
	if c := g.state.Load().users[name].Credentials[m]; c != nil {
		return Identity{Principal: acl.User(name), Host: host, credential: string(c.StoredKey)}, *c, nil
	}
	// A stand-in makes an unknown user look, and take as long, as any other.
	made := m.mac(g.logins.secret, name)
	return Anonymous(host), m.Salted(made, []byte(base32.StdEncoding.EncodeToString(m.sum(made))[:saltBytes]), MinIterations), errUnknownUser
}

// Password logs a client in by a name and a password that it has sent.
func (g *Guard) Password(method, host, name, password string) (Identity, error) {
	m := g.state.Load().users[name].mechanism()
	tried := g.logins.guessAt(host, name)
	if err := g.logins.admit(tried); err != nil {
		return Anonymous(host), err
	}
	who, c, failure := g.claim(host, name, m)
	if !g.logins.matches(m, c, password) && failure == nil {
		failure = errWrongPassword
	}
	return g.conclude(method, tried, who, failure)
}

// matches derives the key only the first time that it sees a right password.
func (l *logins) matches(m Mechanism, c Credential, password string) bool {
	seen := string(SHA256.mac(l.secret, string(c.StoredKey)+password))
	l.mu.Lock()
	proven := l.proven[seen]
	l.mu.Unlock()
	if proven {
		return true
	}
	derived, err := m.derive(password, c.Salt, c.Iterations)
	if err != nil || !hmac.Equal(derived.StoredKey, c.StoredKey) {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	remember(l.proven, seen, true)
	return true
}

// TakesTokens reports whether Token takes JWTs.
func (g *Guard) TakesTokens() bool { return g.config.Tokens != nil }

// Token logs a client in by a JWT, or by what NewPass gave it.
func (g *Guard) Token(ctx context.Context, method, host, jwt string) (Identity, error) {
	who, tried := Anonymous(host), g.logins.guessAt(host, jwt)
	if err := g.logins.admit(tried); err != nil {
		return who, err
	}
	if strings.HasPrefix(jwt, passPrefix) {
		who, err := g.readPass(host, jwt, time.Now())
		return g.conclude(method, tried, who, err)
	}
	if !g.TakesTokens() {
		return g.conclude(method, tried, who, errors.New("the broker has no JWKS to check tokens against"))
	}
	subject, expires, err := g.config.Tokens.Verify(ctx, jwt, time.Now())
	if err == nil {
		who.Principal, who.Expires = acl.User(subject), expires
	}
	return g.conclude(method, tried, who, err)
}

// Authorization logs a client in by the value of that header, in HTTP or gRPC.
func (g *Guard) Authorization(ctx context.Context, door, host, header string) (Identity, error) {
	scheme, rest, _ := strings.Cut(header, " ")
	if name, password, basic := ParseBasic(header); basic {
		return g.Password(door+" Basic", host, name, password)
	} else if strings.EqualFold(scheme, "Bearer") {
		return g.Token(ctx, door+" Bearer", host, strings.TrimSpace(rest))
	}
	if err := g.Admit(host); err != nil {
		return Anonymous(host), err
	}
	return g.Conclude(door, Anonymous(host), errors.New("the Authorization header is neither Basic nor Bearer"))
}

// ParseBasic reads an Authorization header of that scheme. Flight's clients leave out the padding.
func ParseBasic(header string) (name, password string, ok bool) {
	scheme, encoded, _ := strings.Cut(header, " ")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	name, password, ok = strings.Cut(string(decoded), ":")
	return name, password, ok && err == nil && strings.EqualFold(scheme, "Basic")
}
