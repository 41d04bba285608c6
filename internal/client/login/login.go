// Package login is how a client secures its connections and proves who it is,
// the same way by HTTP and by Kafka's protocol.
package login

import (
	"context"
	"crypto/tls"
	"net/http"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Mechanism is how a password is proven to Kafka.
type Mechanism string

// The mechanisms.
const (
	SHA256 Mechanism = "scram-sha-256"
	SHA512 Mechanism = "scram-sha-512"
	Plain  Mechanism = "plain"
)

// Login is a client's credentials. The zero value is anonymous, and has no TLS.
type Login struct {
	TLS            *tls.Config
	User, Password string
	Mechanism      Mechanism // either kind of SCRAM that the broker offers, when empty
	// Token is asked at each login, so that a token can be renewed. It is nil without one.
	Token func() (string, error)
}

// KafkaOptions returns what makes a franz-go client use the login.
func (l Login) KafkaOptions() (options []kgo.Opt) {
	if l.TLS != nil {
		options = append(options, kgo.DialTLSConfig(l.TLS))
	}
	if mechanisms := l.mechanisms(); mechanisms != nil {
		options = append(options, kgo.SASL(mechanisms...))
	}
	return options
}

// mechanisms returns those to try, best first.
func (l Login) mechanisms() []sasl.Mechanism {
	salted := scram.Auth{User: l.User, Pass: l.Password}
	switch {
	case l.Token != nil:
		return []sasl.Mechanism{oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := l.Token()
			return oauth.Auth{Token: token}, err
		})}
	case l.User == "":
		return nil
	case l.Mechanism == Plain:
		return []sasl.Mechanism{plain.Auth{User: l.User, Pass: l.Password}.AsMechanism()}
	case l.Mechanism == SHA256:
		return []sasl.Mechanism{salted.AsSha256Mechanism()}
	case l.Mechanism == SHA512:
		return []sasl.Mechanism{salted.AsSha512Mechanism()}
	}
	return []sasl.Mechanism{salted.AsSha256Mechanism(), salted.AsSha512Mechanism()}
}

// HTTPClient returns a client that logs every request in. It follows no
// redirect, which would hand the credentials to whomever that names.
func (l Login) HTTPClient() *http.Client {
	inner := http.DefaultTransport.(*http.Transport).Clone()
	inner.TLSClientConfig, inner.ForceAttemptHTTP2 = l.TLS.Clone(), false
	return &http.Client{
		Transport:     transport{inner, l},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type transport struct {
	*http.Transport
	login Login
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if t.login.Token != nil {
		token, err := t.login.Token()
		if err != nil {
			if r.Body != nil {
				r.Body.Close()
			}
			return nil, err
		}
		r.Header.Set("Authorization", "Bearer "+token)
	} else if t.login.User != "" {
		r.SetBasicAuth(t.login.User, t.login.Password)
	}
	return t.Transport.RoundTrip(r)
}
