// Package tokentest issues JWTs for tests.
package tokentest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/penstock-io/penstock/internal/auth/token"
	"github.com/penstock-io/penstock/internal/check"
)

// Issuer publishes its key on loopback until the test ends.
type Issuer struct {
	Config token.Config
	key    atomic.Pointer[jose.JSONWebKey]
}

// NewIssuer starts one. All have the same name and first key id, and different keys.
func NewIssuer(t testing.TB) *Issuer {
	i := new(Issuer)
	i.Rotate("first")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}}) // the reader sees a failure
	}))
	t.Cleanup(server.Close)
	i.Config = token.Config{JWKS: server.URL, Issuer: "https://issuer.example", Audience: "penstock"}
	return i
}

// Rotate replaces the key.
func (i *Issuer) Rotate(id string) {
	i.key.Store(&jose.JSONWebKey{Key: check.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), KeyID: id, Algorithm: string(jose.ES256), Use: "sig"})
}

// Sign returns a user's token that lasts for a time, which may be negative.
func (i *Issuer) Sign(user string, life time.Duration) string {
	signer := check.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, nil))
	return check.Must(jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: i.Config.Issuer, Audience: jwt.Audience{i.Config.Audience}, Subject: user,
		IssuedAt: jwt.NewNumericDate(time.Now().Add(-time.Minute)), Expiry: jwt.NewNumericDate(time.Now().Add(life)),
	}).Serialize())
}
