package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"time"
)

// A pass stands in for a password with clients that can send only a bearer token. It is the
// user's name, and under a key of that user's, an expiry and SCRAM's client key. Any broker
// can check one, a new password ends it, and the catalog alone is not enough to forge it.

const (
	// PassLife is how long a pass lasts.
	PassLife = 12 * time.Hour

	passPrefix  = "pass."
	expiryBytes = 8
)

var errBadPass = errors.New("the pass has expired, is malformed, or is for an old password")

// NewPass checks a password, and returns a token that Token takes instead.
func (g *Guard) NewPass(method, host, name, password string, now time.Time) (string, error) {
	if !g.Enabled() {
		return passPrefix, nil
	}
	if _, err := g.Password(method, host, name, password); err != nil {
		return "", err
	}
	m := g.state.Load().users[name].mechanism()
	_, c, _ := g.claim(host, name, m) // if the user has just gone, the pass is merely useless
	salted, err := m.salt(password, c.Salt, c.Iterations)
	if err != nil {
		return "", err
	}
	contents := append(binary.BigEndian.AppendUint64(nil, uint64(now.Add(PassLife).Unix())), m.clientKey(salted)...)
	encode := base64.RawURLEncoding.EncodeToString
	return passPrefix + encode([]byte(name)) + "." + encode(passCipher(c).Seal(nil, nil, contents, nil)), nil
}

func (g *Guard) readPass(host, pass string, now time.Time) (Identity, error) {
	encodedName, encoded, _ := strings.Cut(strings.TrimPrefix(pass, passPrefix), ".")
	name, _ := base64.RawURLEncoding.DecodeString(encodedName) // what is malformed fails to open below
	sealed, _ := base64.RawURLEncoding.DecodeString(encoded)
	m := g.state.Load().users[string(name)].mechanism()
	who, c, unknown := g.claim(host, string(name), m)
	contents, err := passCipher(c).Open(nil, nil, sealed, nil)
	if unknown != nil || err != nil || len(contents) < expiryBytes || !hmac.Equal(m.sum(contents[expiryBytes:]), c.StoredKey) {
		return who, errBadPass
	}
	if who.Expires = time.Unix(int64(binary.BigEndian.Uint64(contents)), 0); !now.Before(who.Expires) {
		return who, errBadPass
	}
	return who, nil
}

// passCipher cannot fail: the key has a size that AES takes.
func passCipher(c Credential) cipher.AEAD {
	block, _ := aes.NewCipher(SHA256.mac(c.ServerKey, "Pass Key"))
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}
