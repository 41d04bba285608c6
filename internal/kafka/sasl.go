package kafka

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/auth"
)

// The mechanisms besides SCRAM's.
const plain, oauthBearer = "PLAIN", "OAUTHBEARER"

// saslState is how far a connection has come in logging in.
type saslState struct {
	mechanism string   // empty until the first handshake
	step      saslStep // nil unless a login is under way
	bare      bool     // its messages come without Kafka's headers
	again     bool     // it has logged in before
	tooLate   bool     // it has already acted as its certificate's holder
	failure   error    // which ends the connection, after the reply
}

// saslStep answers the client's next message. Once it is done, who is the client.
type saslStep func(ctx context.Context, message []byte) (reply []byte, who auth.Identity, done bool, _ error)

func (s *Server) mechanisms() []string {
	if !s.Guard.Enabled() {
		return nil
	}
	all := []string{plain, string(auth.SHA256), string(auth.SHA512)}
	if s.Guard.TakesTokens() {
		all = append(all, oauthBearer)
	}
	return all
}

// saslHandshake serves SaslHandshake v0-1. A later one begins a re-authentication (KIP-368).
func (s *Server) saslHandshake(ctx context.Context, req *kmsg.SASLHandshakeRequest) kmsg.Response {
	resp, c := req.ResponseKind().(*kmsg.SASLHandshakeResponse), clientFrom(ctx)
	resp.SupportedMechanisms = s.mechanisms()
	switch login := &c.sasl; {
	case !s.Guard.Enabled(), login.step != nil, login.tooLate, login.again && (req.Version == 0 || req.Mechanism != login.mechanism):
		login.failure = kerr.IllegalSaslState
	case !slices.Contains(resp.SupportedMechanisms, req.Mechanism):
		login.failure = kerr.UnsupportedSaslMechanism
	default:
		login.mechanism, login.step, login.bare = req.Mechanism, s.startLogin(req.Mechanism, c.Host), req.Version == 0
	}
	resp.ErrorCode = wireCode(c.sasl.failure)
	return resp
}

// saslAuthenticate serves SaslAuthenticate v0-2. Only a login by token has a lifetime.
func (*Server) saslAuthenticate(ctx context.Context, req *kmsg.SASLAuthenticateRequest) kmsg.Response {
	resp, c := req.ResponseKind().(*kmsg.SASLAuthenticateResponse), clientFrom(ctx)
	resp.SASLAuthBytes, c.sasl.failure = c.authenticate(ctx, req.SASLAuthBytes)
	resp.ErrorCode, resp.ErrorMessage = wireCode(c.sasl.failure), wireMessage(c.sasl.failure)
	if c.sasl.failure == nil && c.sasl.step == nil && !c.who.Expires.IsZero() {
		resp.SessionLifetimeMillis = max(1, time.Until(c.who.Expires).Milliseconds())
	}
	return resp
}

func (c *client) authenticate(ctx context.Context, message []byte) ([]byte, error) {
	if c.sasl.step == nil {
		return nil, refusef(kerr.IllegalSaslState, "SaslAuthenticate must follow SaslHandshake")
	}
	reply, who, done, err := c.sasl.step(ctx, message)
	switch {
	case err != nil:
		return nil, err
	case done && c.sasl.again && who.Principal != c.who.Principal:
		return nil, refusef(kerr.SaslAuthenticationFailed, "a connection cannot change its user")
	case done:
		c.who, c.sasl.step, c.sasl.again = who, nil, true
	}
	return reply, nil
}

func (s *Server) startLogin(mechanism, host string) saslStep {
	if slices.Contains(auth.Mechanisms, auth.Mechanism(mechanism)) {
		exchange := s.Guard.StartSCRAM(auth.Mechanism(mechanism), host, "")
		return func(_ context.Context, message []byte) ([]byte, auth.Identity, bool, error) {
			return exchange.Step(message)
		}
	}
	logIn := s.logInByPassword
	if mechanism == oauthBearer {
		logIn = s.logInByToken
	}
	return func(ctx context.Context, message []byte) ([]byte, auth.Identity, bool, error) {
		if err := s.Guard.Admit(host); err != nil {
			return nil, auth.Anonymous(host), false, err
		}
		who, err := logIn(ctx, host, string(message))
		return nil, who, true, err
	}
}

// logInByPassword takes PLAIN's one message (RFC 4616).
func (s *Server) logInByPassword(_ context.Context, host, message string) (auth.Identity, error) {
	parts := strings.SplitN(message, "\x00", 4)
	switch {
	case len(parts) != 3:
		return s.Guard.Conclude(plain, auth.Anonymous(host), auth.ErrMalformedLogin)
	case parts[0] != "" && parts[0] != parts[1]:
		return s.Guard.Conclude(plain, auth.Anonymous(host), auth.ErrActsAsAnother)
	case parts[1] == auth.ConnectionStringUser && strings.Contains(parts[2], "SharedAccess"):
		return s.Guard.ConnectionString(host, parts[2], time.Now())
	}
	return s.Guard.Password(plain, host, parts[1], parts[2])
}

// logInByToken takes OAUTHBEARER's first message (RFC 7628), and ignores its extensions.
func (s *Server) logInByToken(ctx context.Context, host, message string) (auth.Identity, error) {
	opening, pairs, _ := strings.Cut(message, ",\x01")
	actAs, wellFormed := strings.CutPrefix(opening, "n,")
	_, value, _ := strings.Cut("\x01"+pairs, "\x01auth=")
	value, _, _ = strings.Cut(value, "\x01")
	scheme, token, _ := strings.Cut(value, " ")
	if !wellFormed || !strings.EqualFold(scheme, "Bearer") {
		return s.Guard.Conclude(oauthBearer, auth.Anonymous(host), auth.ErrMalformedLogin)
	}
	who, err := s.Guard.Token(ctx, oauthBearer, host, strings.TrimSpace(token))
	if err == nil && actAs != "" && actAs != "a="+saslEscaper.Replace(who.Principal.Name()) {
		return s.Guard.Conclude(oauthBearer, who, auth.ErrActsAsAnother)
	}
	return who, err
}

var saslEscaper = strings.NewReplacer("=", "=3D", ",", "=2C")
