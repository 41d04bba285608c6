package pgwire

import (
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-io/penstock/internal/auth"
	"github.com/penstock-io/penstock/internal/auth/acl"
)

const (
	loginTimeout = 10 * time.Second
	// maxLoginBytes has room for a token that lists many groups.
	maxLoginBytes = 64 << 10
	// tokenUser is the name with which the password is a token.
	tokenUser = "$token"
)

var errCancelRequest = errors.New("the connection only carried a cancellation")

// open reads up to the client's startup message, and secures the connection on the way.
func (c *session) open() (*pgproto3.StartupMessage, error) {
	for range 3 { // it may first ask for GSS, and for TLS
		message, err := c.wire.ReceiveStartupMessage()
		if err != nil {
			return nil, err
		}
		_, secured := c.socket.(*tls.Conn)
		switch m := message.(type) {
		case *pgproto3.CancelRequest:
			c.server.cancel(m.ProcessID, m.SecretKey)
			return nil, errCancelRequest
		case *pgproto3.StartupMessage:
			if c.server.config.Certs != nil && !secured {
				return nil, refuse(codeBadLogin, "this port takes only TLS; connect with sslmode=verify-full")
			}
			return m, nil
		case *pgproto3.SSLRequest:
			if config := c.server.config; config.Certs != nil && !secured {
				_, _ = c.socket.Write([]byte{'S'}) // a failure shows in the next read
				c.attach(config.Certs.Secure(c.socket, config.ClientCert, "postgresql"))
				continue
			}
		}
		_, _ = c.socket.Write([]byte{'N'})
	}
	return nil, refuse(codeProtocol, "expected a startup message")
}

// logIn takes a certificate if there is one, and otherwise asks for a password.
func (c *session) logIn(user string) (auth.Identity, error) {
	config := c.server.config
	host, _, _ := net.SplitHostPort(c.socket.RemoteAddr().String())
	if !config.Guard.Enabled() {
		return auth.Anonymous(host), nil
	}
	if secured, ok := c.socket.(*tls.Conn); ok {
		if who, err := config.Certs.Identity(new(secured.ConnectionState()), host); err != nil || who.Principal != acl.Anonymous {
			return who, err
		}
	}
	if user != tokenUser {
		return c.scram(config.Guard.StartSCRAM(auth.SHA256, host, user))
	}
	answer, err := ask[*pgproto3.PasswordMessage](c, &pgproto3.AuthenticationCleartextPassword{}, pgproto3.AuthTypeCleartextPassword)
	if err != nil {
		return auth.Identity{}, err
	}
	return config.Guard.Token(c.server.ctx, "PostgreSQL token", host, answer.Password)
}

func (c *session) scram(exchange *auth.Exchange) (who auth.Identity, _ error) {
	first, err := ask[*pgproto3.SASLInitialResponse](c, &pgproto3.AuthenticationSASL{AuthMechanisms: []string{string(auth.SHA256)}}, pgproto3.AuthTypeSASL)
	if err != nil {
		return who, err
	}
	challenge, _, _, err := exchange.Step(first.Data)
	if err != nil {
		return who, err
	}
	second, err := ask[*pgproto3.SASLResponse](c, &pgproto3.AuthenticationSASLContinue{Data: challenge}, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return who, err
	}
	signature, who, _, err := exchange.Step(second.Data)
	if err == nil {
		c.send(&pgproto3.AuthenticationSASLFinal{Data: signature})
	}
	return who, err
}

func ask[Answer pgproto3.FrontendMessage](c *session, question pgproto3.BackendMessage, kind uint32) (answer Answer, _ error) {
	c.send(question)
	if err := errors.Join(c.flush(), c.wire.SetAuthType(kind)); err != nil {
		return answer, err
	}
	message, err := c.wire.Receive()
	answer, expected := message.(Answer)
	if err == nil && !expected {
		err = refuse(codeProtocol, "expected a password")
	}
	return answer, err
}
