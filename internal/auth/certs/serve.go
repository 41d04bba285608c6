package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"time"
)

// ClientCert is whether a listener's clients show certificates.
type ClientCert string

// The choices.
const (
	Required ClientCert = "required"
	Optional ClientCert = "optional"
	None     ClientCert = "none"
)

// Listen returns a listener whose connections are those that Secure makes.
func (k *Keeper) Listen(inner net.Listener, ask ClientCert) net.Listener {
	return listener{inner, k, ask}
}

type listener struct {
	net.Listener
	keeper *Keeper
	ask    ClientCert
}

func (l listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.keeper.Secure(socket, l.ask), nil
}

// Secure serves TLS on a socket, and closes it if its client's certificate stops being good.
// The protocols are those to agree to by ALPN.
func (k *Keeper) Secure(socket net.Conn, ask ClientCert, protocols ...string) *tls.Conn {
	c, t := &conn{Conn: socket, keeper: k}, k.trust.Load()
	config := &tls.Config{
		MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{t.own.value}, DynamicRecordSizingDisabled: true,
		WrapSession: k.tickets.EncryptTicket, UnwrapSession: k.tickets.DecryptTicket, NextProtos: protocols,
	}
	if ask != None {
		// Of the library's checks, only VerifyConnection is also made of a resumed session.
		config.ClientAuth, config.ClientCAs = tls.RequestClientCert, t.authorities.value
		config.VerifyConnection = func(state tls.ConnectionState) error { return c.admit(state.PeerCertificates, ask) }
	}
	return tls.Server(c, config)
}

// conn is the socket under a TLS connection.
type conn struct {
	net.Conn
	keeper *Keeper
	closed bool // under the keeper's mutex
}

// pass is why a connection may stay open.
type pass struct {
	shown []*x509.Certificate
	by    *trust
	until time.Time
}

func (c *conn) admit(shown []*x509.Certificate, ask ClientCert) (err error) {
	switch {
	case len(shown) > 0:
		err = c.check(shown, time.Now())
	case ask == Required:
		err = errors.New("the client showed no certificate")
	}
	if err != nil {
		c.report(shown, err)
	}
	return err
}

// check verifies the client's certificates, and has them watched from then on.
func (c *conn) check(shown []*x509.Certificate, now time.Time) error {
	k, t := c.keeper, c.keeper.trust.Load()
	until, err := t.verify(shown, now)
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !c.closed {
		k.watched[c] = pass{shown, t, until}
	}
	return nil
}

func (c *conn) report(shown []*x509.Certificate, reason error) {
	host, _, _ := net.SplitHostPort(c.RemoteAddr().String())
	claimed := ""
	if len(shown) > 0 {
		claimed = subjectOf(shown[0])
	}
	c.keeper.config.Guard.Refused(loginMethod, host, claimed, reason)
}

func (c *conn) Close() error {
	c.keeper.mu.Lock()
	c.closed = true
	delete(c.keeper.watched, c)
	c.keeper.mu.Unlock()
	return c.Conn.Close()
}

// review closes the connections whose certificates are no longer good.
func (k *Keeper) review() {
	t, now := k.trust.Load(), time.Now()
	k.mu.Lock()
	doubtful := maps.Clone(k.watched)
	k.mu.Unlock()
	for c, p := range doubtful {
		if p.by == t && now.Before(p.until) {
			continue
		}
		if err := c.check(p.shown, now); err != nil {
			c.report(p.shown, err)
			_ = c.Close()
		}
	}
}
