package kafka

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth/token/tokentest"
	"github.com/penstock-io/penstock/internal/check"
)

func isServed(conn *rawConn) bool {
	return len(call[*kmsg.MetadataResponse](conn, &kmsg.MetadataRequest{Version: 9}).Brokers) == 1
}

func TestAFailedLoginEndsItsConnection(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	for name, c := range map[string]struct {
		mechanism string
		message   []byte
		want      error
	}{
		"an unknown mechanism":   {"GSSAPI", nil, kerr.UnsupportedSaslMechanism},
		"a wrong password":       {plain, plainMessage(superUser, "guess"), kerr.SaslAuthenticationFailed},
		"an unknown user":        {plain, plainMessage("nobody", "guess"), kerr.SaslAuthenticationFailed},
		"acting as another":      {plain, append([]byte("ann"), plainMessage(superUser, passwordOf(superUser))...), kerr.SaslAuthenticationFailed},
		"no PLAIN message":       {plain, []byte("hello"), kerr.SaslAuthenticationFailed},
		"no SCRAM message":       {"SCRAM-SHA-256", []byte("hello"), kerr.SaslAuthenticationFailed},
		"no OAUTHBEARER message": {oauthBearer, []byte("hello"), kerr.SaslAuthenticationFailed},
		"an expired token":       {oauthBearer, bearerMessage(b.issuer.Sign(superUser, -time.Hour)), kerr.SaslAuthenticationFailed},
		"another's signature":    {oauthBearer, bearerMessage(tokentest.NewIssuer(t).Sign(superUser, time.Hour)), kerr.SaslAuthenticationFailed},
	} {
		conn := b.dial()
		hasCode(t, name, logIn(conn, c.mechanism, c.message).ErrorCode, c.want)
		check.Equal(t, "closed after "+name, conn.closedByBroker(), true)
	}
}

func TestAFailedLoginDoesNotSayWhetherTheUserExists(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	check.Equal(t, "the message",
		*logIn(b.dial(), plain, plainMessage("nobody", "guess")).ErrorMessage, *logIn(b.dial(), plain, plainMessage(superUser, "guess")).ErrorMessage)
}

func TestAHandshakeIsRefusedWithoutAuthentication(t *testing.T) {
	hasCode(t, "the handshake", shakeHands(startBroker(t).dial(), 1, plain).ErrorCode, kerr.IllegalSaslState)
}

func TestTheFirstHandshakeIsFollowedByBareMessages(t *testing.T) {
	conn := startGuardedBroker(t, func(*Config) {}).dial()
	hasCode(t, "the handshake", shakeHands(conn, 0, plain).ErrorCode, nil)
	check.Must(conn.Write(framed(plainMessage(superUser, passwordOf(superUser)))))
	reply := make([]byte, 4)
	check.Must(io.ReadFull(conn, reply))
	check.Same(t, "the reply", reply, framed())
	check.Equal(t, "served", isServed(conn), true)
}

func TestReauthentication(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	conn := b.dial()
	lifetime := func(life time.Duration) time.Duration {
		resp := logIn(conn, oauthBearer, bearerMessage(b.issuer.Sign("ann", life)))
		return (time.Duration(resp.SessionLifetimeMillis) * time.Millisecond).Round(time.Hour)
	}
	check.Equal(t, "the first lifetime", lifetime(time.Hour), time.Hour)
	check.Equal(t, "the second lifetime", lifetime(5*time.Hour), 5*time.Hour)
	check.Equal(t, "served", isServed(conn), true)

	hasCode(t, "as another user", logIn(conn, oauthBearer, bearerMessage(b.issuer.Sign(superUser, time.Hour))).ErrorCode, kerr.SaslAuthenticationFailed)
	check.Equal(t, "closed", conn.closedByBroker(), true)
	hasCode(t, "by another mechanism", shakeHands(b.dialAs(superUser), 1, oauthBearer).ErrorCode, kerr.IllegalSaslState)
}

func TestASilentConnectionEndsWithItsLogin(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	b.addUser("ann")
	byPassword, byToken, bystander := b.dialAs("ann"), b.dial(), b.dialAs(superUser)
	hasCode(t, "the token", logIn(byToken, oauthBearer, bearerMessage(b.issuer.Sign("bob", 3*time.Second))).ErrorCode, nil)
	b.setPassword("ann", "another password")
	check.Equal(t, "closed once its password changed", byPassword.closedByBroker(), true)
	check.Equal(t, "closed once its token expired", byToken.closedByBroker(), true)
	check.Equal(t, "the bystander is served", isServed(bystander), true)
}

func TestLimitsBeforeALogin(t *testing.T) {
	b := startGuardedBroker(t, func(*Config) {})
	large := b.dial()
	hasCode(t, "the handshake", shakeHands(large, 1, plain).ErrorCode, nil)
	large.send(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: make([]byte, maxLoginBytes)})
	check.Equal(t, "closed after a large request", large.closedByBroker(), true)

	impatient := startGuardedBroker(t, func(c *Config) { c.LoginTimeout = 50 * time.Millisecond })
	check.Equal(t, "closed after a silence", impatient.dial().closedByBroker(), true)
}

func TestAnIdleConnectionIsClosed(t *testing.T) {
	b := startGuardedBroker(t, func(c *Config) { c.IdleTimeout = time.Second })
	check.Equal(t, "closed", b.dialAs(superUser).closedByBroker(), true)
}
