package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
)

const superUser = "root"

// guardedBroker makes its clients log in. Each user's password is passwordOf its name.
type guardedBroker struct {
	*broker
	issuer *tokentest.Issuer
}

func passwordOf(user string) string { return "the password of " + user }

func startGuardedBroker(t testing.TB, adjust func(*Config)) *guardedBroker {
	t.Helper()
	issuer := tokentest.NewIssuer(t)
	security := auth.Config{Enabled: true, SuperUsers: []acl.Principal{acl.User(superUser)}, Tokens: check.Must(token.Open(t.Context(), issuer.Config))}
	b := &guardedBroker{startGuarded(t, security, adjust), issuer}
	b.addUser(superUser)
	return b
}

// addUser makes a user, and gives it the rules.
func (b *guardedBroker) addUser(name string, rules ...acl.Rule) {
	b.setPassword(name, passwordOf(name))
	for _, r := range rules {
		r.Principal, r.Host = acl.User(name), acl.Any
		check.OK(b.t, b.server.Guard.AddRules(b.t.Context(), auth.Identity{Principal: acl.User(superUser)}, r))
	}
}

func (b *guardedBroker) setPassword(name, password string) {
	by := auth.Identity{Principal: acl.User(superUser)}
	check.OK(b.t, b.server.Guard.ChangeUser(b.t.Context(), by, name, check.Must(auth.FromPassword(password))))
}

func (b *guardedBroker) dialAs(user string) *rawConn {
	conn := b.dial()
	check.Equal(b.t, "the login's error code", logIn(conn, plain, plainMessage(user, passwordOf(user))).ErrorCode, 0)
	return conn
}

// logIn is for the mechanisms that have one message.
func logIn(conn *rawConn, mechanism string, message []byte) *kmsg.SASLAuthenticateResponse {
	if code := shakeHands(conn, 1, mechanism).ErrorCode; code != 0 {
		return &kmsg.SASLAuthenticateResponse{ErrorCode: code}
	}
	return call[*kmsg.SASLAuthenticateResponse](conn, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: message})
}

func shakeHands(conn *rawConn, version int16, mechanism string) *kmsg.SASLHandshakeResponse {
	return call[*kmsg.SASLHandshakeResponse](conn, &kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism})
}

func plainMessage(user, password string) []byte { return []byte("\x00" + user + "\x00" + password) }

func bearerMessage(jwt string) []byte { return []byte("n,,\x01auth=Bearer " + jwt + "\x01\x01") }
