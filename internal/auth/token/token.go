// Package token checks JWTs against an issuer's published keys.
package token

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	// keysLife is how long keys are used before they are read again.
	keysLife = 5 * time.Minute
	// rereadPause is the least time between two readings, however many tokens name unknown keys.
	rereadPause  = 10 * time.Second
	readTimeout  = 5 * time.Second
	maxKeysBytes = 1 << 20
	// clockLeeway is for an issuer whose clock is ahead. It does not put off an expiry.
	clockLeeway = 30 * time.Second
)

// algorithms has none with a shared secret, for which a public key could be passed off.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// Config says which tokens are good.
type Config struct {
	JWKS             string // a URL or a file
	Issuer, Audience string
	Claim            string // the one that names the user; "sub" when empty
}

// Verifier is safe for concurrent use.
type Verifier struct {
	config Config

	mu     sync.Mutex
	keys   []jose.JSONWebKey
	readAt time.Time
}

// Open reads the keys.
func Open(ctx context.Context, c Config) (_ *Verifier, err error) {
	if c.Issuer == "" || c.Audience == "" {
		return nil, errors.New("tokens need an issuer and an audience to be checked for, or one meant for another service would do")
	}
	v := &Verifier{config: c, readAt: time.Now()}
	if v.keys, err = readKeys(ctx, c.JWKS); err != nil {
		return nil, fmt.Errorf("read the JWKS: %w", err)
	}
	return v, nil
}

// Verify returns the user that a token names, and when it expires. No error quotes the token.
func (v *Verifier) Verify(ctx context.Context, text string, now time.Time) (user string, expires time.Time, _ error) {
	parsed, err := jwt.ParseSigned(text, algorithms)
	if err != nil {
		return "", expires, errors.New("it is not a JWT signed with a public key algorithm")
	}
	var claims jwt.Claims
	var all map[string]any
	err = errors.New("no key has its id")
	for _, key := range v.keysFor(ctx, parsed.Headers[0].KeyID, now) {
		if err = parsed.Claims(key, &claims, &all); err == nil {
			break
		}
	}
	if err == nil {
		err = claims.ValidateWithLeeway(jwt.Expected{Issuer: v.config.Issuer, AnyAudience: jwt.Audience{v.config.Audience}, Time: now}, clockLeeway)
	}
	claim := cmp.Or(v.config.Claim, "sub")
	switch user, _ = all[claim].(string); {
	case err != nil:
		return "", expires, fmt.Errorf("the token is not valid: %w", err)
	case claims.Expiry == nil || !now.Before(claims.Expiry.Time()):
		return "", expires, errors.New("the token has expired, or has no expiry")
	case user == "":
		return "", expires, fmt.Errorf("the token has no claim %q", claim)
	}
	return user, claims.Expiry.Time(), nil
}

// keysFor returns the signing keys with an id, or all of them for none. While the issuer is away, the old keys stand.
func (v *Verifier) keysFor(ctx context.Context, id string, now time.Time) []jose.JSONWebKey {
	v.mu.Lock()
	defer v.mu.Unlock()
	matching := func() (found []jose.JSONWebKey) {
		for _, key := range v.keys {
			if (id == "" || key.KeyID == id) && key.Use != "enc" {
				found = append(found, key)
			}
		}
		return found
	}
	if age := now.Sub(v.readAt); age > keysLife || age > rereadPause && len(matching()) == 0 {
		if keys, err := readKeys(context.WithoutCancel(ctx), v.config.JWKS); err == nil {
			v.keys = keys
		}
		v.readAt = now
	}
	return matching()
}

func readKeys(ctx context.Context, location string) (keys []jose.JSONWebKey, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	source, err := open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(source, maxKeysBytes)).Decode(&set); err != nil {
		return nil, err
	}
	for _, raw := range set.Keys {
		// A key of a kind that is not known must not spoil the others.
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(raw) == nil && key.IsPublic() {
			keys = append(keys, *key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it has no public keys")
	}
	return keys, nil
}

func open(ctx context.Context, location string) (io.ReadCloser, error) {
	if !strings.HasPrefix(location, "https://") && !strings.HasPrefix(location, "http://") {
		return os.Open(location)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the answer was %s", resp.Status), resp.Body.Close())
	}
	return resp.Body, nil
}
