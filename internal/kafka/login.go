package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
)

const (
	// defaultLoginTimeout is how long a new connection has for TLS and SASL together.
	defaultLoginTimeout = 10 * time.Second
	// maxLoginBytes is the largest request before a login. It has room for a long token.
	maxLoginBytes = 64 << 10
	// loginReviewInterval is how long a silent connection may outlive its login.
	loginReviewInterval = time.Second
)

var (
	errNoLogin     = errors.New("it has not logged in")
	errLoginLapsed = errors.New("its login has expired, or its password has changed")
)

// mustLogIn reports whether the client has yet to prove who it is, or is in the middle of doing so.
func (c *client) mustLogIn() bool {
	return c.guard.Enabled() && (c.who.Principal == acl.Anonymous || c.sasl.step != nil)
}

// shakeHands completes TLS, and takes the client to be whoever its certificate names.
func (c *conn) shakeHands() (err error) {
	if secured, ok := c.socket.(*tls.Conn); ok {
		if err := secured.HandshakeContext(c.ending); err != nil {
			c.server.Logger.Debug("a Kafka connection failed its TLS handshake", "client", c.raw.RemoteAddr().String(), "error", err)
			return err
		}
		c.client.who, err = c.server.Certs.Identity(new(secured.ConnectionState()), c.client.Host)
	}
	c.noteLogin()
	return err
}

// noteLogin is called whenever the client's identity may have changed.
func (c *conn) noteLogin() {
	if c.client.mustLogIn() {
		return
	}
	if c.loginTimer.Stop(); c.server.Guard.Enabled() {
		c.server.logins.put(c, c.client.who)
	}
}

// admit returns why a request may not even be read.
func (c *conn) admit(h header) error {
	switch guard := c.server.Guard; {
	case !guard.Enabled():
	case c.client.mustLogIn() && !precedesLogin(h.key):
		guard.Refused("none", c.client.Host, "", fmt.Errorf("it sent %s before logging in", kmsg.NameForKey(h.key)))
		return errNoLogin
	case c.client.mustLogIn() && h.bodyBytes > maxLoginBytes:
		return fmt.Errorf("%w, and sent %d bytes", errNoLogin, h.bodyBytes)
	case precedesLogin(h.key):
	case !guard.Current(c.client.who, time.Now()):
		return errLoginLapsed
	default:
		c.client.sasl.tooLate = c.client.sasl.mechanism == ""
	}
	return nil
}

func precedesLogin(key int16) bool {
	return key == int16(kmsg.ApiVersions) || key == int16(kmsg.SASLHandshake) || key == int16(kmsg.SASLAuthenticate)
}

// followLogin does what a SASL request has left for after its reply.
func (c *conn) followLogin(ctx context.Context) error {
	login := &c.client.sasl
	for login.bare && login.step != nil && login.failure == nil {
		if err := c.exchangeBare(ctx); err != nil {
			return err
		}
	}
	if login.failure == nil {
		c.noteLogin()
	}
	return login.failure
}

// exchangeBare answers one SASL message that has a size and no header, as follows SaslHandshake v0.
func (c *conn) exchangeBare(ctx context.Context) error {
	var size [4]byte
	if err := c.readFull(size[:], bodyTimeout); err != nil {
		return err
	}
	h := header{bodyBytes: int(binary.BigEndian.Uint32(size[:]))}
	if h.bodyBytes > maxLoginBytes {
		return fmt.Errorf("%w, and sent %d bytes", errNoLogin, h.bodyBytes)
	}
	message, err := c.readBody(h)
	if err != nil {
		return err
	}
	reply, err := c.client.authenticate(ctx, message)
	if err != nil {
		return err
	}
	return c.write(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply)
}

// logins is who is on each connection, so that one which is silent, or waits in a Fetch, ends with its login too.
type logins struct {
	mu     sync.Mutex
	byConn map[*conn]auth.Identity
}

func (l *logins) put(c *conn, who auth.Identity) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byConn[c] = who
}

func (l *logins) remove(c *conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byConn, c)
}

func (s *Server) endLapsedLogins(context.Context) error {
	s.logins.mu.Lock()
	defer s.logins.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.logins.byConn, func(c *conn, who auth.Identity) (lapsed bool) {
		if lapsed = !s.Guard.Current(who, now); lapsed {
			c.cutOff(errLoginLapsed)
		}
		return lapsed
	})
	return nil
}
